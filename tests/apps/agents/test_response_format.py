"""An agent whose answer is a value."""

import pytest
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from reflection_graph import ReflectionError
from tests.apps.agents.clerk import ASK, Clerk, agent_of, calling, verdict_of


class Status(BaseModel):
    wait: str


@pytest.fixture(params=[ToolStrategy, ProviderStrategy])
def answering(request):
    """Builds an agent whose model gives these values, and that model."""

    def build(*waits, **options):
        as_tool = request.param is ToolStrategy
        clerk = Clerk([calling("Status", wait=x) if as_tool else {"wait": x} for x in waits])
        return agent_of(clerk, own={"response_format": request.param(Status)}, **options), clerk

    return build


def test_refused_value_goes_back_and_is_in_no_message(answering, call):
    agent, clerk = answering("Soon", "3 days")
    state = call(agent, ASK)
    assert state["structured_response"] == Status(wait="3 days")
    assert (verdict_of(state)["approved"], verdict_of(state)["iterations"]) == (True, 2)
    assert "Soon" in clerk.prompts[1] and "Soon" not in repr(state)


@pytest.mark.parametrize("use_tools", [False, True])
def test_second_answer_has_tools_only_if_asked(answering, use_tools):
    agent, clerk = answering("Soon", "3 days", use_tools=use_tools)
    agent.invoke(ASK)
    assert ("track" in clerk.settings[1]["tools"]) == use_tools


def test_value_that_is_never_approved_raises(answering, call):
    with pytest.raises(ReflectionError, match="fallback") as raised:
        call(answering("Soon", max_iters=2)[0], ASK)
    assert "Soon" in raised.value.result["draft"] and "Soon" not in str(raised.value)


def test_no_mechanical_fix_approves_a_text_that_is_not_the_value(answering):
    as_it_is = {"fallback": lambda result: result["draft"]}
    state = answering("Soon", checks=["case=lower"], max_iters=1, **as_it_is)[0].invoke(ASK)
    assert (state["structured_response"].wait, verdict_of(state)["approved"]) == ("Soon", False)


def test_text_beside_the_value_is_not_shown():
    call = {"name": "Status", "args": {"wait": "3 days"}, "id": "1"}
    clerk = Clerk([AIMessage("Your card is 4111.", tool_calls=[call])])
    state = agent_of(clerk, own={"response_format": ToolStrategy(Status)}).invoke(ASK)
    assert state["structured_response"] == Status(wait="3 days")
    assert not any("4111" in message.text for message in state["messages"])


def test_fallback_takes_the_values_place(answering):
    agent, _ = answering("Soon", fallback=lambda result: Status(wait="unknown"))
    state = agent.invoke(ASK)
    assert state["structured_response"] == Status(wait="unknown")
    assert "Soon" in verdict_of(state)["draft"] and "Soon" not in state["messages"][-1].text
