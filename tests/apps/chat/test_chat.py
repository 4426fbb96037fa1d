"""Messages in, and one reply out."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, SystemMessage
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from benchmarks.stub import Fail, prompt_of
from reflection_graph import SetupError, build_chat_graph
from reflection_graph.apps.chat.messages import build_task
from reflection_graph.testing import ScriptedModel
from tests.scripts import small_judge

THREAD = {"configurable": {"thread_id": "1"}}
ASK = {"messages": [("user", "Describe a drink")]}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def chat(*drafts, **options):
    model = ScriptedModel(drafts)
    options = {"critic": False, "checks": ["include=tea"]} | options
    return build_chat_graph(model=model, **options), model


def verdict_of(state):
    return state["messages"][-1].response_metadata["reflection"]


def test_one_reply_comes_out_with_its_verdict(call):
    state = call(chat("Rejected milk.", "Green tea.")[0], ASK)
    assert [message.text for message in state["messages"]] == ["Describe a drink", "Green tea."]
    verdict = verdict_of(state)
    assert (verdict["approved"], verdict["approved_by"], verdict["iterations"]) == (
        True,
        ["checks"],
        2,
    )
    assert state["messages"][-1].usage_metadata["input_tokens"] == verdict["usage"]["input_tokens"]
    assert "Rejected" not in repr(state)


def test_reply_that_is_not_approved_says_so_after_as_many_drafts_as_were_allowed():
    verdict = verdict_of(chat(*map(str, range(40)), max_iters=40)[0].invoke(ASK))
    assert (verdict["approved"], verdict["iterations"]) == (False, 40)
    assert '"tea" is missing' in verdict["critique"]
    limited = chat("a", "b")[0].invoke(ASK, context={"max_iters": 1})
    assert verdict_of(limited)["iterations"] == 1


@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_only_the_reply_streams_and_each_event_once(subgraphs, is_async):
    graph, _ = chat("Rejected milk.", "Green tea.", critic=ScriptedModel(["APPROVE"]))
    how = {"stream_mode": ["messages", "custom"], "subgraphs": subgraphs}

    async def collect():
        return [part async for part in graph.astream(ASK, **how)]

    parts = asyncio.run(collect()) if is_async else list(graph.stream(ASK, **how))
    assert [part[-1][0].text for part in parts if part[-2] == "messages"] == ["Green tea."]
    events = [part[-1]["event"][11:] for part in parts if part[-2] == "custom"]
    assert events == ["draft", "check", "verdict"] * 2 + ["stop"]


def test_follow_up_is_written_and_judged_with_the_conversation_in_view(stub):
    stub.script("A long text on tea.", "APPROVE", "Tea.", "APPROVE")
    with SqliteSaver.from_conn_string(":memory:") as saver:
        graph = build_chat_graph(checkpointer=saver)
        graph.invoke({"messages": [("system", "Be a pirate."), *ASK["messages"]]}, THREAD)
        state = graph.invoke({"messages": [("user", "make it shorter")]}, THREAD)
    assert [message.type for message in state["messages"]] == ["system", *["human", "ai"] * 2]
    system, *turns = stub.requests[2]["messages"]
    assert system["content"].endswith("Be a pirate.")
    assert [turn["content"][:15] for turn in turns] == [
        "Describe a drin",
        "A long text on ",
        "make it shorter",
    ]
    for words in ("Be a pirate.", "Describe a drink", "A long text on tea.", "make it shorter"):
        assert words in prompt_of(stub.requests[3])


def test_long_conversation_gives_way_to_its_last_exchange(stub):
    stub.script(Fail(400, "maximum context length is 8192 tokens"), "Tea.")
    turns = ["First", AIMessage("One"), "Second", AIMessage("Two"), "Again"]
    state = build_chat_graph(critic=False, checks=["include=tea"]).invoke({"messages": turns})
    assert verdict_of(state)["approved"]
    assert [turn["content"] for turn in stub.requests[1]["messages"][1:3]] == ["Second", "Two"]


@pytest.mark.parametrize(("price", "approved"), [(45, True), (99, False)])
def test_users_words_are_facts_and_an_earlier_answer_is_none(stub, price, approved):
    stub.script(small_judge(f"A bag costs {price} euros."))
    graph = build_chat_graph(checks=["grounded"], small_model=True, critic=False, max_iters=1)
    turns = ["A bag costs 45 euros. Tell them.", AIMessage("It costs 99 euros."), "Shorter"]
    assert verdict_of(graph.invoke({"messages": turns}))["approved"] is approved


def test_follow_up_is_researched_by_its_topic():
    def search(query):
        return ["Tea is green."] if "colour" in query else []

    graph, _ = chat("Green [1].", checks=[], sources=search, max_calls=1)
    turns = ["What colour is tea?", AIMessage("Tea is green [1]."), "Shorter"]
    assert verdict_of(graph.invoke({"messages": turns}))["sources"][0]["text"] == "Tea is green."


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "nothing to answer"),
        ([SystemMessage("Be kind.")], "nothing to answer"),
        ([HumanMessage(" ")], "nothing to answer"),
        ([HumanMessage("Hi"), AIMessage("Hello")], "last message is an answer"),
        ([HumanMessage(["What is this?", IMAGE])], "type 'image'"),
        ([HumanMessage("Hi"), ChatMessage("Hm", role="narrator")], "must be a HumanMessage"),
        ([HumanMessage("x" * 2_000_001)], "too long"),
    ],
)
def test_what_cannot_be_used_is_refused_and_does_not_block_the_thread(messages, cause):
    graph, model = chat("Tea.", checkpointer=InMemorySaver())
    with pytest.raises(SetupError, match=cause):
        graph.invoke({"messages": messages}, THREAD)
    assert model.prompts == []
    assert verdict_of(graph.invoke(ASK, THREAD))["approved"]


def test_text_blocks_are_read_and_code_gets_its_fence():
    graph, model = chat("```python\ntea = 1\n```", kind="code")
    blocks = [{"type": "text", "text": "Set tea."}, {"type": "text", "text": "To one."}]
    state = graph.invoke({"messages": [HumanMessage(blocks)]})
    assert state["messages"][-1].text == "```python\ntea = 1\n```"
    assert "Set tea.\n\nTo one." in model.prompts[0]


def test_review_holds_the_reply_back():
    graph, model = chat("Tea.", review=True, checkpointer=InMemorySaver())
    paused = graph.invoke(ASK, THREAD)
    assert (len(paused["messages"]), paused["__interrupt__"][0].value["draft"]) == (1, "Tea.")
    state = graph.invoke(Command(resume="approve"), THREAD)
    assert (verdict_of(state)["approved_by"], len(model.prompts)) == (["checks", "human"], 1)


@given(st.lists(st.sampled_from([HumanMessage, AIMessage, SystemMessage]), max_size=12))
def test_every_message_is_kept_in_order_and_on_its_own_side(roles):
    messages = [role(f"{role.__name__}{n}") for n, role in enumerate([*roles, HumanMessage])]
    task, conversation = build_task(messages)
    spoken = " ".join([*(x for pair in conversation.exchanges for x in pair), task["task"]])
    said = [word for word in spoken.split() if "Message" in word]
    assert said == [message.text for message in messages if message.type != "system"]
    assert conversation.instructions.split() == [x.text for x in messages if x.type == "system"]
    assert not any("AI" in user or "Human" in answer for user, answer in conversation.exchanges)


def test_no_draft_reaches_the_event_stream_or_comes_from_an_agent_within():
    writer = create_agent(ScriptedModel(["Rejected milk.", "Green tea."] * 2))
    graph = build_chat_graph(model=writer, critic=False, checks=["include=tea"])
    parts = graph.stream(ASK, stream_mode="messages", subgraphs=True)
    assert [message.text for _, (message, _) in parts] == ["Green tea."]

    async def events():
        return [event async for event in graph.astream_events(ASK, version="v2")]

    told = repr(asyncio.run(events()))
    assert "Green tea." in told and "Rejected" not in told


def test_tracer_still_sees_every_call():
    tracer = RunCollectorCallbackHandler()
    chat("Rejected milk.", "Green tea.")[0].invoke(ASK, {"callbacks": [tracer]})

    def names(run):
        return [run.name, *(name for child in run.child_runs for name in names(child))]

    assert names(tracer.traced_runs[0]).count("writer") == 2


@pytest.mark.parametrize(
    ("task", "reply"), [("Shorten it", "Tea."), ("Say it again", "Green tea.")]
)
def test_last_answer_again_is_refused_if_a_change_was_asked_for(stub, task, reply):
    stub.script(small_judge("Green tea.", "Tea."))
    turns = ["Describe a drink", AIMessage("Green tea."), task]
    state = build_chat_graph(small_model=True, criteria=["Kind"]).invoke({"messages": turns})
    assert (state["messages"][-1].text, verdict_of(state)["approved"]) == (reply, True)
