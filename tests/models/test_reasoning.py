"""How a reasoning effort reaches each provider, and where thinking is switched off."""

import asyncio
from contextlib import closing

import pytest
from langchain.agents import create_agent
from langchain_core.output_parsers import StrOutputParser

from benchmarks.stub import Fail, Say
from reflection_graph import SetupError, build_chat_graph, build_graph, run_batch
from reflection_graph.apps.evaluation.cache import CachedModel, open_cache
from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.models.base import Request
from reflection_graph.models.clients import load_model
from reflection_graph.models.local.embedded import EmbeddedModel
from reflection_graph.models.local.process import Server
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings
from reflection_graph.testing import ScriptedModel
from tests.models.providers import azure, claude, ollama, openai, responses, usual
from tests.scripts import TASK, small_judge

CHECKS_ONLY = {"critic": False, "checks": ["include=note"], "max_iters": 1}
CHAT = {"messages": [("user", "Write a note")]}
ONE_TOKEN = Request([("user", "Is it?")], max_tokens=1, odds=True)
UNDER_GRAMMAR = Request([("user", "Write")], grammar='root ::= "a"', is_draft=True)


def opus(stub, **fields):
    return claude(stub, "claude-opus-4-6", max_tokens=8000, **fields)


def effort_of(body):
    nested = body.get("reasoning") or body.get("output_config") or {}
    return body.get("reasoning_effort") or nested.get("effort") or body.get("think")


@pytest.mark.parametrize("provider", [openai, responses, azure, opus, ollama])
def test_effort_reaches_writer_and_critic(stub, provider):
    stub.script(usual)
    for effort in ("high", None):
        assert build_graph(model=provider(stub), reasoning_effort=effort).invoke(TASK)["approved"]
    assert list(map(effort_of, stub.requests)) == ["high", "high", None, None]


@pytest.mark.parametrize(
    "spec", ["gpt-5.4-mini", "gpt-5.4-pro", "anthropic:claude-sonnet-5", "ollama:m"]
)
def test_effort_reaches_a_model_that_is_named(stub, call, monkeypatch, spec):
    for name in ("ANTHROPIC_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.setenv(name, stub.host)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret-key-12345")
    stub.script(usual)
    assert call(build_graph(model=spec, reasoning_effort="low"), TASK)["approved"]
    sent = [(effort_of(body), "temperature" in body) for body in stub.requests]
    assert sent == [("low", False)] * 2


@pytest.mark.parametrize(
    ("provider", "own"),
    [
        (openai, {"reasoning_effort": "low"}),
        (openai, {"extra_body": {"reasoning": {"effort": "low"}}}),
        (responses, {"reasoning": {"effort": "low"}}),
        (opus, {"effort": "low"}),
        (opus, {"output_config": {"effort": "low"}}),
        (ollama, {"reasoning": "low"}),
    ],
)
def test_objects_own_effort_wins(stub, provider, own):
    stub.script(usual)
    for model in (provider(stub, **own), provider(stub).bind(**own)):
        build_graph(model=model, reasoning_effort="high").invoke(TASK)
    assert list(map(effort_of, stub.requests)) == ["low"] * 4


def test_objects_other_options_for_reasoning_are_kept(stub):
    stub.script(usual)
    model = responses(stub, reasoning={"summary": "auto"})
    build_graph(model=model, reasoning_effort="high", **CHECKS_ONLY).invoke(TASK)
    assert stub.requests[0]["reasoning"] == {"summary": "auto", "effort": "high"}


