"""What the release `eb3ce87` offers to programs. Names may be added here, never taken away."""

import dataclasses
import inspect
import json
from pathlib import Path
from typing import get_args

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import reflection_graph as package
from reflection_graph import build_graph, studio
from reflection_graph.checks import parse_check
from reflection_graph.cli import main
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.state import Action, Kind, StopReason
from reflection_graph.testing import ScriptedModel
from tests.scripts import loop, verdict

ROOT = Path(__file__).parents[2]
RELEASED = json.loads((ROOT / "tests/stored/format-1/surface.json").read_text())


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [f"{p.name} {p.kind.name} {p.default!r}" for p in found if p.name != "self"]


def flags(command):
    """An argument that takes many files still takes one."""
    return [
        f"{name.removesuffix('s')} values=1 multiple=False"
        if p.nargs == -1
        else f"{name} values={0 if getattr(p, 'is_flag', False) else p.nargs} multiple={p.multiple}"
        for p in command.params
        for name in p.opts + p.secondary_opts
    ]


def schema_keys(graph):
    schemas = {
        "input": graph.get_input_jsonschema(),
        "output": graph.get_output_jsonschema(),
        "context": graph.get_context_jsonschema(),
    }
    return [f"{part}.{key}" for part, schema in schemas.items() for key in schema["properties"]]


def surface():
    result, _, _ = loop(
        ["Tea.", "Tea [1].", "Green tea [1]."],
        [{"enough": True}, verdict("moderate"), "APPROVE"],
        sources=lambda query: ["Tea is green."],
    )
    widest = build_graph(sources=lambda query: [], review=True, checkpointer=InMemorySaver())
    functions = [
        package.build_graph,
        package.run_batch,
        package.resume_command,
        package.CheckResult,
        package.ModelError,
        package.Report,
        package.Report.save,
        ScriptedModel.__init__,
    ]
    errors = ["BudgetError", "CheckError", "ModelError", "ReflectionError", "SetupError"]
    return {
        "exports": [name for name in package.__all__ if getattr(package, name)],
        **{f"arguments of {f.__qualname__}": parameters(f) for f in functions},
        **{f"bases of {e}": [c.__name__ for c in getattr(package, e).__mro__] for e in errors},
        "methods of Report": [name for name in vars(package.Report) if name[:2] != "__"],
        "prompts": [field.name for field in dataclasses.fields(package.Prompts)],
        **{f"flags of {name}": flags(command) for name, command in main.commands.items()},
        "nodes": list(widest.get_graph(xray=True).nodes),
        "result": list(result),
        "usage": list(result["usage"]),
        **{key: list(result[key][1]) for key in ("rounds", "lessons", "research")},
        "sources": list(result["sources"][0]),
        **{key: list(result["rounds"][1][key][0]) for key in ("checks", "issues")},
        "values": [value for kind in (Action, Kind, StopReason) for value in get_args(kind)],
        "studio": list(json.loads((ROOT / "langgraph.json").read_text())["graphs"]),
        "studio reflection": schema_keys(studio.reflection),
        "studio research": schema_keys(studio.research),
    }


def test_all_that_was_released_is_still_offered():
    offered = surface()
    lost = {part: set(names) - set(offered.get(part, ())) for part, names in RELEASED.items()}
    assert {part: names for part, names in lost.items() if names} == {}


def test_positional_arguments_keep_their_places():
    offered = surface()
    for part, names in RELEASED.items():
        positional = [name for name in names if "POSITIONAL" in name]
        assert offered[part][: len(positional)] == positional


UNITS = "words chars sentences paragraphs lines bullets highlights placeholders capital-words"
OTHERS = """min-count=2:a max-count=2:a count=2:a max-letter=1:a include=a exclude=a one-of=a|b start=a
    end=a case=lower case=upper quoted parts=2:*** paragraph-start=1:a regex=a json ruff mypy command=true"""
COUNTS = [f"{bound}{unit}=1" for unit in UNITS.split() for bound in ("", "min-", "max-")]


@pytest.mark.parametrize("spec", COUNTS + OTHERS.split())
def test_released_check_is_known(spec):
    assert parse_check(spec, Sandbox("none")).name == spec
