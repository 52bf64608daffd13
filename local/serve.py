"""Usage: [MODEL=NAME] serve.py COMMAND...

Runs a command with a llama.cpp server as MoFA's model, and ends the server with it.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import models

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
LOG = TOOLS / "llama-server.log"
HOST = "127.0.0.1"
# A stored session remembers its server's address, so the port changes only when it is taken.
USUAL_PORT = 8642
# The user's own variables outrank these. Thinking makes each reply take minutes on a CPU.
SETTINGS = {"LLAMA_ARG_CTX_SIZE": "8192", "LLAMA_ARG_REASONING": "off"}


def find_server() -> str:
    prefix = TOOLS / "llama.cpp"
    installed = prefix / "bin" / "llama-server"
    if found := shutil.which("llama-server") or shutil.which(installed):
        return found
    installer = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if not installer:
        sys.exit(
            "llama-server is not on PATH, and there is no micromamba, mamba or conda to install it with.\n"
            "Install one of those, or llama.cpp itself: https://github.com/ggml-org/llama.cpp"
        )
    print(f"Installing llama.cpp from conda-forge into {prefix}.", file=sys.stderr)
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    if subprocess.call([installer, "create", *options, "--prefix", prefix, "llama.cpp"]):
        sys.exit(f"The install failed. Remove {prefix} and try again, or put llama-server on PATH.")
    return str(installed)


def free_port() -> int:
    try:
        probe = socket.create_server((HOST, USUAL_PORT))
    except OSError:
        probe = socket.create_server((HOST, 0))
    with probe:
        return probe.getsockname()[1]


def is_ready(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@contextmanager
def serving(program: str, model: Path) -> Iterator[dict[str, str]]:
    """Yields the variables that point MoFA at the server."""
    port = free_port()
    key = secrets.token_hex(16)  # or else any web page in the user's browser could use the server
    with LOG.open("w") as log:
        server = subprocess.Popen(
            [
                program,
                "--model",
                model,
                "--alias",
                model.stem,
                "--jinja",
                "--host",
                HOST,
                "--port",
                str(port),
            ],
            env={**SETTINGS, **os.environ, "LLAMA_API_KEY": key},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
    try:
        print(f"Starting {model.stem} on {HOST}:{port}. The server's log is {LOG}.", file=sys.stderr)
        while not is_ready(port):
            if server.poll() is not None:
                last = LOG.read_text(errors="replace").splitlines()[-8:]
                sys.exit("\n".join(["llama-server stopped. Its log ends:", *last]))
            time.sleep(0.1)
        yield {
            "MOFA_MODEL": f"compatible:{model.stem}",
            "COMPATIBLE_BASE_URL": f"http://{HOST}:{port}/v1",
            "COMPATIBLE_API_KEY": key,
        }
    finally:
        server.kill()  # it has nothing to save, and SIGTERM would wait for open requests
        server.wait()


def main(command: list[str]) -> int:
    if not command:
        sys.exit(__doc__)
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    program = find_server()
    try:
        model = models.find(os.environ.get("MODEL", ""), TOOLS / "models")
    except models.UnavailableError as error:
        sys.exit(f"{error}\nMODEL takes the path of a .gguf file, or a repository as ORG/REPO[:QUANT].")
    with serving(program, model) as variables:
        signal.signal(signal.SIGINT, lambda *_: None)  # from here on, Ctrl-C is the command's
        return subprocess.call(command, env=os.environ | variables)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
