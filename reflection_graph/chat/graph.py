"""The chat graph: one node, which answers with the loop's best draft."""

from typing import Any

from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph

from reflection_graph.chat.turn import Turn
from reflection_graph.concurrency import in_thread
from reflection_graph.configuration import configured
from reflection_graph.errors import SetupError
from reflection_graph.settings import Context, Settings
from reflection_graph.state import Update


def build_chat_graph(**options: Any) -> CompiledStateGraph[MessagesState, Context, Any, Any]:
    """`messages` in, and one reply out. It takes the arguments of `build_graph`.

    The verdict is the reply's `response_metadata["reflection"]`.
    """
    checkpointer, store = options.pop("checkpointer", None), options.pop("store", None)
    settings = Settings.of(**configured(options))

    def turn(state: MessagesState) -> Turn:
        if state["messages"] and state["messages"][-1].type == "ai":
            raise SetupError("The last message is an answer. Add a message from the user.")
        return Turn(state["messages"], settings, store=store)

    def reply(state: MessagesState) -> Update:
        return {"messages": [turn(state).reply()]}

    async def areply(state: MessagesState) -> Update:
        return {"messages": [await (await in_thread(turn, state)).areply()]}

    builder = StateGraph(MessagesState, Context)
    builder.add_node("reply", RunnableLambda(reply, areply)).add_edge(START, "reply")
    return builder.compile(checkpointer, store=store, name="chat")
