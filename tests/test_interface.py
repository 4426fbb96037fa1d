"""What a user interface reads: `parsed`, the events, and the names of model calls."""

import asyncio
from datetime import date
from typing import Annotated

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from reflection_graph import SetupError, build_graph
from reflection_graph.testing import ScriptedModel
from tests.scripts import TASK, loop, verdict

THREAD = {"configurable": {"thread_id": "1"}}


class Invoice(BaseModel):
    total: int
    due: date = Field(alias="dueDate")
    paid: bool = False


@pytest.mark.parametrize(
    ("draft", "checks", "parsed"),
    [
        ('```json\n{"a": [1, null]}\n```', ["json"], {"a": [1, None]}),
        ("false", ["json"], False),
        (
            '{"total": "3", "dueDate": "2026-01-02"}',
            ["json", Invoice],
            {"total": 3, "dueDate": "2026-01-02", "paid": False},
        ),
        ('["ff"]', [list[Annotated[str, AfterValidator(bytes.fromhex)]]], ["ff"]),
        ('["hush"]', [list[SecretStr]], ["hush"]),
        ("[1, 2]", [list[int]], [1, 2]),
        ('{"total": 3}', [Invoice], None),
        ('{"a": 1}', ["json", "include=b"], None),
        ('{"a": 1}', ["include=a"], None),
    ],
)
def test_parsed_is_the_validated_value_of_an_approved_draft(draft, checks, parsed):
    assert loop([draft], checks=checks)[0]["parsed"] == parsed


@pytest.mark.parametrize("draft", ["[1e999]", f"[{10**30}]", '["\\ud800"]'])
def test_value_that_cannot_be_stored_does_not_cost_the_draft(draft):
    model = ScriptedModel([draft])
    graph = build_graph(model=model, critic=False, checks=["json"], checkpointer=InMemorySaver())
    result = graph.invoke(TASK, THREAD)
    assert (result["approved"], result["draft"], result["parsed"]) == (True, draft, None)


def test_parsed_and_the_stop_wait_for_the_reviewer_and_end_with_their_task():
    model = ScriptedModel(["[1]", "Tea."])
    graph = build_graph(model=model, critic=False, review=True, checkpointer=InMemorySaver())
    events = list(graph.stream(TASK | {"checks": ["json"]}, THREAD, stream_mode="custom"))
    assert events[-1]["event"] == "reflection_verdict"
    assert graph.get_state(THREAD).values["parsed"] is None
    (stop,) = graph.stream(Command(resume="approve"), THREAD, stream_mode="custom")
    assert (stop["stop_reason"], graph.get_state(THREAD).values["parsed"]) == ("approved", [1])
    assert graph.invoke(TASK | {"checks": ["include=tea"]}, THREAD)["parsed"] is None


@pytest.mark.parametrize("is_async", [False, True])
def test_events_tell_the_run_in_order(is_async):
    model, critic = ScriptedModel(["Milk.", "Tea."]), ScriptedModel(["APPROVE"])
    graph = build_graph(model=model, critic=critic, checks=["include=tea"])

    async def collect():
        return [event async for event in graph.astream(TASK, stream_mode="custom")]

    events = asyncio.run(collect()) if is_async else list(graph.stream(TASK, stream_mode="custom"))
    assert len({event.pop("task_id") for event in events}) == 1
    assert [event.pop("draft") for event in events if "approved" in event] == [
        "Milk.",
        "Tea.",
        "Tea.",
    ]
    missing, check = (
        '"tea" is missing; add it.',
        {"event": "reflection_check", "name": "include=tea"},
    )
    assert events == [
        {"event": "reflection_draft", "round": 1, "action": "draft", "model": "ScriptedModel"},
        {**check, "round": 1, "passed": False, "feedback": missing},
        {"event": "reflection_verdict", "round": 1, "approved": False, "critique": f"- {missing}"},
        {"event": "reflection_draft", "round": 2, "action": "repair", "model": "ScriptedModel"},
        {**check, "round": 2, "passed": True, "feedback": ""},
        {"event": "reflection_verdict", "round": 2, "approved": True, "critique": "APPROVE"},
        {"event": "reflection_stop", "stop_reason": "approved", "approved": True},
    ]


def test_check_that_is_fixed_is_told_once_and_a_halt_is_a_stop():
    model = ScriptedModel(["TEA"])
    checks = ["case=lower", "include=milk"]
    graph = build_graph(model=model, critic=False, checks=checks, max_calls=1)
    events = list(graph.stream(TASK, stream_mode="custom"))
    told = [(x["name"], x["passed"]) for x in events if x["event"] == "reflection_check"]
    assert told == [("case=lower", True), ("include=milk", False)]
    assert [x["stop_reason"] for x in events if x["event"] == "reflection_stop"] == ["budget"]


def test_model_calls_are_named_by_role(stub):
    names = []

    class Tracer(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, *, name=None, **details):
            names.append(name)

    def polite(draft, ask):
        return bool(ask("Is it polite?"))

    stub.script({"enough": True}, "Tea [1].", "Yes", verdict(satisfied=True))
    graph = build_graph(checks=[polite], sources=lambda query: ["Tea."])
    assert graph.invoke(TASK, {"callbacks": [Tracer()]})["approved"]
    assert names == ["researcher", "writer", "check", "critic"]


def test_graphs_own_documents_come_before_those_of_the_task():
    given = {"documents": ["Order 7 is late."]}
    _, writer, critic = loop(["Sorry."], ["APPROVE"], given, documents=["Always apologise."])
    for prompt in (writer.prompts[0], critic.prompts[0]):
        assert 0 < prompt.index("Always apologise.") < prompt.index("Order 7 is late.")
    with pytest.raises(SetupError, match="list of strings"):
        build_graph(documents="policy.txt")
