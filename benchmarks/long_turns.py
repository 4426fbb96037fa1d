"""CPU time of the middleware after 300 tool calls, beside 30. Linear time gives a ratio of 10 at most."""

import time

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from benchmarks.large_texts import make_sentences
from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedModel

RESULT_CHARS = 2_000


def turn_of(calls):
    messages = [HumanMessage("What does it all cost?")]
    for number in range(calls):
        arguments = {"query": f"price of item {number}", "page": number}
        call = {"name": "search", "args": arguments, "id": str(number)}
        result = " ".join(make_sentences(RESULT_CHARS + number))
        messages += [AIMessage("", tool_calls=[call]), ToolMessage(result, tool_call_id=call["id"])]
    return messages


def time_turn(calls):
    middleware = ReflectionMiddleware(checks=["include=euros"], critic=False)
    agent = create_agent(ScriptedModel(["Ten euros."]), middleware=[middleware])
    messages = turn_of(calls)
    began = time.process_time()
    answer = agent.invoke({"messages": messages})["messages"][-1]
    seconds = time.process_time() - began
    assert answer.response_metadata["reflection"]["approved"]
    return seconds


if __name__ == "__main__":
    # The best of five leaves out the imports, and the pauses of the garbage collector.
    few, many = (min(time_turn(calls) for _ in range(5)) for calls in (30, 300))
    print(f"{few:.2f} s and {many:.2f} s of CPU, a ratio of {many / few:.1f}")
