"""Claude refuses a thinking block if anything before it has changed since it was written."""

import json
from hashlib import sha256

import pytest
from langchain.agents.structured_output import ProviderStrategy
from langchain_anthropic.middleware import AnthropicPauseTurnMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from benchmarks.stub import Fail, Say
from tests.apps.agents.clerk import ASK, THREAD, agent_of, verdict_of
from tests.models.providers import claude


class Status(BaseModel):
    wait: str


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def signature(body, blocks_before):
    prefix = [body.get("system"), body.get("tools"), blocks_before]
    return sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def thinking_claude(*turns):
    """Each turn is a text, or a text and how it ends. The model thinks before each."""
    turns = iter(turns)

    def reply(body):
        sent = [block for message in body["messages"] for block in blocks_of(message)]
        for index, block in enumerate(sent):
            if block["type"] == "thinking" and block["signature"] != signature(body, sent[:index]):
                return Fail(400, "The block is bound to a different conversation.")
        continues_a_call = sent[-1]["type"] == "tool_result"
        if continues_a_call and blocks_of(body["messages"][-2])[0]["type"] != "thinking":
            return Fail(400, "Send the message that called the tool whole.")
        turn = next(turns)
        text, finish = (turn, "stop") if isinstance(turn, str) else turn
        blocks = [{"type": "thinking", "thinking": "Hm.", "signature": signature(body, sent)}]
        if text:
            blocks.append({"type": "text", "text": text})
        if finish == "tool_use":
            call = {"id": f"t{len(sent)}", "name": "track", "input": {"order": 7}}
            blocks.append({"type": "tool_use", **call})
        return Say(text, finish, extra={"blocks": blocks})

    return reply


TRACK = ("", "tool_use")
NARRATED = ("Let me look.", "tool_use")
PAUSED = ("Let me search.", "pause_turn")
SOON, DAYS = '{"wait": "soon"}', '{"wait": "3 days"}'
AS_VALUE = {"response_format": ProviderStrategy(Status)}
PAUSES = [AnthropicPauseTurnMiddleware()]


@pytest.mark.parametrize("output_version", ["v0", "v1"])
@pytest.mark.parametrize(
    ("turn", "own", "options"),
    [
        ([TRACK, SOON, DAYS], {}, {"use_tools": True}),
        ([SOON, TRACK, TRACK, SOON, DAYS], {}, {"use_tools": True}),
        ([TRACK, SOON, DAYS], AS_VALUE, {}),
        ([SOON, NARRATED, DAYS], AS_VALUE, {"use_tools": True}),
        ([NARRATED, TRACK, DAYS], {}, {}),
        ([PAUSED, TRACK, DAYS], {}, {"before": PAUSES}),
        ([PAUSED, TRACK, DAYS], {}, {"after": PAUSES}),
    ],
)
def test_thread_stays_valid_turn_after_turn(stub, turn, own, options, output_version):
    stub.script(thinking_claude(*turn * 3))
    model = claude(stub, "claude-opus-5-5", max_tokens=1000, output_version=output_version)
    agent = agent_of(model, own=own | {"checkpointer": InMemorySaver()}, **options)
    for _ in range(3):
        assert verdict_of(agent.invoke(ASK, THREAD))["approved"]
    assert len(stub.requests) == 3 * len(turn)


def test_turn_that_hides_nothing_keeps_its_thinking(stub):
    stub.script(thinking_claude(TRACK, DAYS))
    state = agent_of(claude(stub, "claude-opus-5-5", max_tokens=1000)).invoke(ASK)
    assert [state["messages"][n].content[0]["type"] for n in (1, 3)] == ["thinking"] * 2
