"""A refused answer goes back to the agent, which has its tools."""

import pytest
from deepagents import create_deep_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedModel
from tests.apps.agents.clerk import (
    ASK,
    NEEDS_THE_DAYS,
    THREAD,
    Clerk,
    agent_of,
    calling,
    history_of,
    track,
    verdict_of,
)
from tests.scripts import verdict

LOOKS_IT_UP = ["Soon.", calling(), "In 3 days."]
HISTORY = [
    ("human", "Where is order 7?"),
    ("ai", ""),
    ("tool", "It arrives in 3 days."),
    ("ai", "In 3 days."),
]
APPROVAL = Command(resume={"decisions": [{"type": "approve"}]})


def test_agent_calls_a_tool_after_a_refusal_and_only_that_stays_in_the_history(call):
    clerk = Clerk(LOOKS_IT_UP)
    state = call(agent_of(clerk, use_tools=True), ASK)
    assert history_of(state) == HISTORY
    assert (verdict_of(state)["approved"], verdict_of(state)["iterations"]) == (True, 2)
    assert [settings["tools"] for settings in clerk.settings] == [["track"]] * 3
    last = clerk.prompts[-1]
    assert last.index("Soon.") < last.index("<review-") < last.index("It arrives in 3 days.")


def test_a_scripted_model_can_be_an_agents(call):
    assert history_of(call(agent_of(ScriptedModel(LOOKS_IT_UP), use_tools=True), ASK)) == HISTORY


def test_by_default_a_revision_has_no_tools():
    clerk = Clerk(["Soon.", "In 3 days."])
    assert verdict_of(agent_of(clerk).invoke(ASK))["approved"]
    assert "tools" not in clerk.settings[1]


@pytest.mark.parametrize("max_iters", [1, 2, 4])
def test_max_iters_bounds_the_answers_across_tool_calls(max_iters):
    clerk = Clerk([calling(), "Soon.", calling(), "Later.", "Never.", calling(), "No.", "3 days"])
    state = agent_of(clerk, use_tools=True, max_iters=max_iters).invoke(ASK)
    answers = [text for kind, text in history_of(state) if kind == "ai" and text]
    told = verdict_of(state)
    assert (len(answers), told["draft"]) == (1, ["Soon.", "Later.", "Never.", "No."][max_iters - 1])
    assert (told["approved"], told["stop_reason"]) == (False, "max_iters")
    assert told["iterations"] == max_iters


def test_a_person_approves_the_tool_and_another_process_goes_on():
    saver = InMemorySaver()

    def agent(clerk):
        asks = HumanInTheLoopMiddleware({"track": True})
        return agent_of(clerk, before=[asks], own={"checkpointer": saver}, use_tools=True)

    paused = agent(Clerk(LOOKS_IT_UP[:2])).invoke(ASK, THREAD)
    assert paused["__interrupt__"] and "Soon" not in repr(paused)
    clerk = Clerk(LOOKS_IT_UP[2:])
    state = agent(clerk).invoke(APPROVAL, THREAD)
    assert (history_of(state), verdict_of(state)["iterations"]) == (HISTORY, 2)
    assert "Soon." in clerk.prompts[0]


def test_refusals_of_one_turn_are_not_in_the_next_even_if_it_was_left_unfinished():
    asks = HumanInTheLoopMiddleware({"track": True})
    clerk = Clerk([*LOOKS_IT_UP, "Later.", calling(), "Yes, 3 days."])
    agent = agent_of(clerk, before=[asks], own={"checkpointer": InMemorySaver()}, use_tools=True)
    agent.invoke(ASK, THREAD)
    agent.invoke(APPROVAL, THREAD)
    agent.invoke({"messages": ["And order 8?"]}, THREAD)
    assert "Soon." not in clerk.prompts[-1]
    state = agent.invoke({"messages": ["Never mind. Are you sure?"]}, THREAD)
    assert "Later." not in clerk.prompts[-1]
    assert verdict_of(state)["iterations"] == 1


def test_refused_answer_does_not_stream_and_the_events_are_of_one_run():
    agent = agent_of(Clerk(LOOKS_IT_UP), use_tools=True)
    parts = list(agent.stream(ASK, stream_mode=["messages", "custom"]))
    streamed = [part[0].text for mode, part in parts if mode == "messages"]
    assert streamed == ["", "It arrives in 3 days.", "In 3 days."]
    events = [part for mode, part in parts if mode == "custom"]
    verdicts = [(x["round"], x["approved"]) for x in events if x["event"] == "reflection_verdict"]
    assert verdicts == [(1, False), (2, True)]
    assert [x["approved"] for x in events if x["event"] == "reflection_stop"] == [True]
    assert len({event["task_id"] for event in events}) == 1


def test_budget_is_for_the_whole_turn():
    critic = ScriptedModel([verdict("major")])
    clerk = Clerk(["Soon.", calling(), "Later.", "Never."])
    options = {"checks": [], "critic": critic, "max_calls": 2, "max_iters": 9}
    told = verdict_of(agent_of(clerk, use_tools=True, **options).invoke(ASK))
    assert (told["stop_reason"], told["usage"]["calls"], len(critic.prompts)) == ("budget", 2, 2)


def test_tokens_of_a_refused_answer_are_counted():
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    answers = [AIMessage(text, usage_metadata=usage) for text in ("Soon.", "In 3 days.")]
    state = agent_of(Clerk(answers), use_tools=True).invoke(ASK)
    assert state["messages"][-1].usage_metadata["total_tokens"] == 24


def test_stronger_model_writes_only_after_the_agents_last_answer():
    strong = ScriptedModel(["It takes 3 days."])
    clerk = Clerk(["Soon.", "Later."])
    state = agent_of(clerk, use_tools=True, max_iters=2, escalate_to=strong).invoke(ASK)
    assert (state["messages"][-1].text, verdict_of(state)["approved"]) == ("It takes 3 days.", True)
    assert (len(clerk.prompts), len(strong.prompts)) == (2, 1)


def test_deep_agent_goes_back_to_its_tools(call):
    middleware = [ReflectionMiddleware(use_tools=True, **NEEDS_THE_DAYS)]
    clerk = Clerk(LOOKS_IT_UP)
    state = call(create_deep_agent(clerk, [track], middleware=middleware), ASK)
    assert (history_of(state), verdict_of(state)["approved"]) == (HISTORY, True)
    assert {"track", "read_file"} <= set(clerk.settings[1]["tools"])
