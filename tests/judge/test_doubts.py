"""The third outcome: a draft that is neither approved nor rewritten."""

import csv
import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from benchmarks.stub import prompt_of
from reflection_graph import Report, SetupError, build_chat_graph, build_graph
from reflection_graph.testing import ScriptedModel
from tests.judge.test_large_judge import itemised, support
from tests.scripts import chance, loop, small_judge

POLICY = "We give store credit. Credit lasts twelve months, and is sent by post."
SURE = "We give store credit."
POST = "It comes by mail."
YEAR = "Credit lasts a year."
DRAFT = f"{SURE} {POST} {YEAR}"
GIVEN = {"task": "Reply to the customer.", "documents": [POLICY]}
SMALL = {"model": "small", "small_model": True, "checks": ["grounded"]}
FLAGS = ["-m", "small", "--small-model", "--check", "grounded", "--document", "policy.txt"]


@pytest.fixture(autouse=True)
def unsure(stub, folder):
    (folder / "policy.txt").write_text(POLICY)
    usual = small_judge(DRAFT, SURE)

    def reply(body):
        asked = body["messages"][-1]["content"]
        for sentence, yes in ((POST, 0.15), (YEAR, 0.08)):
            if body.get("logprobs") and POLICY in asked and asked.endswith(f": {sentence}"):
                return chance(yes)
        return (
            DRAFT if "Reply with the new" not in asked and not body.get("logprobs") else usual(body)
        )

    stub.script(reply)


def test_doubts_end_the_run_and_are_listed_the_likeliest_first(call):
    result = call(build_graph(**SMALL), GIVEN)
    assert (result["draft"], result["approved"], result["iterations"]) == (DRAFT, False, 1)
    assert result["stop_reason"] == "doubted"
    assert [doubt["text"] for doubt in result["doubts"]] == [YEAR, POST]
    first = result["doubts"][0]
    assert DRAFT[slice(*first["span"])] == YEAR and "twelve months" in first["evidence"]
    assert first.keys() == {"text", "span", "reason", "evidence"} and first["reason"]


def test_thresholds_decide_between_the_three_outcomes():
    assert build_graph(**SMALL, threshold=0.02).invoke(GIVEN)["approved"]
    strict = build_graph(**SMALL, fault_threshold=0.5, max_iters=1).invoke(GIVEN)
    assert (strict["stop_reason"], strict["doubts"]) == ("max_iters", [])
    with pytest.raises(SetupError, match="is above threshold"):
        build_graph(threshold=0.3, fault_threshold=0.4)


