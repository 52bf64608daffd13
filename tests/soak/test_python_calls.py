"""Ctrl-C comes at a random moment in a script's loop of fast calls, again and again."""

import json
import subprocess
import sys
from collections import Counter

from tests.soak import SEED, size
from tests.support import PATIENCE

STOPS = size(100, 500)

# A timer's signal stands in for the key, since it can come at any instruction.
SCRIPT = """
import dataclasses, json, random, signal, sys, warnings, mofa

warnings.simplefilter("ignore", mofa.MoFaWarning)  # a map that resumes says so

@dataclasses.dataclass
class Count:
    n: int

class Parrot(mofa.Agent):
    def execute(self, input, ctx):
        ctx.set("last", input.to_text())
        return input.to_text()

def plain():
    return "plain"

async def later():
    return "later"

mofa._transport.link._DRAIN_SECONDS = 600  # so that a stall is a hang
agent = mofa.LLMAgentBuilder().add_tool(plain).add_tool(later).set_context_window_size(2).build()
parrot = Parrot()
calls = {
    "ask": lambda: agent.ask("say a") == "a",
    "chat": lambda: agent.chat("say a") == "a",
    "stream": lambda: "".join(agent.ask_stream("chunks 3")) == "word " * 3,
    "tool": lambda: agent.chat("call plain {}") == "Result: plain",
    "async tool": lambda: agent.ask("call later {}") == "Result: later",
    "typed": lambda: agent.ask('say {"n": 1}', schema=Count) == Count(1),
    "map": lambda: [row.value for row in agent.map(["say a", "say b"], fresh=True)] == ["a", "b"],
    "custom": lambda: parrot.ask("a") == "a",
}
assert all(call() for call in calls.values())
signal.signal(signal.SIGALRM, lambda number, frame: signal.getsignal(signal.SIGINT)(signal.SIGINT, frame))
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = random.Random(int(sys.argv[1]))
for _ in range(int(sys.argv[2])):
    kind = rng.choice(list(calls))
    print(json.dumps(kind), flush=True)
    try:
        signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.0001, 0.01))
        while True:
            assert calls[kind](), "a wrong answer"
    except KeyboardInterrupt:
        assert calls[kind](), "a wrong answer after Ctrl-C"
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
"""


def test_ctrl_c_ends_a_call_and_nothing_else(report):
    command = [sys.executable, "-c", SCRIPT, str(SEED), str(STOPS)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    kinds = Counter(map(json.loads, done.stdout.splitlines()))
    assert kinds.total() == STOPS
    report(f"{STOPS} interrupts, each a KeyboardInterrupt and then a right answer: {dict(kinds)}")
