"""Compiles the Go binary into the wheel, where it is the `mofa` command."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

OLDEST_MACOS = 12  # what Go links for


class BinaryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        check_toolchain()
        self.scratch = tempfile.TemporaryDirectory()
        binary = os.path.join(self.scratch.name, "mofa")
        subprocess.run(
            ["go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/mofa"],
            cwd=self.root,
            env={"MACOSX_DEPLOYMENT_TARGET": f"{OLDEST_MACOS}.0", **os.environ, "CGO_ENABLED": "1"},
            check=True,
        )
        build_data["shared_scripts"][binary] = "mofa"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def check_toolchain() -> None:
    if not shutil.which("go"):
        sys.exit("Building MoFA needs Go. Install it from https://go.dev/dl/ and put `go` on PATH.")
    compiler = subprocess.check_output(["go", "env", "CC"], text=True).split()[0]
    if not shutil.which(compiler):
        sys.exit(
            f"Building MoFA needs a C compiler for SQLite, and `{compiler}` is not on PATH. "
            "Install gcc or clang (on macOS: xcode-select --install), or name yours in CC."
        )


def platform_tag() -> str:
    """Names this machine alone: the binary links its C library, so it claims no manylinux."""
    if sys.platform == "darwin":
        return f"macosx_{OLDEST_MACOS}_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
