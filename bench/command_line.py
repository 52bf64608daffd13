"""The command line: whole processes, with their output piped."""

import json
import shutil
import sys
from collections.abc import Iterator
from functools import partial

from bench.results import OURS, Race, in_turns
from bench.rig import MOFA, PEERS, Rig


def peers(rig: Rig) -> dict[str, list[str]]:
    """Points llm and aichat at the fake provider, and returns the commands that store nothing."""
    rig.env |= {"LLM_USER_PATH": str(rig.dir), "AICHAT_CONFIG_DIR": str(rig.dir)}
    base = rig.env["OPENAI_BASE_URL"]
    (rig.dir / "extra-openai-models.yaml").write_text(
        json.dumps([{"model_id": "m", "model_name": "m", "api_base": base}])
    )
    client = {"type": "openai-compatible", "name": "fake", "api_base": base, "models": [{"name": "m"}]}
    (rig.dir / "config.yaml").write_text(json.dumps({"model": "fake:m", "save": False, "clients": [client]}))
    commands = {"llm": [str(PEERS / "llm"), "--no-log", "-m", "m"]}
    if aichat := shutil.which("aichat", path=f"{PEERS.parent.parent / 'conda' / 'bin'}:{rig.env['PATH']}"):
        commands["aichat"] = [aichat]
    else:
        print("aichat, the fastest peer here, is not installed.", file=sys.stderr)
    return commands


def run(rig: Rig) -> Iterator[Race]:
    others = peers(rig)
    small, large = rig.prose(200), rig.prose(1_000_000)
    for job, verb, prompt, piped, expect, target in [
        ("`mofa ask`", "ask", small, "", small, 1.16),
        ("`mofa chat`, stored; the peers store nothing", "chat", small, "", small, 0.76),
        ("`mofa ask`, 20,000 chunks", "ask", "chunks 20000", "", " ", 2),
        ("`mofa ask`, 1 MB piped in", "ask", "say done", large, "done", None),
    ]:
        commands = {OURS: [MOFA, verb], **others}
        sides = {
            name: partial(rig.time, [*command, prompt], expect, piped) for name, command in commands.items()
        }
        slow = {"llm": sides.pop("llm")}  # apart, since it would leave the others' caches cold
        yield Race(job, in_turns(sides, 21 if piped or expect == " " else 201) | in_turns(slow, 3), target)
