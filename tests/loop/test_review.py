from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from reflection_graph import ModelError, build_graph, resume_command
from reflection_graph.testing import ScriptedModel
from tests.scripts import TASK

CONFIG = {"configurable": {"thread_id": "1"}}


def built(drafts, **options):
    usual = {"critic": False, "checks": ["max-words=2"], "max_iters": 1, "review": True}
    writer = ScriptedModel(drafts)
    return build_graph(model=writer, checkpointer=InMemorySaver(), **usual | options), writer


def answered(graph, *answers):
    result = graph.invoke(TASK, CONFIG)
    for answer in answers:
        assert (result["stop_reason"], result["approved"]) == (None, False)
        assert result["__interrupt__"][0].value["draft"] == result["draft"]
        result = graph.invoke(Command(resume=answer), CONFIG)
    return result["draft"], result["stop_reason"], result["approved_by"]


@pytest.mark.parametrize(
    ("first", "answers", "ending"),
    [
        ("ok", ["approve"], ("ok", "approved", ["checks", "human"])),
        ("ok", ["reject"], ("", "rejected", [])),
        ("ok", [{"go_on": True}, " Rejected"], ("", "rejected", [])),
        ("ok", [{"draft": "my edit"}], ("my edit", "approved", ["checks", "human"])),
        ("ok", [{"draft": "a long edit"}], ("a long edit", None, [])),
        ("ok", [{"draft": "a long edit"}, True], ("a long edit", "overridden", [])),
        ("much too long", ["approve"], ("much too long", "overridden", [])),
        ("ok", [{"feedback": "Warmer"}, "approve"], ("warm", "approved", ["checks", "human"])),
        (
            "ok",
            [{"what": 1}, {"approve": False}, "approve"],
            ("ok", "approved", ["checks", "human"]),
        ),
    ],
)
def test_person_has_the_last_word(first, answers, ending):
    assert answered(built([first, "warm"])[0], *answers) == ending


def test_feedback_reaches_writer_and_critic_even_past_max_iters():
    graph, writer = built(["ok", "warm"], critic=(critic := ScriptedModel(["APPROVE"])))
    answered(graph, "Warmer, please")
    assert all("Warmer, please" in model.prompts[1] for model in (writer, critic))


def test_review_only_when_unapproved():
    assert answered(built(["ok"], review="unapproved")[0])[1] == "approved"
    graph, _ = built(["ok"], review="unapproved", critic=ScriptedModel(["No."]))
    assert answered(graph, "approve") == ("ok", "approved", ["checks", "human"])


def go_on(graph, **context):
    return graph.invoke(resume_command(graph.get_state(CONFIG)), CONFIG, context=context or None)


def test_spent_budget_resumes_without_repeating_a_call():
    graph, writer = built(["ok"], review=False, critic=ScriptedModel(["APPROVE"]))
    assert graph.invoke(TASK, CONFIG, context={"max_calls": 1})["stop_reason"] == "budget"
    assert go_on(graph)["stop_reason"] == "budget"
    result = go_on(graph, max_calls=2)
    assert (result["approved"], result["error"], len(result["rounds"]), len(writer.prompts)) == (
        True,
        None,
        1,
        1,
    )


def test_errors_resume_before_and_after_the_first_draft():
    graph, _ = built(
        [ValueError("down"), "much too long", ValueError("down"), "ok"], review=False, max_iters=2
    )
    with pytest.raises(ModelError):
        graph.invoke(TASK, CONFIG)
    assert go_on(graph)["stop_reason"] == "error"
    assert go_on(graph)["draft"] == go_on(graph)["draft"] == "ok"


DOWN = ValueError("down")


class Letter(TypedDict):
    task: str
    draft: str
    approved: bool


@pytest.mark.parametrize("review", [True, "unapproved"])
@pytest.mark.parametrize(
    ("drafts", "options", "answers", "reason"),
    [
        (["ok"], {"critic": ScriptedModel([DOWN])}, [], "down"),
        (["ok"], {"critic": ScriptedModel(["APPROVE"]), "max_calls": 1}, [], "max_calls"),
        (["ok"], {"checks": [lambda draft: 1 / 0]}, [], "ZeroDivisionError"),
        (["much too long", DOWN], {"max_iters": 2}, [], "down"),
        (["much too long", DOWN], {}, ["No"], "down"),
    ],
)
def test_gate_never_opens_by_itself(drafts, options, answers, reason, review):
    sent = []
    usual = {"critic": False, "checks": ["max-words=2"], "max_iters": 1, "review": review}
    parent = StateGraph(Letter).add_edge(START, "write").add_edge("write", "send")
    parent.add_node("write", build_graph(model=ScriptedModel(drafts), **usual | options))
    parent.add_node("send", lambda letter: sent.append((letter["approved"], letter["draft"])))
    graph = parent.compile(InMemorySaver())
    result = graph.invoke(TASK, CONFIG)
    for answer in answers:
        result = graph.invoke(Command(resume=answer), CONFIG)
    question = result["__interrupt__"][0].value
    assert (sent, question["draft"]) == ([], drafts[0]) and reason in question["reason"]
    graph.invoke(Command(resume="reject"), CONFIG)
    assert sent == [(False, "")]


@pytest.mark.parametrize(
    ("checks", "ending"),
    [
        (["max-words=2", "grounded"], ("approved", ["checks", "human"])),
        (["exclude=ok", "grounded"], ("overridden", [])),
        ([lambda draft: 1 / 0], ("overridden", [])),
    ],
)
def test_person_stands_in_for_the_judge_but_not_for_a_check(checks, ending):
    graph, _ = built(["It's ok"], checks=checks, critic=ScriptedModel([DOWN]))
    assert answered(graph, "approve")[1:] == ending


def test_halted_review_can_go_on_and_a_rejected_one_cannot():
    graph, writer = built(["ok"], critic=ScriptedModel([DOWN, "APPROVE"]))
    assert graph.invoke(TASK, CONFIG)["critique"] == "Not judged."
    again = go_on(graph)
    assert (again["critique"], again["error"], again["stop_reason"]) == ("APPROVE", None, None)
    graph.invoke(Command(resume="reject"), CONFIG)
    result = go_on(graph)
    assert (result["stop_reason"], result["approved"], len(writer.prompts)) == (
        "rejected",
        False,
        1,
    )
