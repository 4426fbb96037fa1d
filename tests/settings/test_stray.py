"""A demand that is misspelt or misplaced is never ignored."""

from pathlib import Path

import pytest

from reflection_graph import SetupError, build_chat_graph, build_graph, run_batch
from reflection_graph.testing import ScriptedModel
from tests.scripts import TASK

CHAT = {"messages": [("user", "Hello")]}


@pytest.fixture
def model():
    return ScriptedModel(["A note.", "APPROVE"])


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("check", "checks"),
        ("Checks", "checks"),
        ("cheks", "checks"),
        ("criterion", "criteria"),
        ("criterias", "criteria"),
        ("document", "documents"),
        ("documnets", "documents"),
    ],
)
def test_input_key_is_refused_with_the_right_name(model, call, key, meant):
    with pytest.raises(SetupError, match=f"{key!r}.*`{meant}`"):
        call(build_graph(model=model), TASK | {key: ["exclude=note"]})
    assert model.prompts == []


def test_other_keys_pass(model):
    others = {"checked": "yes", "document_id": "7", "chunks": ["a"], "check": True, "document": ""}
    assert build_graph(model=model).invoke(TASK | others)["approved"]


@pytest.mark.parametrize(
    ("build", "given", "more"),
    [
        (build_graph, TASK, {"context": {"check": ["exclude=note"]}}),
        (build_graph, TASK, {"context": {"documents": ["A policy."]}}),
        (build_graph, TASK, {"config": {"configurable": {"checks": ["exclude=note"]}}}),
        (build_chat_graph, CHAT, {"context": {"criterion": "Kind"}}),
        (build_chat_graph, CHAT | {"checks": ["exclude=note"]}, {}),
    ],
)
def test_demand_in_the_wrong_place_is_refused(model, build, given, more):
    with pytest.raises(SetupError, match="would be ignored"):
        build(model=model).invoke(given, **more)
    assert model.prompts == []


@pytest.mark.parametrize("command", [["batch", "-o", "out.csv"], ["eval"], ["calibrate"]])
@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("in.csv", "task,draft,acceptable, Criterion\nWrite,Tea.,true,Kind"),
        ("in.jsonl", '{"task":"a","draft":"b","acceptable":true}\n{"task":"a","criterion":"Kind"}'),
    ],
)
def test_column_is_refused_before_any_row_runs(shell, stub, command, name, rows):
    Path(name).write_text(rows)
    done = shell(*command, name)
    assert (done.returncode, stub.requests) == (2, []) and "'criteria'" in done.stderr


def test_column_that_a_template_reads_is_not_ignored(folder, model):
    Path("in.csv").write_text("document\nTea.")
    assert run_batch("in.csv", "out.csv", template="Shorten: {document}", model=model)["approved"]


@pytest.mark.parametrize("name", ["policy.txt", "my policy", "./LICENSE"])
def test_name_of_a_file_is_no_document(folder, model, name):
    Path(name).write_text("A policy.")
    with pytest.raises(SetupError, match="read_text"):
        build_graph(model=model, documents=[name])
    with pytest.raises(SetupError, match="read_text"):
        build_graph(model=model).invoke(TASK | {"documents": ["A text.", name]})
    assert model.prompts == []
