"""Jupyter's own test suite for kernels."""

from typing import ClassVar
from unittest import mock

import jupyter_kernel_test
import pytest

from tests.support import PATIENCE


def python(code: str) -> str:
    return f"%%python\n{code}"


class TestKernel(jupyter_kernel_test.KernelTests):
    language_name = "mofa"
    file_extension = ".mofa"
    code_hello_world = python("print('hello, world')")
    code_stderr = python("import sys; print('trouble', file=sys.stderr)")
    code_generate_error = "%sesion"
    code_clear_output = python("from IPython.display import clear_output; clear_output()")
    code_inspect_sample = "%agent"
    code_history_pattern = "*6 * 7*"
    supported_history_operations = ("tail", "range", "search")
    completion_samples: ClassVar = [{"text": "%sess", "matches": ["%session"]}]
    complete_code_samples: ClassVar = ["a prompt", "%session list", "%%chat\na prompt\n\n"]
    incomplete_code_samples: ClassVar = ["%%chat", "%%chat\na prompt"]
    code_execute_result: ClassVar = [{"code": python("6 * 7"), "result": "42"}]
    code_display_data: ClassVar = [
        {"code": "a prompt", "mime": "text/plain"},
        {"code": "%help", "mime": "text/markdown"},
    ]

    test_pager = None  # help is an ordinary output, so the kernel has no use for the pager

    @classmethod
    def setUpClass(cls):
        """Each test has its own kernel, in its own environment."""

    tearDownClass = setUpClass

    @pytest.fixture(autouse=True)
    def own_kernel(self, notebook_kernel):
        self.km, self.kc = notebook_kernel.manager, notebook_kernel.client

    def execute_helper(self, code, **options):
        """Gives each message more than the suite's tenth of a second, which a loaded machine can miss."""
        iopub, receive = self.kc.iopub_channel, self.kc.iopub_channel.get_msg
        with mock.patch.object(iopub, "get_msg", side_effect=lambda timeout: receive(timeout=PATIENCE)):
            return super().execute_helper(code, timeout=PATIENCE, **options)
