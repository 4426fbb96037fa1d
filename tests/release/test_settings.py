"""The arguments, configuration keys and environment variables of `386de1f` are still taken."""

import json
import os
import runpy
from dataclasses import fields
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.rate_limiters import InMemoryRateLimiter
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from benchmarks.stub import limit_of, prompt_of
from reflection_graph import Prompts, SetupError, build_chat_graph, build_graph, run_batch
from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedModel
from tests.engine import Engine
from tests.release.samples import ROOT, read_sample
from tests.scripts import TASK, small_judge

CHAT = {"messages": [("user", "Describe tea")]}
THREAD = {"configurable": {"thread_id": "1"}}
DRAFT = "Tea is green [1]."
EVERY_KEY = """
model = "writer"
critic = "none"
escalate_to = "strong"
small_model = false
checks = ["include=green"]
criteria = ["Warm"]
documents = ["style.txt"]
kind = "text"
derive_checks = false
self_tests = false
revise = true
threshold = 0.6
sources = "library"
max_iters = 2
max_calls = 20
max_total_tokens = 100000
max_cost = 5
timeout = 200.5
price = [1, 2.5]
max_output_tokens = 99
temperature = 0.25
max_change_ratio = 0.9
allowed_models = ["other"]
sandbox = "none"
review = false
namespace = "team"

[prompts]
writer = "Write as the house does."

[profiles.blog]
checks = ["exclude=tin"]
"""


@pytest.fixture(autouse=True)
def files(folder):
    (folder / "library").mkdir()
    (folder / "library/tea.txt").write_text("Describe tea: tea is green. Write a note on it.")
    (folder / "style.txt").write_text("House style")
    (folder / "rows.csv").write_text("task\nDescribe tea\n")
    (folder / "team.toml").write_text(EVERY_KEY)
    (folder / "plain.toml").write_text('critic = "none"\n[profiles.blog]\nchecks = ["exclude=tin"]')


@pytest.fixture
def arguments(stub):
    """Every argument of `build_graph`, each with a value that lets a run be approved."""
    stub.script(DRAFT)
    return {
        "model": "writer",
        "critic": False,
        "escalate_to": "strong",
        "small_model": False,
        "checks": ["include=green"],
        "criteria": ["Warm"],
        "documents": ["House style"],
        "kind": "text",
        "derive_checks": False,
        "self_tests": False,
        "revise": False,
        "threshold": 0.6,
        "sources": lambda query: ["Tea is green."],
        "max_iters": 2,
        "max_calls": 20,
        "max_total_tokens": 100_000,
        "max_cost": 5,
        "timeout": 200,
        "price": (1, 2),
        "max_output_tokens": 99,
        "temperature": 0.25,
        "max_change_ratio": 0.9,
        "prompts": Prompts(writer="Write."),
        "allowed_models": ["other"],
        "rate_limiter": InMemoryRateLimiter(requests_per_second=1000),
        "sandbox": "none",
        "review": False,
        "namespace": "team",
        "checkpointer": InMemorySaver(),
        "store": InMemoryStore(),
        "config": "plain.toml",
        "profile": "blog",
    }


def without(arguments, *names):
    return {name: value for name, value in arguments.items() if name not in names}


def verdict_of(state):
    return state["messages"][-1].response_metadata["reflection"]


def check_names(round_):
    return {check["name"] for check in round_["checks"]}


def test_build_graph_takes_every_argument(arguments):
    released = read_sample("386de1f", "surface.json")["arguments of build_graph"]
    assert {line.split()[0] for line in released} == set(arguments)
    assert build_graph(**arguments).invoke(TASK, THREAD)["approved"]


def test_chat_graph_takes_every_argument(arguments):
    assert verdict_of(build_chat_graph(**arguments).invoke(CHAT, THREAD))["approved"]


def test_middleware_takes_every_argument_that_is_not_the_agents(arguments):
    options = without(arguments, "model", "review", "checkpointer", "store")
    agent = create_agent(ScriptedModel([DRAFT]), middleware=[ReflectionMiddleware(**options)])
    assert verdict_of(agent.invoke(CHAT))["approved"]


def test_batch_takes_every_argument_but_a_checkpointer(arguments):
    summary = run_batch("rows.csv", "out.jsonl", **without(arguments, "checkpointer"))
    assert summary["approved"] == 1


