"""What reaches each provider, and what its refusals mean."""

import json
import os
from contextlib import nullcontext

import pytest
from langchain_openai import ChatOpenAI

from benchmarks.stub import Fail, Say, limit_of, prompt_of
from reflection_graph import ModelError, ReflectionError, build_graph, run_batch
from reflection_graph.testing import ScriptedModel
from tests.models.providers import ALL, azure, claude, ollama, openai, responses, usual
from tests.scripts import TASK

LONG = TASK | {"initial_draft": "The kettle boils water quickly. " * 1500}


def heat_of(body):
    return body.get("options", body).get("temperature")


def has_schema(body):
    places = [body.get(name) for name in ("response_format", "text", "output_config", "format")]
    return "is_satisfactory" in json.dumps(places)


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.parametrize("provider", ALL)
def test_temperature_schema_and_limit_reach_the_provider(stub, provider, bound):
    stub.script(usual)
    model = provider(stub).bind(stop=["END"]) if bound else provider(stub)
    assert build_graph(model=model, temperature=0.3, max_output_tokens=50).invoke(TASK)["approved"]
    sent = [(heat_of(body), has_schema(body), limit_of(body)) for body in stub.requests]
    assert sent == [(0.3, False, 50), (0, True, 50)]


@pytest.mark.parametrize("spec", ["anthropic:claude-haiku-4-5", "ollama:m", "azure_openai:prod"])
def test_they_reach_a_provider_that_is_named(stub, call, monkeypatch, spec):
    for name in ("ANTHROPIC_BASE_URL", "OLLAMA_HOST", "AZURE_OPENAI_ENDPOINT"):
        monkeypatch.setenv(name, stub.host)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret-key-12345")
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    stub.script(usual)
    assert call(build_graph(model=spec, temperature=0.3), TASK)["approved"]
    assert [(heat_of(b), has_schema(b)) for b in stub.requests] == [(0.3, False), (0, True)]


@pytest.mark.parametrize(
    ("provider", "options"),
    [
        (openai, {"temperature": 0.9, "max_completion_tokens": 30}),
        (responses, {"temperature": 0.9, "max_tokens": 30}),
        (claude, {"temperature": 0.9, "max_tokens": 30}),
        (ollama, {"options": {"temperature": 0.9, "num_predict": 30}}),
    ],
)
def test_what_the_user_bound_holds(stub, provider, options):
    stub.script(usual)
    build_graph(model=provider(stub).bind(**options), max_total_tokens=9000).invoke(TASK)
    assert [(heat_of(body), limit_of(body)) for body in stub.requests] == [(0.9, 30)] * 2


def test_users_own_class_is_not_copied_for_a_temperature():
    class Counting(ScriptedModel):
        temperature: float | None = None
        calls: int = 0

        def _next(self, messages):
            self.calls += 1
            return super()._next(messages)

    model = Counting(["A note.", "APPROVE"])
    build_graph(model=model).invoke(TASK)
    assert model.calls == 2


@pytest.mark.parametrize("provider", [responses, claude, ollama])
def test_refused_schema_and_temperature_are_dropped_and_remembered(stub, provider):
    def picky(body):
        if heat_of(body) is not None:
            return Fail(400, "`temperature` is deprecated for this model.")
        return Fail(400, "This model has no output format.") if has_schema(body) else usual(body)

    stub.script(picky)
    graph = build_graph(model=provider(stub))
    assert [graph.invoke(TASK)["usage"]["calls"] for _ in range(2)] == [4, 2]


def test_azure_needs_only_a_deployment(stub, call):
    stub.script(usual)
    assert call(build_graph(model=azure(stub)), TASK)["approved"]
    assert set(stub.paths) == {"/openai/deployments/prod/chat/completions"}


