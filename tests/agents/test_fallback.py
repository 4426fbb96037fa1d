"""What is sent in place of an answer that was not approved."""

import pytest

from reflection_graph import SetupError, build_chat_graph
from reflection_graph.testing import ScriptedModel
from tests.agents.clerk import ASK, NEEDS_THE_DAYS, Clerk, agent_of, history_of, verdict_of

SORRY = "A colleague will write to you."


def chat_of(model, **options):
    return build_chat_graph(model=model, **NEEDS_THE_DAYS | options)


def agent_with_tools_of(model, **options):
    return agent_of(model, use_tools=True, **options)


@pytest.fixture(params=[chat_of, agent_of, agent_with_tools_of])
def build(request):
    return request.param


def test_fallback_is_sent_and_the_verdict_keeps_the_refused_answer(build, call):
    state = call(build(Clerk(["Soon."]), fallback=SORRY), ASK)
    assert history_of(state)[1:] == [("ai", SORRY)]
    assert (verdict_of(state)["approved"], verdict_of(state)["draft"]) == (False, "Soon.")


def test_approved_answer_is_sent_itself(build):
    state = build(Clerk(["In 3 days."]), fallback=SORRY).invoke(ASK)
    assert state["messages"][-1].text == "In 3 days." and "draft" not in verdict_of(state)


def test_function_gets_the_result(build):
    graph = build(Clerk(["Soon."]), fallback=lambda result: f"Unchecked: {result['draft']}")
    assert graph.invoke(ASK)["messages"][-1].text == "Unchecked: Soon."


def test_only_the_fallback_streams(build):
    parts = build(Clerk(["Soon."]), fallback=SORRY).stream(ASK, stream_mode="messages")
    assert [message.text for message, _ in parts] == [SORRY]


def test_answer_that_could_not_be_judged_is_not_sent(build):
    critic = ScriptedModel([ValueError("down")])
    state = build(Clerk(["In 3 days."]), critic=critic, fallback=SORRY).invoke(ASK)
    assert (state["messages"][-1].text, verdict_of(state)["stop_reason"]) == (SORRY, "error")


@pytest.mark.parametrize("fallback", ["", "  ", 3, [SORRY]])
def test_what_is_no_fallback_is_refused_at_once(build, fallback):
    with pytest.raises(SetupError, match="fallback must be"):
        build(Clerk(["Soon."]), fallback=fallback)


def test_function_must_return_a_text(build):
    with pytest.raises(SetupError, match="not NoneType"):
        build(Clerk(["Soon."]), fallback=lambda result: None).invoke(ASK)