def assert_follows_every_key(result, stub):
    request = stub.requests[-1]
    assert result["approved"]
    assert check_names(result["rounds"][-1]) >= {"include=green", "exclude=tin"}
    assert "strong_tokens" in result["usage"]
    assert result["sources"][0]["cited"]
    assert (request["model"], request["temperature"], limit_of(request)) == ("writer", 0.25, 99)
    for text in ("Write as the house does.", "House style", "Warm"):
        assert text in prompt_of(request)


def test_python_takes_every_key_from_a_file(stub):
    stub.script(DRAFT)
    assert_follows_every_key(build_graph(config="team.toml", profile="blog").invoke(TASK), stub)


def test_shell_takes_every_key_from_the_file_that_variables_name(shell, stub, monkeypatch):
    monkeypatch.setenv("REFLECTION_GRAPH_CONFIG", "team.toml")
    monkeypatch.setenv("REFLECTION_GRAPH_PROFILE", "blog")
    stub.script(DRAFT)
    assert_follows_every_key(json.loads(shell("run", "Describe tea", "--json").stdout), stub)


@pytest.mark.parametrize("line", ["critic = true", "critic = false", 'review = "unapproved"'])
def test_key_takes_its_other_forms(folder, line):
    (folder / "other.toml").write_text(line)
    build_graph(config="other.toml", checks=["json"], checkpointer=InMemorySaver())


def test_file_may_replace_every_prompt(folder):
    names = [field.name for field in fields(Prompts)]
    (folder / "other.toml").write_text("\n".join(f'prompts.{name} = "Do it."' for name in names))
    build_graph(config="other.toml")


@pytest.mark.parametrize(
    ("name", "header"),
    [("reflection-graph.toml", ""), ("pyproject.toml", "[tool.reflection-graph]")],
)
def test_shell_finds_the_file(shell, folder, name, header):
    (folder / name).write_text(f'{header}\nchecks = ["exclude=tin"]')
    assert check_names(json.loads(shell("check", "style.txt", "--json").stdout)) == {"exclude=tin"}


def test_variables_choose_the_models_and_the_server(stub, monkeypatch):
    monkeypatch.setenv("REFLECTION_GRAPH_MODEL", "usual")
    monkeypatch.setenv("REFLECTION_GRAPH_ALLOWED_MODELS", "one,other")
    stub.script("tea")
    graph = build_graph(critic=False, checks=["include=tea"])
    graph.invoke(TASK)
    graph.invoke(TASK, context={"model": "other"})
    assert [request["model"] for request in stub.requests] == ["usual", "other"]


def test_variables_log_drafts_and_place_the_threads(shell, stub, monkeypatch):
    monkeypatch.setenv("REFLECTION_GRAPH_LOG_DRAFTS", "1")
    stub.script("green tea", "APPROVE")
    done = shell("run", "Describe tea", "--log", "--thread", "mine")
    assert '"draft": "green tea"' in done.stderr
    assert list(Path(os.environ["REFLECTION_GRAPH_HOME"]).glob("data/threads/mine-*.sqlite"))


def test_variables_size_the_embedded_server(folder, monkeypatch):
    engine = Engine(folder, monkeypatch, "raise RuntimeError('This is no model')")
    monkeypatch.setenv("REFLECTION_GRAPH_SLOTS", "3")
    monkeypatch.setenv("REFLECTION_GRAPH_CONTEXT", "1000")
    monkeypatch.setenv("REFLECTION_GRAPH_THREADS", "7")
    with pytest.raises(SetupError):
        build_graph(model=engine.spec).invoke(TASK)
    assert engine.starts[0]["sizes"] == [3, 3000, 7]


def test_variables_set_up_studio(stub, monkeypatch):
    variables = {
        "CONFIG": "plain.toml",
        "PROFILE": "blog",
        "SOURCES": "library",
        "REVIEW": "unapproved",
        "NAMESPACE": "team",
        "SMALL_MODEL": "true",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"REFLECTION_GRAPH_{name}", value)
    graphs = runpy.run_path(str(ROOT / "reflection_graph/studio.py"))
    assert "review" in graphs["reflection"].nodes

    stub.script(DRAFT)
    assert graphs["research"].invoke(TASK)["sources"][0]["cited"]

    # Lessons go to a server's store only when a namespace is set.
    store = InMemoryStore()
    stub.script("tin", "tea")
    assert graphs["reflection"].copy({"store": store}).invoke(TASK)["draft"] == "tea"
    assert store.list_namespaces()

    # Only a small model is asked for probabilities.
    stub.script(small_judge("Tea is green."))
    graphs["reflection"].invoke(TASK | {"checks": ["grounded"], "documents": ["Tea is green."]})
    assert any(request.get("logprobs") for request in stub.requests)
