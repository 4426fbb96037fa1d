"""What one round hands to the next, and which draft is returned."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.stub import Say
from reflection_graph import build_graph
from reflection_graph.testing import ScriptedModel
from tests.scripts import TASK, loop, verdict

LONG = " ".join(f"old{n}" for n in range(60))
OTHER = " ".join(f"new{n}" for n in range(60))


def test_worse_revision_is_not_returned():
    verdicts = [verdict("critical"), verdict("moderate", note="second"), verdict("critical")]
    result, _, _ = loop(["one", "two", "three"], verdicts)
    assert (result["draft"], result["critique"], result["iterations"]) == ("two", "- second 0", 3)


def test_repeat_is_not_judged_again_changes_approach_and_then_stalls():
    result, writer, critic = loop(["same draft"], [verdict("moderate")], max_iters=9)
    assert (result["stop_reason"], len(critic.prompts)) == ("stalled", 1)
    assert [r["action"] for r in result["rounds"]] == ["draft", "repair", "restart"]
    assert ["same draft" in prompt for prompt in writer.prompts] == [False, True, False]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "empty"),
        (" \n", "empty"),
        (Say("", extra={"refusal": "No."}), "refused"),
        (Say("Short", finish="length"), "cut off"),
        (Say("Short", finish="content_filter"), "content filter"),
    ],
)
def test_broken_reply_is_named_and_never_preferred(stub, call, reply, cause):
    stub.script("A whole but long draft", reply)
    result = call(build_graph(critic=False, checks=["max-words=2"], max_iters=2), TASK)
    assert (result["draft"], result["approved"]) == ("A whole but long draft", False)
    assert cause in result["rounds"][1]["critique"]


def test_odd_characters_pass_through():
    odd = "{a} {{b}} %s $x \\1 🙂 Привет 你好"
    result, writer, critic = loop(
        [odd, odd + "!"], [verdict("moderate", note=odd), "APPROVE"], {"task": odd}
    )
    assert (result["task"], result["draft"]) == (odd, odd + "!")
    assert (writer.prompts[1].count(odd), critic.prompts[0].count(odd)) == (3, 2)
    assert "task's language" in writer.prompts[0]


def test_second_task_on_a_thread_inherits_nothing():
    writer, critic = ScriptedModel(["first answer", "second"]), ScriptedModel(["No.", "APPROVE"])
    graph = build_graph(model=writer, critic=critic, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    first = {"task": "first", "criteria": ["first"], "checks": ["include=first"], "kind": "email"}
    graph.invoke(
        first | {"documents": ["first"], "initial_draft": "first"}, config, context={"max_calls": 9}
    )
    result = graph.invoke({"task": "second"}, config)
    assert (result["iterations"], result["usage"]["calls"], result["approved"]) == (1, 2, True)
    assert "first" not in writer.prompts[-1] + critic.prompts[-1] + str(
        graph.get_state(config).values
    )
    assert "max_calls" not in graph.get_state(config).values["settings"]


@pytest.mark.parametrize("rounds", [40, 100])
def test_long_runs_neither_meet_the_brake_nor_grow_the_prompt(rounds):
    drafts = [f"{LONG} {n:03}" for n in range(rounds)]
    result, writer, _ = loop(
        drafts, [verdict("moderate", note=f"{n:03}") for n in range(rounds)], max_iters=rounds
    )
    assert (result["iterations"], result["stop_reason"]) == (rounds, "max_iters")
    assert max(map(len, writer.prompts[4:])) <= 1.1 * len(writer.prompts[3])


def test_prompt_does_not_grow_when_a_check_keeps_failing():
    _, writer, _ = loop([f"{LONG} {n}" for n in range(10)], checks=["include=tea"], max_iters=10)
    assert len(writer.prompts[9]) <= 1.1 * len(writer.prompts[3])


@pytest.mark.parametrize(
    ("old", "verdicts", "kept"),
    [
        (LONG, [verdict("moderate")], LONG),
        (LONG, [verdict("moderate"), "APPROVE"], OTHER),
        (LONG, [verdict("critical"), verdict("moderate")], OTHER),
        ("Very short.", [verdict("moderate")], OTHER),
    ],
)
def test_rewrite_must_earn_its_place(old, verdicts, kept):
    assert loop([old, OTHER], verdicts, max_iters=2)[0]["draft"] == kept


def test_rewrite_that_does_better_on_checks_stands():
    assert (
        loop([LONG, OTHER], checks=["include=new1", "include=tea"], max_iters=2)[0]["draft"]
        == OTHER
    )
