"""The package's imports point downward, wherever in a module they stand."""

import ast
import graphlib
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import mofa

LAYERS = [
    {"_binary", "_errors", "_json"},
    {"_transport"},
    {"_values"},
    {"_api"},
    {"_ipython"},
    {"__init__", "__main__", "_child", "dora"},
]
ROOT = Path(mofa.__file__).parent
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def imports_of(module):
    """Those inside functions and under TYPE_CHECKING count too."""
    package = f"mofa.{module}".rpartition(".")[0]
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{source}.{alias.name}" for alias in node.names]
        else:
            continue
        for first, *rest in (name.split(".") for name in names):
            if first == "mofa":
                prefixes = (".".join(rest[:length]) for length in (2, 1))
                yield next((prefix for prefix in prefixes if prefix in MODULES), "__init__")


def layer_of(module):
    (layer,) = (i for i, names in enumerate(LAYERS) if module.partition(".")[0] in names)
    return layer


def test_no_module_imports_from_a_layer_above_it():
    edges = [(module, other) for module in MODULES for other in imports_of(module)]
    assert ("_api.agents", "_transport.link") in edges
    assert [(module, other) for module, other in edges if layer_of(other) > layer_of(module)] == []


def test_there_is_no_circle_within_a_layer():
    order = graphlib.TopologicalSorter({module: set(imports_of(module)) for module in MODULES})
    assert set(order.static_order()) == set(MODULES)


def test_a_plain_script_loads_no_slow_module():
    code = """
import sys, mofa
assert [name for name in sys.modules if name.startswith("mofa.")] == []
mofa.LLMAgentBuilder().build().ask("hi")
assert not {"asyncio", "dataclasses", "inspect"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
