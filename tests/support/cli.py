"""The command line."""

import json
import os
import subprocess
from pathlib import Path

from tests.support import PATIENCE


class CLI:
    """Runs the binary. An env argument adds to the environment."""

    def __init__(self, binary: Path):
        self.binary = binary
        self.started: list[subprocess.Popen] = []

    def __call__(self, *args, stdin="", env=None, status=0) -> subprocess.CompletedProcess:
        """Runs a command to its end, and checks its exit status."""
        process = self.start(*args, env=env, stdin=subprocess.PIPE)
        stdout, stderr = process.communicate(stdin, timeout=PATIENCE)
        assert process.returncode == status, f"exit status {process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    def json(self, *args):
        return json.loads(self(*args, "--json").stdout)

    def start(self, *args, env=None, stdin=subprocess.DEVNULL) -> subprocess.Popen:
        """Starts a command, which is killed at the end of the test."""
        process = subprocess.Popen(
            [self.binary, *args],
            env=os.environ | (env or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,  # so that it cannot ask on the terminal that runs the tests
        )
        self.started.append(process)
        return process

    def close(self) -> None:
        for process in self.started:
            with process:
                process.kill()
