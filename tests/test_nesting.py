"""The loop inside a LangGraph app, and LangGraph inside the loop."""

import asyncio
from dataclasses import dataclass
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from reflection_graph import SetupError, build_graph
from reflection_graph.testing import ScriptedModel
from tests.scripts import TASK, loop


class Order(TypedDict):
    task: str
    iterations: int


@dataclass
class Customer:
    model: str = "T-800"


class Account(BaseModel):
    model: int = 7


def never_done(**options):
    model = ScriptedModel(list("abcdef"))
    return build_graph(model=model, critic=False, checks=["include=tea"], **options)


@pytest.mark.parametrize("as_tool", [False, True])
@pytest.mark.parametrize(
    ("context", "drafts"),
    [
        (Customer(), 3),
        (Account(), 3),
        ({"model": "the parent's own", "timeout": "soon", "checks": [1]}, 3),
        ({"model": "the parent's own", "max_iters": 2}, 2),
    ],
)
def test_parents_own_context_does_no_harm(context, drafts, as_tool):
    inner = never_done()
    node = (lambda state: {"iterations": inner.invoke(state)["iterations"]}) if as_tool else inner
    parent = StateGraph(Order, type(context)).add_node("write", node).add_edge(START, "write")
    assert parent.compile().invoke(TASK, context=context)["iterations"] == drafts


def test_context_adds_text_checks_and_criteria():
    writer, critic = ScriptedModel(["milk", "tea and milk"]), ScriptedModel(["APPROVE"])
    graph = build_graph(model=writer, critic=critic)
    context = {"checks": ["include=tea"], "criteria": ["Warm"]}
    result = graph.invoke(TASK | {"checks": ["include=milk"]}, context=context)
    assert [check["name"] for check in result["rounds"][1]["checks"]] == [
        "include=tea",
        "include=milk",
    ]
    assert "Warm" in critic.prompts[0]
    with pytest.raises(SetupError, match="cannot come from input"):
        graph.invoke(TASK, context={"checks": ["command=true"]})


def test_async_check_may_invoke_a_graph(call):
    async def innermost(draft):
        return loop(["x"], ["APPROVE"])[0]["approved"]

    async def second_opinion(draft):
        await asyncio.sleep(0)
        return loop(["x"], checks=[innermost])[0]["approved"]

    graph = build_graph(model=ScriptedModel(["tea"]), critic=False, checks=[second_opinion])
    assert call(graph, TASK)["approved"]


def test_two_loops_run_side_by_side_and_keep_their_results_apart(call):
    class Post(TypedDict):
        topic: str
        title: dict
        body: dict

    titles = build_graph(model=ScriptedModel(["Too long", "Tea"]), critic=False, checks=["words=1"])
    bodies = never_done()
    parent = StateGraph(Post).add_edge(START, "title").add_edge(START, "body")
    parent.add_node("title", lambda post: {"title": titles.invoke({"task": post["topic"]})})
    parent.add_node("body", lambda post: {"body": bodies.invoke({"task": post["topic"]})})
    graph = parent.compile(InMemorySaver()).with_config(configurable={"thread_id": "1"})
    post = call(graph, {"topic": "Tea"})
    assert (post["title"]["draft"], post["title"]["approved"]) == ("Tea", True)
    assert (post["body"]["draft"], post["body"]["approved"]) == ("c", False)