@pytest.mark.parametrize(
    ("name", "effort", "limit", "thinking"),
    [
        ("claude-opus-4-6", "high", 9000, {"type": "adaptive"}),
        ("claude-opus-4-6", "none", 9000, {"type": "disabled"}),
        ("claude-haiku-4-5", "low", None, {"type": "enabled", "budget_tokens": 2048}),
        ("claude-haiku-4-5", "high", 6000, {"type": "enabled", "budget_tokens": 3000}),
        ("claude-haiku-4-5", "high", 500, None),
    ],
)
def test_claude_thinks_in_the_way_that_it_can(stub, caplog, name, effort, limit, thinking):
    stub.script(usual)
    options = {"reasoning_effort": effort, "max_output_tokens": limit}
    assert build_graph(model=claude(stub, name), **options).invoke(TASK)["approved"]
    critic = stub.requests[1]
    assert (critic.get("thinking"), "temperature" in critic) == (thinking, effort == "none")
    assert ("does not think" in caplog.text) == (thinking is None)


@pytest.mark.parametrize(
    ("provider", "wording"),
    [
        (openai, "Unrecognized request argument supplied: reasoning_effort"),
        (responses, "Unsupported value: 'max' is not supported for 'reasoning.effort'."),
        (opus, "This model does not support the effort parameter."),
        (ollama, '"llama3.2:3b" does not support thinking'),
    ],
)
def test_refused_effort_is_dropped_with_one_warning(stub, caplog, provider, wording):
    stub.script(lambda body: Fail(400, wording) if effort_of(body) else usual(body))
    graph = build_graph(model=provider(stub), reasoning_effort="max")
    assert [graph.invoke(TASK)["usage"]["calls"] for _ in range(2)] == [3, 2]
    assert caplog.text.count("refused reasoning_effort=max") == 1


def test_claude_that_always_thinks_warns_of_none(stub, caplog):
    stub.script(usual)
    model = claude(stub, "claude-fable-5", max_tokens=8000)
    assert build_graph(model=model, reasoning_effort="none").invoke(TASK)["approved"]
    assert "refused reasoning_effort=none" in caplog.text


def test_temperature_that_is_refused_beside_reasoning_gives_way(stub):
    refusal = Fail(400, "`temperature` may only be set to 1 when thinking is enabled.")
    stub.script(lambda body: refusal if "temperature" in body else usual(body))
    assert build_graph(model="m", reasoning_effort="high").invoke(TASK)["approved"]
    assert effort_of(stub.requests[-1]) == "high"


def test_model_that_cannot_be_sent_an_effort_warns(stub, caplog):
    stub.script("A note.")
    embedded = EmbeddedModel("local", Server(stub.url, "key", None))
    for model in (ScriptedModel(["A note."]), openai(stub) | StrOutputParser(), embedded):
        caplog.clear()
        build_graph(model=model, reasoning_effort="high", **CHECKS_ONLY).invoke(TASK)
        assert "reasoning_effort" in caplog.text
    assert list(map(effort_of, stub.requests)) == [None, None]


@pytest.mark.parametrize("details", [{}, {"reasoning_tokens": 0}, {"reasoning_tokens": 1}])
def test_server_that_may_ignore_the_effort_is_named(stub, caplog, details):
    stub.script(Say("A note.", usage={"completion_tokens_details": details}))
    build_graph(reasoning_effort="high", **CHECKS_ONLY).invoke(TASK)
    assert ("may ignore reasoning_effort" in caplog.text) == (not details)


def test_reasoning_that_uses_up_the_limit_is_named(stub, caplog):
    stub.script("A note.", Say("", finish="length"))
    assert not build_graph(reasoning_effort="max", max_output_tokens=50).invoke(TASK)["approved"]
    assert "whole output limit on reasoning" in caplog.text


def test_unknown_effort_is_refused_with_the_choices(shell):
    with pytest.raises(SetupError, match=r"reasoning_effort.*'medium'"):
        build_graph(reasoning_effort="great")
    done = shell("run", "Write", "--reasoning-effort", "great")
    assert (done.returncode, "medium" in done.stderr) == (2, True)


