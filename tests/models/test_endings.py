"""Only a reply that is known to be whole can be approved."""

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph

from benchmarks.stub import Say
from reflection_graph import ModelError, build_graph, run
from tests.models.providers import ALL, azure, claude, ollama, openai, responses
from tests.scripts import TASK, loop

HALF = "The kettle is made of"
ONCE = {"critic": False, "checks": ["include=kettle"], "max_iters": 1}


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(run, "FIRST_WAIT", 0)


def streamed(graph):
    events = graph.stream(TASK, stream_mode=["values", "messages"])
    return [event for mode, event in events if mode == "values"][-1]


@pytest.mark.parametrize(
    "end", ["error", "abort", "model_length", "insufficient_system_resource", "new", "stoperror"]
)
def test_unknown_end_is_not_approved(stub, call, end):
    stub.script(Say(HALF, finish=end))
    result = call(build_graph(**ONCE), TASK)
    assert (result["approved"], result["draft"]) == (False, HALF)
    assert " off " in result["critique"]


@pytest.mark.parametrize(
    ("provider", "end", "cause"),
    [
        (claude, "pause_turn", "pause_turn"),
        (ollama, "unload", "unload"),
        (responses, "length", "cut off"),
        (responses, "content_filter", "content filter"),
        (responses, "new", "incomplete"),
    ],
)
def test_each_protocols_bad_end_is_named(stub, call, provider, end, cause):
    stub.script(Say(HALF, finish=end))
    result = call(build_graph(model=provider(stub), **ONCE), TASK)
    assert (result["approved"], cause in result["critique"]) == (False, True)


@pytest.mark.parametrize(
    "metadata",
    [
        {},
        {"model_name": "mine"},
        *({"finish_reason": end} for end in ("STOP", "stopstop", "eos", "eos_token", "COMPLETE")),
        {"finish_reason": "stop", "stop_reason": 128009},
        {"stop_reason": "stop_sequence"},
        {"stopReason": "end_turn", "model_provider": "bedrock_converse"},
    ],
)
def test_ordinary_end_is_approved(metadata):
    assert loop([AIMessage("A note.", response_metadata=metadata)], ["APPROVE"])[0]["approved"]


def test_reply_that_waits_for_a_tool_is_not_approved():
    calls, end = [{"name": "look", "args": {}, "id": "1"}], {"stop_reason": "tool_use"}
    waiting = AIMessage("Let me look.", tool_calls=calls, response_metadata=end)
    assert not loop([waiting], ["APPROVE"], max_iters=1)[0]["approved"]


@pytest.mark.parametrize("breaks", ["close", "error"])
@pytest.mark.parametrize("provider", ALL)
def test_broken_stream_is_asked_again(stub, provider, breaks):
    stub.script(Say(HALF, breaks=breaks), "A kettle.")
    result = streamed(build_graph(model=provider(stub, max_retries=0), **ONCE))
    assert ([r["draft"] for r in result["rounds"]], result["approved"]) == (["A kettle."], True)


@pytest.mark.parametrize("provider", [openai, claude, ollama])
def test_reply_with_no_end_is_never_a_draft(stub, provider):
    stub.script(Say(HALF, finish=None))
    with pytest.raises(ModelError, match="broke off"):
        build_graph(model=provider(stub), **ONCE).invoke(TASK)


def test_broken_off_verdict_does_not_approve(stub):
    stub.script("A note.", Say("APPROVE", finish="error"))
    assert build_graph().invoke(TASK)["stop_reason"] == "error"


def agent(chat):
    graph = StateGraph(MessagesState)
    graph.add_node("chat", lambda state: {"messages": [chat.invoke(state["messages"])]})
    return graph.add_edge(START, "chat").compile()


@pytest.mark.parametrize("provider", [openai, claude, ollama])
@pytest.mark.parametrize(
    "wrap", [agent, lambda chat: chat | StrOutputParser(), lambda chat: chat.with_retry()]
)
def test_wrapper_does_not_hide_a_broken_stream(stub, provider, wrap):
    graph = build_graph(model=wrap(provider(stub)), **ONCE)
    stub.script(Say(HALF, breaks="close"), "A kettle.")
    assert [streamed(graph)["approved"] for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    "model",
    [
        FakeListChatModel(responses=["A kettle."]),
        FakeListChatModel(responses=["A kettle."]) | StrOutputParser(),
        RunnableLambda(lambda messages: "A kettle."),
    ],
)
def test_model_with_no_metadata_is_whole(call, model):
    assert call(build_graph(model=model, **ONCE), TASK)["approved"]


def test_azures_output_filter_is_named_and_not_retried(stub):
    stub.script(Say(HALF, finish="content_filter"))
    with pytest.raises(ModelError, match="content filter") as caught:
        build_graph(model=azure(stub)).invoke(TASK)
    assert (caught.value.cause, len(stub.requests)) == ("filter", 1)