@pytest.mark.parametrize("as_object", [False, True])
@pytest.mark.parametrize(("name", "refusals"), [("gpt-5.4-pro", 0), ("o3-deep-research", 1)])
def test_name_that_only_responses_serves(stub, call, name, refusals, as_object):
    only = Fail(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    stub.script(lambda body: only if "messages" in body else usual(body))
    model = ChatOpenAI(model=name) if as_object else name
    assert call(build_graph(model=model, max_output_tokens=50), TASK)["approved"]
    assert stub.paths == ["/v1/chat/completions"] * refusals + ["/v1/responses"] * 2
    assert (stub.requests[-1]["max_output_tokens"], has_schema(stub.requests[-1])) == (50, True)


def test_gateway_may_serve_such_a_name_by_chat_completions(stub):
    stub.script(lambda body: usual(body) if "messages" in body else Fail(404))
    assert build_graph(model="gpt-5.4-pro").invoke(TASK)["approved"]


def test_ollama_gets_a_context_that_fits_and_never_shrinks(stub):
    stub.script("APPROVE", usual)
    graph = build_graph(model=ollama(stub))
    assert [graph.invoke(given)["approved"] for given in (LONG, TASK)] == [True, True]
    (context,) = {body["options"]["num_ctx"] for body in stub.requests}
    assert context > len(prompt_of(stub.requests[0])) / 3


@pytest.mark.parametrize(("own", "trained"), [(4096, 131072), (None, 8192)])
def test_ollama_gets_no_prompt_that_it_would_cut(stub, own, trained):
    stub.trained_context = trained
    result = build_graph(model=ollama(stub, num_ctx=own)).invoke(LONG)
    assert (result["approved"], "context window" in result["error"]) == (False, True)
    assert stub.requests == []


def test_verdict_that_pushed_the_prompt_out_is_asked_again_with_more_room(stub):
    stub.script("A note.", Say("APPROVE", usage={"eval_count": 9000}), "No.")
    assert not build_graph(model=ollama(stub), max_iters=1).invoke(TASK)["approved"]
    assert [body["options"]["num_ctx"] for body in stub.requests] == [8192, 8192, 16384]


@pytest.mark.parametrize(
    ("read", "fingerprint", "approved"),
    [
        (4096, None, False),
        (8192, "fp_ollama", False),
        (3000, "fp_ollama", False),
        (9500, "fp_ollama", True),
        (8192, None, True),
    ],
)
def test_prompt_cut_behind_openais_protocol_is_noticed(stub, read, fingerprint, approved):
    counts = {"prompt_tokens": read, "total_tokens": read + 1}
    stub.script(Say("APPROVE", usage=counts, fingerprint=fingerprint))
    assert build_graph().invoke(LONG)["approved"] == approved


FLAGGED = {
    "code": 403,
    "message": 'm requires moderation on OpenAI. Your input was flagged for "violence".',
    "metadata": {"reasons": ["violence"], "flagged_input": "insufficient_quota"},
}
LOW_CREDIT = {"type": "invalid_request_error", "message": "Your credit balance is too low to …"}
BAD_KEY = {"code": 400, "message": "API key not valid. Please pass a valid API key."}


@pytest.mark.parametrize(
    ("provider", "refusal", "cause", "requests"),
    [
        (openai, Fail(403, body={"error": FLAGGED}), "filter", 3),
        (claude, Fail(400, body={"type": "error", "error": LOW_CREDIT}), "quota", 1),
        (openai, Fail(400, body=[{"error": BAD_KEY}]), "auth", 1),
    ],
)
def test_refusal_is_named_and_stops_a_batch_only_if_every_row_would_fail(
    stub, folder, provider, refusal, cause, requests
):
    stub.script(refusal)
    with pytest.raises(ModelError) as caught:
        build_graph(model=provider(stub), max_total_tokens=50_000).invoke(TASK)
    assert (caught.value.cause, len(stub.requests)) == (cause, 1)

    stub.script(refusal, usual)
    (folder / "rows.csv").write_text("task\none\ntwo\n")
    stopped = pytest.raises(ReflectionError, match="batch was stopped")
    with nullcontext() if cause == "filter" else stopped:
        run_batch("rows.csv", "out.jsonl", model=provider(stub), concurrency=1)
    assert len(stub.requests) == requests


@pytest.mark.parametrize("as_object", [False, True])
@pytest.mark.parametrize(("name", "is_sent"), [("gpt-6-astra", False), ("gpt-4.1", True)])
def test_temperature_is_not_sent_where_the_profile_forbids_it(stub, name, is_sent, as_object):
    stub.script(usual)
    model = ChatOpenAI(model=name) if as_object else name
    assert build_graph(model=model, temperature=0.5).invoke(TASK)["usage"]["calls"] == 2
    assert ["temperature" in body for body in stub.requests] == [is_sent, is_sent]


def test_proxy_of_the_environment_is_used_with_no_warning(stub, shell_process, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, stub.host)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://stub.invalid/v1")
    done = shell_process("run", "Write")
    assert (done.returncode, done.stderr, len(stub.requests)) == (0, "", 2)
