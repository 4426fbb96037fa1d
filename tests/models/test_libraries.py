"""What LangChain's errors mean, what a model costs, and what an agent spends."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core import exceptions
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda
from langchain_ollama import ChatOllama

from benchmarks.stub import Fail, Say, Stub
from reflection_graph import ModelError, build_graph
from reflection_graph.models.base import Request
from reflection_graph.models.clients import Clients, find_cost_by_name, load_model
from reflection_graph.models.prices import find_cost_function
from reflection_graph.testing import ScriptedModel
from tests.models.providers import ollama, openai, usual
from tests.scripts import TASK

COUNTS = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}
TOOL_CALL = {"id": "c", "index": 0, "type": "function"}
TOOL_CALL |= {"function": {"name": "look_up", "arguments": "{}"}}
STEP = Say("", finish="tool_calls", usage=COUNTS, extra={"tool_calls": [TOOL_CALL]})
CHECKS_ONLY = {"critic": False, "checks": ["include=note"]}
OWN_SERVER = "http://127.0.0.1:8000/v1"


def look_up() -> str:
    """Look something up."""
    return "Nothing."


@pytest.mark.parametrize("as_chain", [False, True])
@pytest.mark.parametrize(
    ("error_class", "cause"),
    [
        (exceptions.ContextOverflowError, "overflow"),
        (exceptions.ModelAuthenticationError, "auth"),
        (exceptions.ModelPermissionDeniedError, "auth"),
        (exceptions.ModelNotFoundError, "not_found"),
        (exceptions.ModelRefusalError, "filter"),
        (exceptions.ModelInvalidRequestError, "rejected"),
    ],
)
def test_langchains_error_is_known_by_its_class(error_class, cause, as_chain):
    def fail(messages):
        raise error_class("Das geht nicht.")

    class Failing(ScriptedModel):
        def _next(self, messages):
            fail(messages)

    model = RunnableLambda(fail) if as_chain else Failing(["unused"])
    with pytest.raises(ModelError) as caught:
        build_graph(model=model).invoke(TASK)
    assert caught.value.cause == cause


@pytest.mark.parametrize("provider", [openai, ollama])
def test_token_that_is_listed_twice_has_both_probabilities(stub, provider):
    stub.script(Say("No", odds=[("No", 0.8), ("Yes", 0.19), ("No", 0.0005)]))
    question = Request([("user", "Is it?")], max_tokens=1, odds=True)
    reply = asyncio.run(load_model(provider(stub)).ask(question))
    assert reply.odds == pytest.approx({"No": 0.8005, "Yes": 0.19})


@pytest.mark.parametrize(
    ("name", "server_url", "has_price"),
    [
        ("bedrock_converse:us.anthropic.claude-sonnet-4-5-20250929-v1:0", "", True),
        ("amazon.nova-pro-v1:0", "", True),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0", "", True),
        ("ft:gpt-4o-mini-2024-07-18:shop::abc", "", True),
        ("openai:ft:gpt-4o-mini-2024-07-18:shop::abc", "", True),
        ("deepseek-r1", OWN_SERVER, False),
        ("openai:deepseek-r1:8b", OWN_SERVER, False),
        ("mistral-small-latest", OWN_SERVER, False),
        ("gpt-oss-120b", OWN_SERVER, False),
        ("gpt-4o", OWN_SERVER, True),
        ("deepseek-reasoner", "https://api.deepseek.com/v1", True),
        ("deepseek:deepseek-reasoner", "https://api.deepseek.com/v1", True),
        ("llama-3.3-70b-versatile", "https://api.groq.com/openai/v1", True),
    ],
)
def test_price_depends_on_the_name_and_the_server(name, server_url, has_price):
    cost = find_cost_function(name, False, None, server_url)
    assert bool(cost and cost(1000, 1000)) == has_price


def test_open_model_on_the_users_own_server_has_no_price(stub):
    stub.script(usual)
    for model in ("deepseek-r1", ChatOllama(model="deepseek-r1", base_url=stub.host)):
        assert build_graph(model=model).invoke(TASK)["usage"]["cost_usd"] is None
    assert find_cost_by_name("deepseek-r1", None) is None


@pytest.mark.parametrize(("role", "answer"), [("model", "A note."), ("critic", "APPROVE")])
def test_all_of_an_agents_calls_count(stub, call, role, answer):
    stub.script(*[STEP] * 4, Say(answer, usage=COUNTS))
    agent = create_agent(openai(stub, stream_usage=True), [look_up])
    if role == "model":
        result = call(build_graph(model=agent, **CHECKS_ONLY), TASK)
    else:
        result = call(build_graph(critic=agent), TASK | {"initial_draft": "A note."})
    usage = result["usage"]
    assert (usage["calls"], usage["input_tokens"], usage["output_tokens"]) == (1, 5000, 50)


def test_agents_steps_use_up_the_budget(stub):
    stub.script(*[STEP] * 4, Say("Wrong.", usage=COUNTS))
    agent = create_agent(openai(stub), [look_up])
    result = build_graph(model=agent, max_total_tokens=4000, **CHECKS_ONLY).invoke(TASK)
    assert (result["stop_reason"], len(stub.requests)) == ("budget", 5)


def test_agent_that_fails_has_still_spent_its_tokens(stub):
    stub.script(STEP, STEP, Fail(400))
    critic = create_agent(openai(stub), [look_up])
    result = build_graph(critic=critic).invoke(TASK | {"initial_draft": "A note."})
    assert (result["stop_reason"], result["usage"]["input_tokens"]) == ("error", 2000)


def test_chain_that_ends_in_a_parser_has_its_models_counts(stub):
    stub.script(Say("A note.", usage=COUNTS))
    usage = build_graph(model=openai(stub) | StrOutputParser(), **CHECKS_ONLY).invoke(TASK)["usage"]
    assert (usage["input_tokens"], usage["estimated"]) == (1000, False)


@pytest.mark.parametrize(
    ("variable", "spec"), [("OPENAI_API_BASE", "m"), ("OLLAMA_HOST", "ollama:m")]
)
def test_changed_address_is_followed(monkeypatch, variable, spec):
    clients = Clients()

    async def ask():
        loaded = await clients.load(spec, None)
        return await loaded.model.ask(Request([("user", "Who?")]))

    for name in ("first", "second"):
        with Stub(name) as server:
            monkeypatch.setenv(variable, server.host)
            assert asyncio.run(ask()).text == name