def test_every_entry_point_takes_it(stub, folder, shell):
    stub.script(usual)
    build_chat_graph(reasoning_effort="low").invoke(CHAT)
    middleware = ReflectionMiddleware(reasoning_effort="low")
    create_agent(openai(stub), middleware=[middleware]).invoke(CHAT)
    shell("run", "Write", "--reasoning-effort", "high")
    (folder / "settings.toml").write_text('reasoning_effort = "max"')
    shell("run", "Write", "--config", "settings.toml")
    sent = list(map(effort_of, stub.requests))
    assert sent == ["low", "low", None, "low", "high", "high", "xhigh", "xhigh"]


def test_batch_runs_its_rows_again_only_for_another_effort(stub, folder):
    stub.script(usual)
    (folder / "rows.csv").write_text("task\none\n")
    efforts = (None, None, "low", "low", "high")
    ran = [run_batch("rows.csv", "out.csv", reasoning_effort=effort)["ran"] for effort in efforts]
    assert ran == [1, 0, 1, 0, 1]


def test_reply_cache_tells_efforts_apart(stub, tmp_path):
    with closing(open_cache(tmp_path / "replies.sqlite")) as db:
        for effort in (None, "low", "high", "low", None):
            request = Request([("user", "Hello")], reasoning_effort=effort)
            asyncio.run(CachedModel(load_model("m"), db).ask(request))
    assert list(map(effort_of, stub.requests)) == [None, "low", "high"]


@pytest.mark.parametrize("own", [None, True])
@pytest.mark.parametrize("question", [ONE_TOKEN, UNDER_GRAMMAR])
def test_ollama_does_not_think_where_the_first_token_must_answer(stub, question, own):
    asyncio.run(load_model(ollama(stub, reasoning=own)).ask(question))
    assert stub.requests[0]["think"] is False


@pytest.mark.parametrize("question", [ONE_TOKEN, UNDER_GRAMMAR])
def test_nor_does_a_compatible_server(stub, caplog, question):
    asyncio.run(load_model("m").ask(question._replace(reasoning_effort="high")))
    (body,) = stub.requests
    assert (effort_of(body), body["chat_template_kwargs"]) == ("none", {"enable_thinking": False})
    assert "whatever reasoning_effort is" in caplog.text


def test_limit_that_was_sized_for_the_answer_leaves_no_room_to_think(stub):
    async def ask_twice():
        run = await Run(Settings.of(model=ollama(stub), max_output_tokens=900)).load_models()
        for limit in (12, None):
            await run.ask(Request([("user", "How many?")], max_tokens=limit))

    asyncio.run(ask_twice())
    assert [body.get("think") for body in stub.requests] == [False, None]


def test_refusal_of_no_thinking_leaves_the_users_effort(stub, caplog):
    judge = small_judge("A note.")

    def picky(body):
        if effort_of(body) == "none":
            return Fail(400, "reasoning_effort must be low, medium or high")
        return Fail(422, "Bad request") if "chat_template_kwargs" in body else judge(body)

    stub.script(picky)
    graph = build_graph(small_model=True, reasoning_effort="high", checks=["include=note"])
    assert graph.invoke(TASK)["approved"]
    stub.script(picky)
    assert graph.invoke(TASK)["approved"]
    assert list(map(effort_of, stub.requests))[:2] == ["high", None]
    assert "refused" not in caplog.text


@pytest.mark.parametrize(
    ("name", "asked", "sent"),
    [
        ("claude-opus-4-6", "minimal", "low"),
        ("claude-opus-4-6", "xhigh", "high"),
        ("claude-opus-4-5", "max", "high"),
        ("claude-fable-5-1", "none", "low"),
        ("gpt-5.4-mini", "minimal", "low"),
        ("gpt-5.4-mini", "max", "xhigh"),
        ("gpt-5.4-mini", "none", "none"),
        ("gpt-6-astra", "none", "low"),
    ],
)
def test_effort_that_a_model_lacks_becomes_its_nearest(stub, name, asked, sent):
    stub.script(usual)
    model = claude(stub, name, max_tokens=8000) if "claude" in name else name
    assert build_graph(model=model, reasoning_effort=asked).invoke(TASK)["approved"]
    assert list(map(effort_of, stub.requests)) == [sent, sent]
