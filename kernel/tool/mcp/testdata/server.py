"""An MCP server on the official SDK. Run it bare for stdio, or as `server.py http|sse [PORT]`."""

import base64
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ListToolsResult

PAGE = 4
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


class PagedServer(MCPServer):
    async def _handle_list_tools(self, ctx, params):
        tools = (await super()._handle_list_tools(ctx, params)).tools
        start = int(params.cursor) if params and params.cursor else 0
        end = start + PAGE
        cursor = str(end) if end < len(tools) else None
        return ListToolsResult(tools=tools[start:end], next_cursor=cursor)

    async def list_tools(self):
        tools = await super().list_tools()
        for tool in tools:
            if tool.name == "lookahead":
                tool.input_schema["properties"]["word"]["pattern"] = "^(?!x).*$"
        return tools


server = PagedServer("test", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="files.read")
def dotted() -> str:
    return "dotted"


@server.tool()
def files_read() -> str:
    return "plain"


@server.tool(name="long" * 20)
def long_name() -> str:
    return "long"


@server.tool()
def lookahead(word: str, times: int) -> str:
    return word * times


@server.tool()
def picture() -> Image:
    return Image(data=PIXEL, format="png")


@server.tool()
def structured() -> CallToolResult:
    return CallToolResult(content=[], structured_content={"rows": [1, 2]})


@server.tool()
def refuse() -> str:
    raise ToolError("no such city")


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def environment() -> dict[str, str]:
    return {**os.environ, "cwd": str(Path.cwd())}


@server.tool()
def header(name: str, ctx: Context) -> str:
    return ctx.request_context.request.headers.get(name, "")


@server.tool()
def die(words: str) -> str:
    print(words, file=sys.stderr, flush=True)
    os._exit(3)


@server.tool()
def flood() -> str:
    sys.stderr.write("noise noise noise\n" * 1_000_000)
    return "flooded"


@server.tool()
async def wait(folder: str) -> str:
    """Wait for a file named go, and leave one named cancelled if told to stop."""
    await anyio.Path(folder, "waiting").touch()
    try:
        while not await anyio.Path(folder, "go").exists():
            await anyio.sleep(0.02)
    except anyio.get_cancelled_exc_class():
        Path(folder, "cancelled").touch()
        raise
    return "went"


@server.tool()
def stubborn(fifo: str) -> str:
    """Block on a process that holds a FIFO open, whatever the client says."""
    script = 'trap "" TERM; exec sleep 600 > "$0"'
    subprocess.run(["sh", "-c", script, fifo], check=False)
    return "slept"


@server.tool()
async def obedient(fifo: str) -> None:
    """Wait for a process that holds a FIFO open, and end it if told to stop."""
    await anyio.run_process(["sh", "-c", 'exec sleep 600 > "$0"', fifo])


@server.tool()
async def blocking(folder: str) -> None:
    """Block the event loop, so that no message is read."""
    Path(folder, "waiting").touch()
    time.sleep(600)


@server.tool()
def threaded(folder: str) -> None:
    """Block a worker thread, which shows in no way from outside."""
    Path(folder, "waiting").touch()
    time.sleep(600)


@server.tool()
def start_helper() -> int:
    """Start a process that lasts, as a server's browser or database does."""
    helper = subprocess.Popen(["sleep", "600"])
    time.sleep(0.05)  # Linux gives a process's start in hundredths of a second
    return helper.pid


if len(sys.argv) == 1:
    print("A banner, as many servers print", flush=True)
    server.run()
else:
    port = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    listener = socket.create_server(("127.0.0.1", port))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
