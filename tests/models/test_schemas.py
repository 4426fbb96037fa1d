"""A user's schema goes to a provider's structured output where it can, and is never changed."""

import asyncio
import json

import pytest
from langchain_core.runnables import RunnableLambda
from pydantic import BaseModel, ConfigDict

from benchmarks.stub import Fail
from reflection_graph.checks import build_checks
from reflection_graph.documents.kinds.replies import STRING_SCHEMA, object_schema
from reflection_graph.models.base import Request
from reflection_graph.run import Run
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.settings.resolved import Settings
from tests.models.providers import claude, ollama, openai, responses

PROVIDERS = [openai, responses, claude, ollama]
CLOSED = object_schema(payee=STRING_SCHEMA)
JUDGE = Request([("user", "Judge")], object_schema(verdict=STRING_SCHEMA))


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid")
    price: float
    note: str | None


class Invoice(BaseModel):
    model_config = ConfigDict(extra="forbid")
    lines: list[Line]


class Loose(BaseModel):
    payee: str = ""


class Prices(BaseModel):
    by_name: dict[str, int]


def draft(schema, **fields):
    return Request([("user", "Write")], schema, is_draft=True, **fields)


async def send(settings, *requests):
    run = await Run(settings).load_models()
    for request in requests:
        await run.ask(request)


def ask(model, *requests):
    asyncio.run(send(Settings.of(model=model), *requests))


def format_of(body):
    """The part of a request that holds its schema under `schema`, in any protocol."""
    if "format" in body:
        return {"schema": body["format"]}
    holder = body.get("text") or body.get("output_config") or {}
    return holder.get("format") or body.get("response_format", {}).get("json_schema", {})


def test_checks_offer_their_schema(folder):
    (folder / "closed.json").write_text(json.dumps(CLOSED))
    (folder / "any.json").write_text("true")
    specs = ["json-schema=closed.json", Invoice, "json", "json-schema=any.json"]
    schemas = [check.json_schema for check in build_checks(specs, Sandbox("none"))]
    assert schemas == [CLOSED, Invoice.model_json_schema(), None, None]


@pytest.mark.parametrize("provider", [openai, responses])
@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (Invoice.model_json_schema(), True),
        (object_schema(oneOf=STRING_SCHEMA, default=STRING_SCHEMA), True),
        (Loose.model_json_schema(), None),
        (Prices.model_json_schema(), None),
        (CLOSED | {"required": []}, None),
        (object_schema(inner=Loose.model_json_schema()), None),
        (object_schema(either={"oneOf": [STRING_SCHEMA, CLOSED]}), None),
        (object_schema(anything=True), None),
        (object_schema(link={"type": "string", "format": "uri"}), None),
    ],
)
def test_openai_is_strict_only_where_the_schema_qualifies(stub, provider, schema, strict):
    ask(provider(stub), draft(schema))
    sent = format_of(stub.requests[0])
    assert (sent["schema"], sent.get("strict")) == (schema, strict)


@pytest.mark.parametrize(
    ("schema", "takers"),
    [
        (Invoice.model_json_schema(), PROVIDERS),
        (Loose.model_json_schema(), PROVIDERS),
        ({"type": "array", "items": CLOSED}, [claude, ollama]),
        (Prices.model_json_schema(), [openai, responses, ollama]),
        (object_schema(anything={}), [openai, responses, ollama]),
        ({"type": "object"}, [openai, responses, ollama]),
        ({"type": "object", "required": ["payee"]}, []),
        (object_schema(payee={"$ref": "other.json"}), []),
    ],
)
def test_schema_goes_only_where_it_keeps_its_meaning(stub, schema, takers):
    for provider in PROVIDERS:
        ask(provider(stub), draft(schema))
    was_sent = [bool(format_of(body)) for body in stub.requests]
    assert was_sent == [provider in takers for provider in PROVIDERS]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("refusal", [Fail(400, "Bad"), Fail(500, "invalid JSON schema in format")])
def test_refusal_of_one_schema_is_remembered_for_it_alone(stub, provider, refusal):
    stub.script(lambda body: refusal if "payee" in json.dumps(body) else "{}")
    model = provider(stub, max_retries=0)
    ask(model, draft(CLOSED), JUDGE, draft(CLOSED), draft(Invoice.model_json_schema()))
    assert [bool(format_of(body)) for body in stub.requests] == [True, False, True, False, True]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_server_that_takes_no_schema_is_remembered(stub, provider):
    refusal = Fail(400, "response_format is not supported")
    stub.script(lambda body: refusal if format_of(body) else "{}")
    ask(provider(stub), JUDGE, draft(CLOSED), JUDGE)
    assert [bool(format_of(body)) for body in stub.requests] == [True, False, False, False]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_request_with_a_grammar_has_no_schema(stub, provider):
    ask(provider(stub), draft(CLOSED, grammar='root ::= "{}"'))
    assert format_of(stub.requests[0]) == {}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_draft_under_a_schema_streams(stub, provider):
    stub.script('{"payee": "Ada"}')

    async def write(_):
        await send(Settings.of(model=provider(stub)), draft(CLOSED))

    async def read_stream():
        events = RunnableLambda(write).astream_events(None, include_types=["chat_model"])
        return [event["data"]["chunk"].text async for event in events if "chunk" in event["data"]]

    assert "".join(asyncio.run(read_stream())) == '{"payee": "Ada"}'
    assert (stub.requests[0]["stream"], bool(format_of(stub.requests[0]))) == (True, True)
