"""`python -m mofa.dora` runs an agent as a node of a Dora dataflow.

Each text on any input is a prompt. Its answer goes to the output `answer`, or its failure to the
output `error`, with the metadata that it came with.
"""

from __future__ import annotations

import argparse
import importlib
import shlex
import sys
from collections.abc import Callable
from typing import Any

from ._api.agents import BaseAgent
from ._api.builder import LLMAgent
from ._api.connect import execute, is_dora_available
from ._api.runner import AgentRunner
from ._errors import ConfigError, InvalidArgument, MoFaError


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m mofa.dora", description=__doc__)
    parser.add_argument("agent", nargs="?", help="an agent.yml, or a Python agent as MODULE:ATTRIBUTE")
    parser.add_argument("-m", "--model", help="in place of an agent: the model, as PROVIDER:NAME")
    parser.add_argument("-s", "--system", help="in place of an agent: the system prompt")
    parser.add_argument("--session", help="keep a history, in the stored session of this name")
    parser.add_argument("--allow", action="append", metavar="TOOL", help="let a tool run without asking")
    options = parser.parse_args(arguments)
    if options.agent and (options.model is not None or options.system is not None):
        parser.error("give an agent, or --model and --system, but not both")
    return options


def _import_agent(name: str) -> BaseAgent:
    module, _, attribute = name.partition(":")
    if not (module and attribute):
        raise ConfigError(f"{name} is neither a .yml file nor MODULE:ATTRIBUTE")
    try:
        found = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise ConfigError(f"cannot import {name}: {error}") from error
    agent = found() if isinstance(found, type) and issubclass(found, BaseAgent) else found
    if not isinstance(agent, BaseAgent):
        raise ConfigError(f"{name} is neither an agent nor a subclass of mofa.Agent")
    return agent


def _load_agent(options: argparse.Namespace) -> BaseAgent:
    if options.agent and options.agent.lower().endswith((".yml", ".yaml")):
        return LLMAgent.from_config_file(options.agent)
    if options.agent:
        return _import_agent(options.agent)
    return LLMAgent(options.model, id="dora", system=options.system)


def _prompts(array: Any) -> list[str]:
    """Read an Arrow array of strings, or the bytes of one, which is how Dora sends `bytes`."""
    if str(array.type) == "uint8" and not array.null_count:
        try:
            return [bytes(array.to_pylist()).decode()]
        except UnicodeDecodeError as error:
            raise InvalidArgument(f"an input of bytes must be UTF-8: {error}") from error
    if str(array.type) not in ("string", "large_string", "string_view") or array.null_count:
        raise InvalidArgument(f"an input must be strings with no null, and this one is of {array.type}")
    return list(array.to_pylist())


def _serve(answer: Callable[[str], str]) -> None:
    """Answer inputs one at a time, until they have all closed or the dataflow is stopped."""
    dora, arrow = importlib.import_module("dora"), importlib.import_module("pyarrow")
    node = dora.Node()

    def fail(error: MoFaError, metadata: dict[str, Any]) -> None:
        node.log_error(str(error))
        node.send_output("error", arrow.array([str(error)]), metadata | {"error_kind": error.kind})

    for event in node:
        # The news that all inputs have closed overtakes those that are still queued.
        if event["type"] == "STOP" and event["id"] != "ALL_INPUTS_CLOSED":
            return
        if event["type"] != "INPUT":
            continue
        try:
            prompts = _prompts(event["value"])
        except MoFaError as error:
            fail(error, event["metadata"])
            continue
        for prompt in prompts:
            try:
                node.send_output("answer", arrow.array([answer(prompt)]), event["metadata"])
            except MoFaError as error:
                fail(error, event["metadata"])


def main(arguments: list[str]) -> None:
    """Run a node. An agent that cannot work is refused before the node joins its dataflow."""
    options = _parse(arguments)
    if not is_dora_available():
        raise ConfigError("Dora is not installed; run: pip install 'mofa-kernel[dora]'")
    agent = _load_agent(options)
    if options.allow:
        execute(f"%tool allow {shlex.join(options.allow)}")
    if options.session is not None:
        store = agent._place.store
        agent._place = agent._place._replace(store=store if isinstance(store, str) else "").of(
            options.session
        )
    with AgentRunner(agent):
        _serve(agent.ask if options.session is None else agent.chat)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except MoFaError as failure:
        sys.exit(str(failure))
