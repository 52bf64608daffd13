"""The notebook: starting a kernel, cells, and tool calls."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench.launched import Launched, specs
from bench.results import OURS, Race, in_turns
from bench.rig import ROOT, Rig

SDK_CELL = """
messages = [{{"role": "user", "content": {!r}}}]
stream = client.chat.completions.create(model="m", messages=messages, stream=True)
display(Markdown("".join(c.choices[0].delta.content or "" for c in stream if c.choices)))
"""
TOOLS = {
    "built-in": 'calculator {"expression": "1+2"}',
    "shell": 'shell {"command": "true"}',
    "`%%tool`": 'add {"a": 1, "b": 2}',
    "`python`": 'python {"code": "1 + 2"}',
    "MCP": 'server_add {"a": 1, "b": 2}',
    "agent": 'helper {"prompt": "hi"}',
}


def launch(rig: Rig, spec: Path) -> float:
    with Launched(rig, spec) as kernel:
        return kernel.launch_ms


def idle(measure: Callable[[Launched], float], rig: Rig, spec: Path) -> float:
    with Launched(rig, spec) as kernel:
        time.sleep(1)
        return measure(kernel)


def cell_cpu(rig: Rig, spec: Path, cells: int = 3000) -> float:
    with Launched(rig, spec) as kernel:
        code = "%env a={}" if spec.name == "mofa" else "a = {}"
        kernel.run(code.format(0))
        before = kernel.cpu_ms()
        for n in range(cells):
            kernel.run(code.format(n))
        return (kernel.cpu_ms() - before) / cells


def run(rig: Rig) -> Iterator[Race]:
    all_specs = specs(rig)
    for job, measure, rounds, target, unit in [
        ("Kernel launch to `kernel_info_reply`", launch, 9, 5, "ms"),
        ("Idle kernel memory, resident", partial(idle, Launched.memory_mib), 1, 1.63, "MiB"),
        ("The same, without shared program files", partial(idle, Launched.private_mib), 1, None, "MiB"),
        ("Kernel CPU for a trivial cell", cell_cpu, 3, 2, "ms"),
    ]:
        sides = {name: partial(measure, rig, spec) for name, spec in all_specs.items()}
        yield Race(job, in_turns(sides, rounds), target, unit)

    with Launched(rig, all_specs[OURS]) as ours, Launched(rig, all_specs["ipykernel"]) as python:
        python.run("import openai; from IPython.display import Markdown; client = openai.OpenAI()")
        for job, prompt, rounds in [
            ("Prompt cell, stored", rig.prose(200), 200),
            ("Prompt cell of 2,000 chunks, stored", "chunks 2000", 15),
        ]:
            sides = {
                OURS: partial(ours.run, prompt, "cell"),
                "ipykernel with the openai SDK": partial(python.run, SDK_CELL.format(prompt)),
            }
            yield Race(job, in_turns(sides, rounds), 2)

        code = "total = sum(range(100)); total"
        sides = {OURS: partial(ours.run, f"%%python\n{code}"), "ipykernel": partial(python.run, code)}
        yield Race("`%%python` cell", in_turns(sides, 300), 1 / 1.5)

        ours.run('%%tool\ndef add(a: int, b: int) -> int:\n    "Add two numbers."\n    return a + b')
        ours.run(f"%tool mcp server -- {sys.executable} {ROOT / 'bench' / 'mcp_server.py'}")
        ours.run("%agent new helper\n%agent use default\n%tool allow shell python server")
        for kind, call in TOOLS.items():
            cell = f"%ask -T {call.split()[0]} call {call}"
            yield Race(f"Cell with one {kind} tool call", in_turns({OURS: partial(ours.run, cell)}, 100))

        ours.run("%replay on")
        yield Race("Prompt cell, replayed", in_turns({OURS: partial(ours.run, rig.prose(200), "cell")}, 200))
