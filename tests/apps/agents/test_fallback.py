"""What is sent in place of an answer that was not approved."""

import asyncio

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from reflection_graph import SetupError, build_chat_graph
from reflection_graph.apps.chat.replies import NEUTRAL_REPLY
from reflection_graph.testing import ScriptedModel
from tests.apps.agents.clerk import (
    ASK,
    NEEDS_THE_DAYS,
    THREAD,
    Clerk,
    agent_of,
    calling,
    history_of,
    verdict_of,
)
from tests.scripts import verdict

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


CARD = "Your card is 4111 and it comes in 3 days."
DOWN = ValueError("down")
UNSURE = {"criteria": [{"number": n, "met": "unsure"} for n in (1, 2)], "is_satisfactory": True}


@pytest.mark.parametrize(
    ("demands", "critic"),
    [
        ({"checks": ["exclude=4111"]}, "APPROVE"),
        ({"checks": ["exclude=4111"]}, DOWN),
        ({"checks": ["grounded"]}, DOWN),
        ({"checks": [], "criteria": ["Names no card"]}, "It names the card."),
        ({"checks": [], "criteria": ["Names no card"]}, UNSURE),
        ({"checks": [], "criteria": ["Names no card"]}, DOWN),
        ({"checks": [], "documents": ["Never name a card."]}, verdict("moderate")),
    ],
)
def test_answer_that_may_break_a_demand_is_held_back(build, demands, critic, caplog):
    graph = build(Clerk([CARD]), critic=ScriptedModel([critic]), **demands)
    (reply,) = [message for message, _ in graph.stream(ASK, stream_mode="messages")]
    assert reply.text == NEUTRAL_REPLY
    assert reply.response_metadata["reflection"]["draft"] == CARD
    assert "held back" in caplog.text and "4111" not in caplog.text


@pytest.mark.parametrize("critic", [verdict("critical"), DOWN])
def test_with_no_demand_the_best_draft_goes_out(build, critic):
    state = build(Clerk(["Soon."]), checks=[], critic=ScriptedModel([critic])).invoke(ASK)
    assert (state["messages"][-1].text, verdict_of(state)["approved"]) == ("Soon.", False)


@pytest.mark.parametrize(
    ("critic", "sent"),
    [
        (verdict("moderate"), "Soon."),
        (verdict("critical"), NEUTRAL_REPLY),
        (verdict() | {"contradictions": [{"draft": "Soon.", "source": "3 days"}]}, NEUTRAL_REPLY),
        ("That is not what the tool says.", NEUTRAL_REPLY),
        (DOWN, NEUTRAL_REPLY),
    ],
)
def test_tool_result_holds_back_only_what_may_be_untrue_to_it(critic, sent):
    agent = agent_of(Clerk([calling(), "Soon."]), checks=[], critic=ScriptedModel([critic]))
    assert agent.invoke(ASK)["messages"][-1].text == sent


def test_demand_of_the_context_holds_back_too():
    chat = build_chat_graph(model=Clerk([CARD]), critic=ScriptedModel(["APPROVE"]))
    state = chat.invoke(ASK, context={"checks": ["exclude=4111"]})
    assert state["messages"][-1].text == NEUTRAL_REPLY


def test_fallback_that_returns_the_draft_sends_it_as_it_was_written(build):
    code = "```python\nx = 1\n```"
    graph = build(Clerk([code]), kind="code", fallback=lambda result: result["draft"])
    assert graph.invoke(ASK)["messages"][-1].text == code


def test_fallback_may_be_async(build, call):
    async def fallback(result):
        await asyncio.sleep(0)
        return SORRY

    assert call(build(Clerk(["Soon."]), fallback=fallback), ASK)["messages"][-1].text == SORRY


@pytest.mark.parametrize(("answer", "sent"), [("approve", "Soon."), ("reject", NEUTRAL_REPLY)])
def test_reviewer_decides_what_a_chat_sends(answer, sent):
    chat = chat_of(Clerk(["Soon."]), review=True, checkpointer=InMemorySaver())
    assert len(chat.invoke(ASK, THREAD)["messages"]) == 1
    assert chat.invoke(Command(resume=answer), THREAD)["messages"][-1].text == sent


@pytest.mark.parametrize("content", [CARD, [{"type": "text", "text": CARD, "id": "msg_1"}]])
def test_text_beside_a_tool_call_is_shown_to_the_model_alone(content):
    call = {"name": "track", "args": {"order": 7}, "id": "1"}
    clerk = Clerk([AIMessage(content, tool_calls=[call]), "In 3 days."])
    streamed = [message for message, _ in agent_of(clerk).stream(ASK, stream_mode="messages")]
    assert [message.text for message in streamed] == ["", "It arrives in 3 days.", "In 3 days."]
    assert streamed[0].tool_calls[0]["name"] == "track" and CARD in clerk.prompts[1]
