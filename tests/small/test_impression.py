"""A small critic's overall impression may refuse or doubt, and never approves."""

import pytest

from reflection_graph import build_graph
from reflection_graph.models.local.embedded import EmbeddedModel
from reflection_graph.models.local.process import Server
from reflection_graph.testing import ScriptedModel
from tests.scripts import ALL_MET, TASK, small_judge

NOTE = "We give store credit."


def run(stub, *, doubts=(), given=TASK, **options):
    stub.script(small_judge(NOTE, doubts=doubts))
    return build_graph(small_model=True, **options).invoke(given)


@pytest.mark.parametrize("kind", ["text", "email", "code"])
def test_with_nothing_else_to_go_by_the_run_ends_in_doubt(stub, kind):
    result = run(stub, kind=kind)
    assert (result["stop_reason"], result["approved_by"], result["iterations"]) == (
        "doubted",
        [],
        1,
    )
    assert "Add a check, a criterion or a document" in result["doubts"][0]["reason"]


def test_so_it_does_with_a_small_model_that_gives_no_probabilities():
    graph = build_graph(model=ScriptedModel([NOTE, "APPROVE"]), small_model=True)
    assert graph.invoke(TASK)["stop_reason"] == "doubted"


@pytest.mark.parametrize(
    ("options", "approvers"),
    [
        ({"checks": ["max-words=9"]}, ["checks"]),
        ({"checks": ["grounded"], "documents": [NOTE]}, ["checks"]),
        ({"criteria": ["Is kind"]}, ["critic"]),
        ({"documents": [NOTE]}, ["critic"]),
        ({"checks": ["max-words=9"], "criteria": ["Is kind"]}, ["checks", "critic"]),
    ],
)
def test_approval_names_only_what_vouches_for_it(stub, options, approvers):
    assert run(stub, **options)["approved_by"] == approvers


def test_impression_still_refuses(stub):
    assert not run(stub, doubts=["do what the task"], checks=["max-words=9"])["approved"]


def test_only_a_larger_judge_settles_the_doubt(stub):
    assert run(stub, escalate_to=ScriptedModel([ALL_MET]))["approved_by"] == ["critic"]
    also_small = EmbeddedModel("local", Server(stub.url, "key", None))
    assert run(stub, escalate_to=also_small)["stop_reason"] == "doubted"


def test_shell_says_what_to_add(stub, shell):
    stub.script(small_judge(NOTE))
    done = shell("run", "Write a note", "--small-model")
    assert (done.returncode, done.stdout) == (3, f"{NOTE}\n") and "Add a check" in done.stderr
