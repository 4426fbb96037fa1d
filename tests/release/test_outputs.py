"""The keys of all that a release hands to programs: JSON, verdicts, events and log lines.

Each function here runs one thing and returns its output. A release's `keys.json` lists the keys
that the same function found when it ran on that release.
"""

import json
import shutil
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from reflection_graph import build_chat_graph, build_graph, run_batch
from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedModel
from tests.release.samples import SAMPLES, read_sample, releases_since
from tests.scripts import TASK, chance, verdict

CHAT = {"messages": [("user", "Describe tea")]}
CHECKS_ONLY = ["--critic", "none", "--check", "exclude=tin"]
SMALL_JUDGE = ["--small-model", "--document", "policy.txt"]


def list_keys(value, path=""):
    """Return `a.b[].c` for each key at any depth."""
    keys = set()
    if isinstance(value, list):
        for item in value:
            keys |= list_keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, inner in value.items():
            keys |= {f"{path}.{key}"} | list_keys(inner, f"{path}.{key}")
    return keys


def doubt_refunds(body):
    is_about_refund = "full refund" in body["messages"][-1]["content"]
    return chance(0.001 if is_about_refund else 0.999)


def run_json(shell, stub):
    stub.script("tin", "tea")
    escalating = ["--max-iters", 1, "--escalate-to", "strong"]
    return json.loads(shell("run", "Describe tea", *CHECKS_ONLY, *escalating, "--json").stdout)


def log_lines(shell, stub):
    stub.script("tea")
    lines = shell("run", "Describe tea", *CHECKS_ONLY, "--log").stderr.splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def fix_json(shell, stub):
    stub.script("The kettle is made of steel.")
    done = shell("fix", "kettle.txt", "missing.txt", *CHECKS_ONLY, "--json")
    fixed, missing = json.loads(done.stdout)["files"]
    return {"fixed": fixed, "missing": missing}


def check_json(shell, stub):
    return json.loads(shell("check", "kettle.txt", *CHECKS_ONLY, "--json").stdout)


def check_json_with_judge(shell, stub):
    stub.script(doubt_refunds)
    return json.loads(shell("check", "reply.txt", *SMALL_JUDGE, "--json").stdout)


def check_json_of_many_files(shell, stub):
    return json.loads(shell("check", "kettle.txt", "missing.txt", *CHECKS_ONLY, "--json").stdout)


def calibrate_json(shell, stub):
    stub.script(doubt_refunds)
    judge = [*SMALL_JUDGE, "--check", "grounded", "--critic", "none"]
    return json.loads(shell("calibrate", "labelled.jsonl", *judge, "--json").stdout)


def batch_json(shell, stub):
    stub.script("tea")
    return json.loads(shell("batch", "rows.csv", "-o", "new.jsonl", *CHECKS_ONLY, "--json").stdout)


def batch_from_python(shell, stub):
    stub.script("tea")
    summary = run_batch("rows.csv", "new.jsonl", critic=False, checks=["exclude=tin"])
    rows = [json.loads(line) for line in Path("new.jsonl").read_bytes().splitlines()]
    return {"summary": summary, "rows": rows}


def eval_json(shell, stub):
    stub.script("tea")
    return json.loads(shell("eval", "tasks.jsonl", *CHECKS_ONLY, "--no-judge", "--json").stdout)


def eval_json_with_escalation(shell, stub):
    stub.script("tea")
    escalating = ["--escalate-to", "strong", "--no-judge"]
    return json.loads(shell("eval", "tasks.jsonl", *CHECKS_ONLY, *escalating, "--json").stdout)


def lessons_json(shell, stub):
    stub.script("tin", "tea")
    shell("run", "Describe tea", *CHECKS_ONLY, "--remember")
    return json.loads(shell("lessons", "--json").stdout)


def chat_verdict(shell, stub):
    graph = build_chat_graph(
        model=ScriptedModel(["Tea is green [1]."]),
        critic=ScriptedModel([{"enough": True}, "APPROVE"]),
        sources=lambda query: ["Tea is green."],
    )
    return graph.invoke(CHAT)["messages"][-1].response_metadata["reflection"]


def middleware_verdict(shell, stub):
    middleware = ReflectionMiddleware(critic=False, checks=["exclude=tin"])
    agent = create_agent(ScriptedModel(["tin", "tea"]), middleware=[middleware])
    return agent.invoke(CHAT)["messages"][-1].response_metadata["reflection"]


def review_request(shell, stub):
    graph = build_graph(
        model=ScriptedModel(["tea"]),
        critic=ScriptedModel([verdict("moderate")]),
        max_iters=1,
        review=True,
        checkpointer=InMemorySaver(),
    )
    return graph.invoke(TASK, {"configurable": {"thread_id": "1"}})["__interrupt__"][0].value


def stream_events(build, given):
    graph = build(model=ScriptedModel(["tea"]), critic=False, checks=["exclude=tin"])
    return {event["event"]: event for event in graph.stream(given, stream_mode="custom")}


def events(shell, stub):
    return stream_events(build_graph, TASK)


def chat_events(shell, stub):
    return stream_events(build_chat_graph, CHAT)


OUTPUTS = [
    run_json,
    log_lines,
    fix_json,
    check_json,
    check_json_with_judge,
    check_json_of_many_files,
    calibrate_json,
    batch_json,
    batch_from_python,
    eval_json,
    eval_json_with_escalation,
    lessons_json,
    chat_verdict,
    middleware_verdict,
    review_request,
    events,
    chat_events,
]


@pytest.mark.parametrize("produce", OUTPUTS)
def test_output_has_every_released_key(shell, stub, folder, produce):
    shutil.copytree(SAMPLES["386de1f"] / "work", folder, dirs_exist_ok=True)
    offered = list_keys(produce(shell, stub))
    for release in releases_since("386de1f"):
        released = read_sample(release, "keys.json")[produce.__name__]
        assert set(released) - offered == set()
