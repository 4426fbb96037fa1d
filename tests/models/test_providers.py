import time

import pytest
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

from benchmarks.stub import Fail, Say, Stall, is_critic, prompt_of
from reflection_graph import BudgetError, ModelError, SetupError, build_graph
from tests.scripts import TASK, loop, verdict

SOON = {"retry-after-ms": "1"}
OVERFLOWS = [
    Fail(400, "Your input is too long", "context_length_exceeded"),  # OpenAI
    Fail(
        400, "request (9000 tokens) exceeds the available context size (8192 tokens)"
    ),  # llama.cpp
    Fail(
        400, "This model's maximum context length is 16384 tokens. However, you requested"
    ),  # vLLM
]


def usual(body):
    return "APPROVE" if is_critic(body) else "A note."


def refusing(condition, message, status=400):
    return lambda body: Fail(status, message) if condition(body) else usual(body)


@pytest.mark.parametrize("status", [400, 422])
def test_refused_schema_falls_back_and_is_remembered(stub, call, status):
    stub.script(refusing(lambda body: "response_format" in body, "bad request", status))
    graph = build_graph()
    assert [call(graph, TASK)["usage"]["calls"] for _ in range(2)] == [3, 2]


@pytest.mark.parametrize(
    "name", ["temperature", "max_tokens", "max_completion_tokens", "stream_options"]
)
def test_refused_parameter_is_dropped_and_the_output_limit_holds(stub, call, name):
    stub.script(refusing(lambda body: name in body, f"Unsupported parameter: '{name}'"))
    assert call(build_graph(temperature=0.5, max_output_tokens=50), TASK)["approved"]
    assert all(50 in (r.get("max_tokens"), r.get("max_completion_tokens")) for r in stub.requests)


@pytest.mark.parametrize("form", ["<think>APPROVE</think>\n{}", "APPROVE\n</think>{}"])
def test_reasoning_reaches_neither_draft_nor_verdict(stub, call, form):
    stub.script(form.format("A note."), form.format("Too short."))
    result = call(build_graph(max_iters=1), TASK)
    assert (result["draft"], result["critique"]) == ("A note.", "- Too short.")


def test_content_as_blocks(stub):
    stub.script(
        Say([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "A note."}]),
        "APPROVE",
    )
    assert build_graph().invoke(TASK)["draft"] == "A note."


def test_verdict_in_reasoning_content_is_named(stub, call):
    stub.script("A note.", Say("", extra={"reasoning_content": '{"is_satisfactory": true}'}))
    assert "reasoning_content" in call(build_graph(), TASK)["error"]


def test_content_filter_is_named_and_teaches_no_fallback(stub, call):
    graph = build_graph()
    stub.script("A note.", Fail(400, "The response was filtered", "content_filter"), usual)
    assert "content filter" in call(graph, TASK)["error"]
    assert call(graph, TASK)["approved"]
    assert "response_format" in stub.requests[-1]


def test_anthropics_max_tokens_is_a_cut_off():
    cut = AIMessage("Half", response_metadata={"stop_reason": "max_tokens"})
    assert "cut off" in loop([cut], ["APPROVE"], max_iters=1)[0]["critique"]


def test_other_provider_retries_a_529_once_for_each_call(stub, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", stub.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret-key-12345")
    stub.script(Fail(529, "Overloaded", headers=SOON))
    with pytest.raises(ModelError, match="529"):
        build_graph(model="anthropic:claude-haiku-4-5").invoke(TASK)
    assert len(stub.requests) == 4


def test_unknown_provider_says_how_to_name_a_tagged_model():
    with pytest.raises(SetupError, match="openai:llama3:8b"):
        build_graph(model="llama3:8b").invoke(TASK)


def test_server_that_demands_alternating_turns(stub, call):
    drafts = iter(["word", "word word word"])

    def strict(body):
        roles = [message["role"] for message in body["messages"]]
        if roles != ["user", "assistant", "user"][: len(roles)]:
            return Fail(400, "Conversation roles must alternate user/assistant/user/assistant/...")
        return "APPROVE" if is_critic(body) else next(drafts)

    stub.script(strict)
    assert call(build_graph(checks=["words=3"]), TASK)["approved"]


@pytest.mark.parametrize(
    "fault",
    [
        Fail(429, headers=SOON),
        Fail(500, headers=SOON),
        Fail(529, headers=SOON),
        Stall("drop"),
        Stall("html"),
    ],
)
def test_passing_fault_is_retried(stub, call, fault):
    stub.script(fault, usual)
    result = call(build_graph(), TASK)
    assert (result["approved"], result["usage"]["calls"]) == (True, 3)