def test_next_task_on_a_thread_inherits_no_doubt():
    graph = build_graph(**SMALL, checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    assert graph.invoke(GIVEN, thread)["doubts"]
    assert graph.invoke(GIVEN | {"initial_draft": SURE}, thread)["doubts"] == []


def test_events_report_and_chat_show_them():
    graph = build_graph(**SMALL)
    *_, verdict, stop = graph.stream(GIVEN, stream_mode="custom")
    assert verdict["doubts"] == stop["doubts"] == graph.invoke(GIVEN)["doubts"] != []
    assert "cannot tell whether the sources support" in Report(graph.invoke(GIVEN)).html()
    chat = build_chat_graph(**SMALL, documents=[POLICY])
    answer = chat.invoke({"messages": [("user", "Reply to the customer.")]})["messages"][-1]
    assert answer.response_metadata["reflection"]["doubts"] == stop["doubts"]


def test_terminal_shows_them_and_exits_with_3(shell, folder):
    done = shell("run", "Reply to the customer.", *FLAGS)
    assert (done.returncode, done.stdout.strip()) == (3, DRAFT)
    assert done.stderr.index(YEAR) < done.stderr.index(POST)
    (folder / "reply.txt").write_text(DRAFT)
    for command in ("check", "fix"):
        done = shell(command, "reply.txt", *FLAGS)
        assert done.returncode == 3 and f'Unsure: "{YEAR}"' in done.stdout + done.stderr
    assert (folder / "reply.txt").read_text() == DRAFT


def test_batch_has_them_as_lines_in_a_table_and_as_data_in_jsonl(shell, folder):
    (folder / "rows.csv").write_text("task\nReply to the customer.\n")
    for output in ("out.csv", "out.jsonl"):
        assert shell("batch", "rows.csv", "-o", output, *FLAGS).returncode == 3
    (row,) = csv.DictReader((folder / "out.csv").open(encoding="utf-8-sig"))
    assert [line.split('"')[1] for line in row["doubts"].splitlines()] == [YEAR, POST]
    assert json.loads((folder / "out.jsonl").read_text())["doubts"][0]["text"] == YEAR


def escalated(*replies):
    strong = ScriptedModel(replies)
    return build_graph(**SMALL, escalate_to=strong).invoke(GIVEN), strong


def test_strong_model_judges_the_doubted_claims_alone_and_writes_nothing():
    result, strong = escalated(
        support(("follows", "lasts twelve months"), ("stated", "sent by post"))
    )
    assert (result["draft"], result["approved"], result["doubts"]) == (DRAFT, True, [])
    (prompt,) = strong.prompts
    assert f"1. {YEAR}\n2. {POST}\n" in prompt and prompt.count(SURE) == 1
    assert result["usage"]["strong_tokens"] > 0


def test_strong_model_writes_if_it_finds_a_fault():
    finds_fault = support(("unsupported", ""), ("stated", "sent by post"))
    approves = support(("stated", "We give store credit")) | itemised(True)
    result, strong = escalated(finds_fault, SURE, approves)
    assert (result["draft"], result["approved"]) == (SURE, True)
    assert f'"{YEAR}" is not supported' in strong.prompts[1]


def test_strong_model_may_be_unsure_too():
    result, strong = escalated(support(("unsure", ""), ("stated", "sent by post")))
    assert (result["stop_reason"], len(strong.prompts)) == ("doubted", 1)
    assert [doubt["text"] for doubt in result["doubts"]] == [YEAR]


def test_person_is_shown_the_doubts_and_settles_them():
    graph = build_graph(**SMALL, review="unapproved", checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    (pause,) = graph.invoke(GIVEN, thread)["__interrupt__"]
    assert [doubt["text"] for doubt in pause.value["doubts"]] == [YEAR, POST]
    result = graph.invoke(Command(resume=True), thread)
    assert (result["approved"], result["approved_by"][-1], result["doubts"]) == (True, "human", [])


@pytest.mark.parametrize(
    ("reply", "checks", "text"),
    [
        (support(("unsure", "store credit")) | itemised(True, True), ["grounded"], SURE),
        (itemised(True, "unsure"), [], "Is kind"),
    ],
)
def test_hosted_judge_can_say_unsure(reply, checks, text):
    reply = reply | {"is_satisfactory": False}
    result, writer, _ = loop([SURE], [reply], GIVEN, checks=checks, criteria=["Is kind"])
    assert (result["stop_reason"], len(writer.prompts)) == ("doubted", 1)
    assert [doubt["text"] for doubt in result["doubts"]] == [text]


def test_fault_is_rewritten_and_the_writer_hears_nothing_of_the_doubt():
    mixed = support(("unsure", ""), ("unsupported", "")) | itemised(True)
    _, writer, _ = loop(
        [f"{POST} We give cash.", POST], [mixed, itemised(True)], GIVEN, checks=["grounded"]
    )
    assert '"We give cash." is not supported' in writer.prompts[1]
    assert writer.prompts[1].count(POST) == 1  # in the draft


def test_narrow_question_that_is_answered_no_is_not_averaged_away(stub):
    questions = "Does the answer greet?\nDoes the answer sign off?\nDoes the answer name a sum?"

    def reply(body):
        if body.get("logprobs"):
            return chance(0.3 if "name a sum" in prompt_of(body) else 0.999)
        return questions if "yes/no questions" in prompt_of(body) else "Hello there."

    stub.script(reply)
    graph = build_graph(model="small", small_model=True, criteria=["Follows the instructions"])
    result = graph.invoke({"task": "Write a bill"})
    assert result["stop_reason"] == "doubted"
    assert result["doubts"][0]["reason"] == "Does the answer name a sum? No."
