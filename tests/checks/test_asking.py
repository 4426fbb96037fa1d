"""A check that needs a model."""

import asyncio

import pytest

from reflection_graph import build_graph
from reflection_graph.testing import ScriptedModel
from tests.scripts import TASK


def polite(draft, ask):
    return ask(f"Is this polite? {draft}") == "yes"


async def polite_async(draft, ask):
    return await ask(f"Is this polite? {draft}") == "yes"


def streamed(graph):
    return "".join(message.text for message, _ in graph.stream(TASK, stream_mode="messages"))


@pytest.mark.parametrize("check", [polite, polite_async])
def test_question_goes_to_the_critics_model_and_is_counted(call, check):
    critic = ScriptedModel(["no", "yes", "APPROVE"])
    graph = build_graph(model=ScriptedModel(["Go.", "Please."]), critic=critic, checks=[check])
    result = call(graph, TASK)
    assert (result["draft"], result["approved"], result["usage"]["calls"]) == ("Please.", True, 5)
    assert critic.prompts[0] == "Is this polite? Go."


@pytest.mark.parametrize("check", [polite, polite_async])
def test_answer_is_not_streamed(check):
    graph = build_graph(model=ScriptedModel(["Please.", "yes"]), critic=False, checks=[check])
    assert streamed(graph) == "Please."


def test_questions_at_once_stay_within_the_budget():
    async def curious(draft, ask):
        return all(await asyncio.gather(*(ask(f"Question {n}") for n in range(9))))

    model = ScriptedModel(["Please.", "yes"])
    result = build_graph(model=model, critic=False, checks=[curious], max_calls=3).invoke(TASK)
    assert (result["stop_reason"], result["draft"], len(model.prompts)) == ("budget", "Please.", 3)


def test_checks_own_ask_is_left_alone():
    def own(draft, ask=str.upper):
        return ask(draft) == "TEA"

    result = build_graph(model=ScriptedModel(["tea"]), critic=False, checks=[own]).invoke(TASK)
    assert (result["approved"], result["usage"]["calls"]) == (True, 1)


@pytest.mark.parametrize("config", [None, {"tags": ["mine"]}])
def test_users_own_models_do_not_stream_as_drafts(config):
    own = ScriptedModel(["private"])

    async def later(draft):
        return bool(await own.ainvoke(draft, config))

    graph = build_graph(
        model=ScriptedModel(["Tea [1]."]),
        critic=False,
        checks=[lambda draft: bool(own.invoke(draft, config)), later],
        sources=lambda query: own.invoke(query, config).text,
        max_calls=1,
    )
    assert (streamed(graph), len(own.prompts)) == ("Tea [1].", 3)
