"""The chat graph: one node, which answers with the loop's best draft."""

from typing import Any

from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph

from reflection_graph.apps.chat.replies import Fallback, build_reply, choose_reply, require_fallback
from reflection_graph.apps.chat.turn import Turn
from reflection_graph.concurrency import in_thread, run_sync
from reflection_graph.errors import SetupError
from reflection_graph.loop.node import entrance
from reflection_graph.settings import configured
from reflection_graph.settings.resolved import Context, Settings
from reflection_graph.state import Update


def build_chat_graph(
    *, fallback: Fallback | None = None, **options: Any
) -> CompiledStateGraph[MessagesState, Context, Any, Any]:
    """Build a graph that takes `messages` and adds one reply, from the arguments of `build_graph`.

    The verdict is the reply's `response_metadata["reflection"]`. `fallback`, a text or a function of
    the result, is sent in place of an answer that was not approved. Without one, a neutral reply takes
    the place of an answer that is not known to meet the checks, criteria and documents.
    """
    require_fallback(fallback)
    checkpointer = options.pop("checkpointer", None)
    store = options.pop("store", None)
    settings = Settings.of(**configured(options))

    def prepare_turn(state: MessagesState) -> Turn:
        messages = state["messages"]
        if messages and messages[-1].type == "ai":
            raise SetupError("The last message is an answer. Add a message from the user.")
        return Turn(messages, settings, store=store)

    def reply(state: MessagesState) -> Update:
        answered = prepare_turn(state).run()
        chosen = run_sync(choose_reply(answered, fallback))
        return {"messages": [build_reply(chosen, answered)]}

    async def areply(state: MessagesState) -> Update:
        turn = await in_thread(prepare_turn, state)
        answered = await turn.arun()
        chosen = await choose_reply(answered, fallback)
        return {"messages": [build_reply(chosen, answered)]}

    builder = StateGraph(MessagesState, Context)
    builder.add_node("reply", RunnableLambda(reply, areply))
    builder.add_conditional_edges(START, entrance("reply"), ["reply"])
    return builder.compile(checkpointer, store=store, name="chat")
