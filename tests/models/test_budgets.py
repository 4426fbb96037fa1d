"""A budget breaks no call that would work without one, and counts what is billed."""

import asyncio
from contextlib import closing

import pytest
from genai_prices import Usage, calc_price

from benchmarks.stub import Fail, Say, limit_of
from reflection_graph import ModelError, build_graph
from reflection_graph.apps.evaluation.cache import CachedModel, open_cache
from reflection_graph.models.base import Request
from reflection_graph.models.clients import load_model
from tests.models.providers import claude, ollama, openai, responses, usual
from tests.scripts import TASK

BUDGETS = [{"max_total_tokens": 100_000}, {"max_cost": 1, "price": (1, 10)}]
ONCE = {"critic": False, "checks": ["include=note"], "max_iters": 1}


def thinking(tokens):
    return lambda body: usual(body) if limit_of(body) > tokens else Say("", finish="length")


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("provider", [openai, responses, claude])
def test_objects_own_limit_holds(stub, provider, budget):
    stub.script(usual)
    assert build_graph(model=provider(stub, max_tokens=32000), **budget).invoke(TASK)["approved"]
    assert list(map(limit_of, stub.requests)) == [32000, 32000]


@pytest.mark.parametrize("budget", BUDGETS)
def test_reasoning_model_has_room_to_think(stub, budget):
    stub.script(thinking(6000))
    assert build_graph(**budget).invoke(TASK)["approved"]
    assert max(map(limit_of, stub.requests)) < 100_000


def test_ollamas_unlimited_output_is_held_to_the_budget(stub):
    stub.script(usual)
    build_graph(model=ollama(stub, num_predict=-1), max_total_tokens=2000).invoke(TASK)
    assert [0 < limit_of(body) < 2000 for body in stub.requests] == [True, True]


@pytest.mark.parametrize(
    ("tokens", "least", "most"), [(99_000, 8000, 8000), (6000, 1024, 3000), (2040, 0, 0)]
)
def test_claudes_thinking_fits_the_limit(stub, tokens, least, most):
    stub.script(usual)
    model = claude(stub, max_tokens=16000, thinking={"type": "enabled", "budget_tokens": 8000})
    assert build_graph(model=model, max_total_tokens=tokens).invoke(TASK)["approved"]
    for body in stub.requests:
        budget = body.get("thinking", {}).get("budget_tokens", 0)
        assert least <= budget <= most < body["max_tokens"] < tokens
        assert "temperature" not in body


@pytest.mark.parametrize(("tokens", "calls"), [(100_000, [3, 2]), (4300, None)])
@pytest.mark.parametrize(
    "wording",
    [
        "'max_tokens' or 'max_completion_tokens' is too large: {}. This model's maximum context "
        "length is 4096 tokens and your request has 250 input tokens",
        "max_tokens={} cannot be greater than max_model_len=max_total_tokens=4096.",
    ],
)
def test_small_vllm(stub, wording, tokens, calls):
    def vllm(body):
        limit = limit_of(body) or 0
        return Fail(400, wording.format(limit)) if limit + 250 > 4096 else usual(body)

    stub.script(vllm)
    graph = build_graph(max_total_tokens=tokens)
    results = [graph.invoke(TASK) for _ in range(2)]
    assert [result["approved"] for result in results] == [True, True]
    assert calls in (None, [result["usage"]["calls"] for result in results])
    assert "response_format" in stub.requests[-1]


@pytest.mark.parametrize(
    ("wording", "limit"),
    [
        ("max_tokens is too large: 99000000. This model supports at most 8192 completion", 8192),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
        ("max_tokens is too large", 4096),
    ],
)
def test_limit_is_lowered_to_what_the_server_takes(stub, wording, limit):
    stub.script(lambda body: Fail(400, wording) if limit_of(body) > 8192 else usual(body))
    assert build_graph(max_total_tokens=100_000).invoke(TASK)["approved"]
    assert (stub.requests[-1]["max_tokens"], "response_format" in stub.requests[-1]) == (
        limit,
        True,
    )


def test_prompt_that_overflows_by_itself_is_still_an_error(stub):
    stub.script(Fail(400, "This model's maximum context length is 4096 tokens."))
    with pytest.raises(ModelError, match="context window"):
        build_graph(max_total_tokens=100_000).invoke(TASK)
    assert len(stub.requests) == 2


def test_thinking_that_shows_only_in_the_total_is_counted(stub, call):
    counts = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 1110}
    stub.script(Say("A note.", usage=counts))
    usage = call(build_graph(price=(1, 10), **ONCE), TASK)["usage"]
    assert (usage["output_tokens"], usage["cost_usd"]) == (1010, pytest.approx(0.0102))


def test_openais_cached_input_is_cheaper(stub, call):
    counts = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}
    stub.script(Say("A note.", usage=counts | {"prompt_tokens_details": {"cached_tokens": 900}}))
    billed = calc_price(Usage(input_tokens=1000, cache_read_tokens=900, output_tokens=10), "gpt-4o")
    usage = call(build_graph(model="gpt-4o", **ONCE), TASK)["usage"]
    assert usage["cost_usd"] == pytest.approx(float(billed.total_price))


@pytest.mark.parametrize(("kept", "rate"), [(None, 1.25), ("5m", 1.25), ("1h", 2)])
def test_claudes_cache_reads_and_writes_have_their_own_prices(stub, kept, rate):
    counts = {"input_tokens": 100, "output_tokens": 10}
    counts |= {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 400}
    if kept:
        none = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}
        counts["cache_creation"] = none | {f"ephemeral_{kept}_input_tokens": 400}
    stub.script(Say("A note.", usage=counts))
    usage = build_graph(model=claude(stub), **ONCE).invoke(TASK)["usage"]
    assert usage["input_tokens"] == 1500
    assert usage["cost_usd"] * 1e6 == pytest.approx(100 + 1000 * 0.1 + 400 * rate + 10 * 5)


@pytest.mark.parametrize(("written", "calls"), [(100, 1), (6000, 2)])
def test_stored_reply_serves_only_a_budget_that_can_bear_it(stub, tmp_path, written, calls):
    stub.script(Say("A note.", usage={"completion_tokens": written}))
    with closing(open_cache(tmp_path / "replies.sqlite")) as db:
        for room in (9000, 9000, 5000):
            request = Request([("user", "Hello")], max_tokens=room, budgeted=True)
            asyncio.run(CachedModel(load_model("m"), db).ask(request))
    assert len(stub.requests) == calls
