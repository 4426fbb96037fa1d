"""The middleware beside LangChain's own."""

import pytest
from langchain.agents.middleware import (
    ModelRefusalMiddleware,
    SummarizationMiddleware,
    wrap_model_call,
)
from langchain_anthropic.middleware import AnthropicPauseTurnMiddleware
from langchain_core.exceptions import ModelRefusalError
from langchain_core.messages import AIMessage

from benchmarks.stub import Say, limit_of
from reflection_graph.apps.chat.replies import NEUTRAL_REPLY
from reflection_graph.testing import ScriptedModel
from tests.apps.agents.clerk import ASK, Clerk, agent_of, calling, history_of, verdict_of
from tests.models.providers import claude, openai
from tests.scripts import verdict

ORDERS = ["before", "after"]


def setting(**settings):
    return wrap_model_call(
        lambda request, handler: handler(request.override(model_settings=settings))
    )


def test_revision_has_the_settings_of_other_middleware_but_not_those_for_tools(stub):
    stub.script("Soon.", "In 3 days.")
    sets = setting(store=False, max_completion_tokens=50, parallel_tool_calls=False)
    assert verdict_of(agent_of(openai(stub), before=[sets]).invoke(ASK))["approved"]
    revision = stub.requests[1]
    assert (revision["store"], limit_of(revision)) == (False, 50)
    assert "parallel_tool_calls" not in revision


def test_revision_keeps_cache_control(stub):
    stub.script("Soon.", "In 3 days.")
    sets = setting(cache_control={"type": "ephemeral", "ttl": "1h"})
    agent_of(claude(stub), before=[sets]).invoke(ASK)
    assert all("'ttl': '1h'" in repr(request) for request in stub.requests)
    assert len(stub.requests) == 2


def summarising(summary):
    return SummarizationMiddleware(
        ScriptedModel([summary]), trigger=("messages", 4), keep=("messages", 2)
    )


def test_request_is_still_the_task_after_a_summary_has_taken_its_place():
    critic = ScriptedModel([verdict(satisfied=True)])
    clerk = Clerk([calling(), calling(), "In 3 days."])
    state = agent_of(clerk, before=[summarising("We talked.")], critic=critic).invoke(ASK)
    assert "Where is order 7?" not in repr(history_of(state))
    assert "Where is order 7?" in critic.prompts[0].partition("<task-")[2].partition("</task-")[0]


def test_summary_is_no_source():
    said = "It arrives in 9 days."
    critic = ScriptedModel([{"claims": [{"number": 1, "quotation": said, "verdict": "stated"}]}])
    clerk = Clerk([calling(), calling(), said])
    options = {"checks": ["grounded"], "critic": critic, "max_iters": 1}
    state = agent_of(clerk, before=[summarising(said)], **options).invoke(ASK)
    assert said in state["messages"][0].text
    assert verdict_of(state)["stop_reason"] in ("max_iters", "doubted")


@pytest.mark.parametrize("order", ORDERS)
def test_paused_turn_goes_on(stub, order):
    stub.script(Say("Let me search.", finish="pause_turn"), "In 3 days.")
    agent = agent_of(claude(stub), **{order: [AnthropicPauseTurnMiddleware()]})
    state = agent.invoke(ASK)
    assert history_of(state)[1:] == [("ai", ""), ("ai", "In 3 days.")]
    assert "Let me search." in str(stub.requests[1]["messages"])
    assert (verdict_of(state)["approved"], len(stub.requests)) == (True, 2)


@pytest.mark.parametrize("order", ORDERS)
def test_refusal_raises_as_it_does_without_us(stub, order):
    stub.script(Say("", extra={"refusal": "I will not."}), "In 3 days.")
    agent = agent_of(openai(stub), fallback="Sorry.", **{order: [ModelRefusalMiddleware()]})
    with pytest.raises(ModelRefusalError):
        agent.invoke(ASK)
    assert len(stub.requests) == 1


def test_refusal_shows_none_of_the_text_before_it(stub):
    stub.script(Say("Your card is 4111, and", finish="refusal"))
    state = agent_of(claude(stub)).invoke(ASK)
    assert history_of(state)[1:] == [("ai", NEUTRAL_REPLY)]
    assert "refusal" in [block["type"] for block in state["messages"][-1].content_blocks]


def test_result_of_a_tool_on_the_providers_side_is_a_document():
    said = "It arrives in 3 days."
    blocks = [
        {"type": "server_tool_call", "id": "s", "name": "web_search", "args": {}},
        {"type": "server_tool_result", "tool_call_id": "s", "status": "success", "output": said},
        {"type": "text", "text": said},
    ]
    claims = {"claims": [{"number": 1, "quotation": said, "verdict": "stated"}]}
    clerk = Clerk([AIMessage(content_blocks=blocks), claims])
    state = agent_of(clerk, checks=["grounded"]).invoke(ASK)
    assert verdict_of(state)["approved"] and state["messages"][-1].content == blocks
    assert f"web_search() returned:\n{said}" in clerk.prompts[1]