def test_retry_after_is_honoured(stub):
    times = []
    stub.script(
        lambda body: times.append(time.monotonic()) or Fail(429, headers={"Retry-After": "1"}),
        lambda body: times.append(time.monotonic()) or "x",
        usual,
    )
    build_graph().invoke(TASK)
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize("breaks", ["error", "close"])
def test_half_streamed_draft_is_discarded(stub, breaks):
    stub.script(Say("Half a draft", breaks=breaks), usual)
    *_, (_, result) = build_graph().stream(TASK, stream_mode=["messages", "values"])
    assert [round_["draft"] for round_ in result["rounds"]] == ["A note."]


@pytest.mark.parametrize("own_client", [False, True])
def test_lasting_failure_keeps_the_draft_after_one_layer_of_retries(stub, call, own_client):
    stub.script("A note.", "No.", Fail(500, headers=SOON))
    result = call(build_graph(model=ChatOpenAI(model="m") if own_client else "m"), TASK)
    assert (result["draft"], result["critique"], result["stop_reason"]) == (
        "A note.",
        "- No.",
        "error",
    )
    assert len(stub.requests) == result["usage"]["calls"] == 6


@pytest.mark.parametrize(
    ("status", "code", "fix"),
    [
        (401, None, "OPENAI_API_KEY"),
        (403, None, "another key"),
        (404, None, "its name"),
        (429, "insufficient_quota", "billing"),
        (400, None, "[key]"),
    ],
)
def test_hopeless_failure_is_not_retried_and_hides_the_key(stub, call, status, code, fix):
    stub.script(Fail(status, "Bad: secret-key-12345", code))
    with pytest.raises(ModelError) as caught:
        call(build_graph(), TASK)
    assert fix in str(caught.value)
    assert "secret-key" not in str(caught.value)
    assert len(stub.requests) == 1


@pytest.mark.parametrize("overflow", OVERFLOWS)
def test_overflow_shrinks_feedback_but_never_task_or_draft(stub, call, overflow):
    stub.script("The first draft.", verdict("moderate", note="long " * 500), overflow)
    result = call(build_graph(), TASK)
    full, tight = map(prompt_of, stub.requests[2:])
    assert len(tight) < len(full) - 2000
    assert all(part in tight for part in ("The first draft.", TASK["task"]))
    assert "context window" in result["error"]


@pytest.mark.parametrize("how", ["hang", "drip"])
def test_deadline_cuts_a_call_in_flight(stub, call, how):
    graph = build_graph(timeout=1.5)
    stub.script(usual)
    call(build_graph(), TASK)  # the first client of a process is slow to build
    stub.script("A note.", Stall(how))
    result = call(graph, TASK)
    assert (result["draft"], result["stop_reason"]) == ("A note.", "budget")


def test_deadline_cuts_a_check_in_flight():
    result, _, _ = loop(["A note."], checks=[lambda draft: time.sleep(60)], timeout=0.5)
    assert (result["draft"], result["stop_reason"], result["approved"]) == (
        "A note.",
        "budget",
        False,
    )


@pytest.mark.parametrize("most", [1, 2, 3, 4, 5])
def test_calls_hold_exactly_with_retries_and_reasks(stub, most):
    stub.script("one", Fail(500, headers=SOON), "{}", "No.", "two", "No.")
    result = build_graph(max_calls=most).invoke(TASK)
    assert (len(stub.requests), result["usage"]["calls"], result["stop_reason"]) == (
        most,
        most,
        "budget",
    )


@pytest.mark.parametrize("reported", [True, False])
@pytest.mark.parametrize("most", [400, 1500, 3000])
def test_tokens_and_dollars_hold(stub, reported, most):
    stub.script(
        lambda body: Say(
            "No." if is_critic(body) else f"{len(stub.requests)} " + "word " * 300, usage=reported
        )
    )
    for budget in ({"max_total_tokens": most}, {"max_cost": most / 1e6, "price": (1, 1)}):
        result = build_graph(max_iters=30, **budget).invoke(TASK)
        assert result["usage"]["input_tokens"] + result["usage"]["output_tokens"] <= most
        assert (result["stop_reason"], result["usage"]["estimated"]) == ("budget", not reported)


def test_budget_that_cannot_hold_is_refused_before_any_call(stub):
    with pytest.raises(SetupError, match=r"price of homemade is unknown"):
        build_graph(model="homemade", max_cost=1).invoke(TASK)
    with pytest.raises(BudgetError, match="max_total_tokens"):
        build_graph(max_total_tokens=20).invoke(TASK)
    assert stub.requests == []
