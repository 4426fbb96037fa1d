"""What each release offers to programs. Names may be added, never taken away."""

import dataclasses
import inspect
import json
import sqlite3
from contextlib import closing

import click
import pytest
from langgraph.checkpoint.memory import InMemorySaver

import reflection_graph as package
from reflection_graph import build_graph, studio
from reflection_graph.cli import main
from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedModel
from tests.release.samples import RELEASES, ROOT, find_lost_names, read_sample
from tests.scripts import loop, verdict

FUNCTIONS = [
    package.build_graph,
    package.build_chat_graph,
    package.run_batch,
    package.resume_command,
    package.CheckResult,
    package.ModelError,
    package.Report,
    package.Report.save,
    ReflectionMiddleware.__init__,
    ScriptedModel.__init__,
]
NEVER_SENT = ["each_sentence", "correct_function"]  # prompts; CHANGELOG.md has the upgrade step
ERRORS = ["BudgetError", "CheckError", "ModelError", "ReflectionError", "SetupError"]


def describe_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return [f"{p.name} {p.kind.name} {p.default!r}" for p in parameters if p.name != "self"]


def describe_python():
    surface = {
        "exports": [name for name in package.__all__ if getattr(package, name)],
        "constants": [f"MAX_ITERS={package.MAX_ITERS}"],
        "methods of Report": [name for name in vars(package.Report) if name[:2] != "__"],
        "prompts": [field.name for field in dataclasses.fields(package.Prompts)],
    }
    for function in FUNCTIONS:
        surface[f"arguments of {function.__qualname__}"] = describe_parameters(function)
    for error in ERRORS:
        surface[f"bases of {error}"] = [base.__name__ for base in getattr(package, error).__mro__]
    return surface


def describe_flags(command):
    lines = []
    for parameter in command.params:
        values = 0 if getattr(parameter, "is_flag", False) else parameter.nargs
        for name in parameter.opts + parameter.secondary_opts:
            lines.append(f"{name} values={values} multiple={parameter.multiple}")
            if values == -1:  # An argument that takes many files still takes one.
                lines.append(f"{name.removesuffix('s')} values=1 multiple=False")
    return lines


def describe_options(command):
    """List each option's default, its choices, its variable, and whether it may be left out."""
    context = click.Context(command, resilient_parsing=True)
    click.Command.parse_args(command, context, [])
    lines = []
    for option in command.params:
        if not isinstance(option, click.Option):
            continue
        facts = [f"default={context.params.get(option.name)!r}"]
        facts += [f"choice={choice}" for choice in getattr(option.type, "choices", ())]
        if option.envvar:
            facts.append(f"variable={option.envvar}")
        if not option.required:
            facts.append("optional")
        long_name = max(option.opts, key=len)
        lines += [f"{long_name} {fact}" for fact in facts]
    return lines


def describe_commands():
    surface = {"flags": describe_flags(main)}
    for name, command in main.commands.items():
        surface[f"flags of {name}"] = describe_flags(command)
        surface[f"options of {name}"] = describe_options(command)
    return surface


def describe_result():
    result, _, _ = loop(
        ["Tea.", "Tea [1].", "Green tea [1]."],
        [{"enough": True}, verdict("moderate"), "APPROVE"],
        sources=lambda query: ["Tea is green."],
    )
    return {
        "result": list(result),
        "usage": list(result["usage"]),
        **{key: list(result[key][1]) for key in ("rounds", "lessons", "research")},
        "sources": list(result["sources"][0]),
        **{key: list(result["rounds"][1][key][0]) for key in ("checks", "issues")},
    }


def walk_schema(schema, definitions, path):
    """Yield `path.key` for each key at any depth, and `path.key=value` for an enumeration."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for value in schema.get("enum", []):
        yield f"{path}={value}"
    for alternative in schema.get("anyOf", []):
        yield from walk_schema(alternative, definitions, path)
    if "items" in schema:
        yield from walk_schema(schema["items"], definitions, path)
    for key, inner in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from walk_schema(inner, definitions, f"{path}.{key}")


def describe_schemas(graph):
    schemas = {
        "input": graph.get_input_jsonschema(),
        "output": graph.get_output_jsonschema(),
        "context": graph.get_context_jsonschema(),
    }
    lines = []
    for part, schema in schemas.items():
        lines += walk_schema(schema, schema.get("$defs", {}), part)
    return lines


def describe_graphs():
    widest = build_graph(sources=lambda query: [], review=True, checkpointer=InMemorySaver())
    schemas = describe_schemas(widest)
    served = json.loads((ROOT / "langgraph.json").read_text())["graphs"]
    return {
        "nodes": list(widest.get_graph(xray=True).nodes),
        "nodes of chat": list(package.build_chat_graph().get_graph().nodes),
        "schemas": schemas,
        "values": [line.partition("=")[2] for line in schemas if "=" in line],
        "studio": list(served),
        "studio paths": [graph["path"] for graph in served.values()],
        "studio names": [getattr(studio, name).name for name in served],
        "studio reflection": describe_schemas(studio.reflection),
        "studio research": describe_schemas(studio.research),
        "studio chat": describe_schemas(studio.chat),
    }


def describe_hooks():
    lines = (ROOT / ".pre-commit-hooks.yaml").read_text().splitlines()
    return {"hooks": [line.removeprefix("- id: ") for line in lines if line.startswith("- id: ")]}


@pytest.fixture
def offered():
    parts = [describe_python, describe_commands, describe_result, describe_graphs, describe_hooks]
    surface = {}
    for describe in parts:
        surface |= describe()
    return surface


@pytest.mark.parametrize("release", RELEASES)
def test_all_that_was_released_is_still_offered(offered, release):
    offered["prompts"] += NEVER_SENT
    assert find_lost_names(read_sample(release, "surface.json"), offered) == {}


@pytest.mark.parametrize("release", RELEASES)
def test_positional_arguments_keep_their_places(offered, release):
    for part, names in read_sample(release, "surface.json").items():
        positional = [name for name in names if "POSITIONAL" in name]
        assert offered[part][: len(positional)] == positional


UNITS = "words chars sentences paragraphs lines bullets highlights placeholders capital-words"
OTHERS = """min-count=2:a max-count=2:a count=2:a min-letter=1:a max-letter=1:a letter=1:a include=a
    exclude=a one-of=a|b start=a end=a case=lower case=upper quoted parts=2:*** paragraph-start=1:a
    regex=a json grounded ruff mypy command=true json-schema=schema.json pytest=test_a.py sql=shop.db"""
COUNTS = [f"{bound}{unit}=1" for unit in UNITS.split() for bound in ("", "min-", "max-")]


@pytest.mark.parametrize("spec", COUNTS + OTHERS.split())
def test_released_check_is_known_and_named_by_its_spec(folder, spec):
    (folder / "schema.json").write_text("{}")
    (folder / "test_a.py").write_text("import solution\ndef test_a():\n    pass\n")
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE orders (total)")
    result, _, _ = loop(
        ["a = 1"], given={"initial_draft": "a = 1"}, checks=[spec], sandbox="none", max_iters=1
    )
    assert [check["name"] for check in result["rounds"][0]["checks"]] == [spec]
