"""A scripted agent with one tool."""

from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from pydantic import Field

from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedModel

ASK = {"messages": [("user", "Where is order 7?")]}
THREAD = {"configurable": {"thread_id": "1"}}
NEEDS_THE_DAYS = {"checks": ["include=3 days"], "critic": False}


class Clerk(ScriptedModel):
    """`settings` holds the keyword arguments of each call, with the names of its `tools`."""

    settings: list[dict] = Field(default_factory=list)
    disable_streaming: bool = True  # so that each call passes through `_generate`

    def bind_tools(self, tools, **settings):
        return self.bind(tools=[tool.name for tool in tools], **settings)

    def _generate(self, messages, stop=None, run_manager=None, **settings):
        self.settings.append(settings)
        return super()._generate(messages)


def track(order: int) -> str:
    """Where an order is."""
    return "It arrives in 3 days."


def calling(name="track", **arguments):
    def reply(messages):
        call = {"name": name, "args": arguments or {"order": 7}, "id": uuid4().hex}
        return AIMessage("", tool_calls=[call])

    return reply


def agent_of(model, *, before=(), after=(), own=None, **options):
    middleware = [*before, ReflectionMiddleware(**NEEDS_THE_DAYS | options), *after]
    return create_agent(model, [track], middleware=middleware, **own or {})


def verdict_of(state):
    return state["messages"][-1].response_metadata["reflection"]


def history_of(state):
    return [(message.type, message.text) for message in state["messages"]]
