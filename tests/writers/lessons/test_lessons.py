import pytest
from langgraph.store.memory import InMemoryStore

from reflection_graph import SetupError, build_graph
from reflection_graph.testing import ScriptedModel
from reflection_graph.writers.lessons.memory import store_namespace
from tests.scripts import loop

DIAGNOSIS = {"cause": "The year comes last.", "next_time": "Split on dots."}


def parses(draft):
    return "split" in draft or "Rejects 16.10.2026"


def test_reflector_is_asked_only_when_feedback_did_not_help():
    assert loop(["a = 1", "split = 1"], checks=[parses], kind="code")[0]["usage"]["calls"] == 2
    result, writer, _ = loop(
        ["a = 1", "a = 2", DIAGNOSIS, "split = 1"], checks=[parses], kind="code"
    )
    assert [lesson["status"] for lesson in result["lessons"]] == ["refuted", "confirmed"]
    assert DIAGNOSIS.items() <= result["lessons"][1].items()
    assert "Split on dots." in writer.prompts[3]
    assert "a = 2" not in writer.prompts[3]


@pytest.mark.parametrize(
    ("task", "namespace", "recalled"),
    [
        ("Write a function that parses German dates with dots", "acme", True),
        ("Write a function that sorts a list", "acme", False),
        ("Write a function that parses German dates", "acme2", False),
        ("Write a function that parses German dates", "*", False),
    ],
)
def test_confirmed_lesson_reaches_only_similar_tasks_of_its_namespace(task, namespace, recalled):
    options = {"checks": [parses], "kind": "code", "store": InMemoryStore()}
    first = {"task": "Write a function that parses German dates"}
    loop(["a = 1", "a = 2", DIAGNOSIS, "split = 1"], None, first, namespace="acme", **options)
    result, writer, _ = loop(["split = 1"], None, {"task": task}, namespace=namespace, **options)
    assert ("Split on dots." in writer.prompts[0]) == recalled
    assert len(result["lessons"]) == recalled


def test_unconfirmed_lessons_are_not_kept():
    loop(list("abc"), checks=[parses], store=(store := InMemoryStore()))
    assert store.list_namespaces() == []


def test_newer_lesson_is_refused():
    (store := InMemoryStore()).put(store_namespace("default"), "k", {"format": 2})
    with pytest.raises(SetupError, match="upgrade"):
        loop(["x"], ["APPROVE"], store=store)


@pytest.mark.parametrize(("namespace", "shared"), [("default", False), ("team", True)])
def test_store_that_a_server_hands_in_is_used_only_with_a_namespace(namespace, shared):
    model, store = ScriptedModel(["a", "split"]), InMemoryStore()
    built = build_graph(model=model, critic=False, checks=[parses], namespace=namespace)
    served, task = built.copy({"store": store}), {"task": "Parse German dates"}
    served.invoke(task)
    assert bool(served.invoke(task)["lessons"]) == bool(store.list_namespaces()) == shared


@pytest.mark.parametrize("method", ["search", "put"])
def test_store_that_raises_costs_only_a_warning(method, call, caplog, monkeypatch):
    def fail(*_args, **_options):
        raise ConnectionError("gone")

    monkeypatch.setattr(InMemoryStore, method, fail)
    model = ScriptedModel(["a", "split"])
    graph = build_graph(model=model, critic=False, checks=[parses], store=InMemoryStore())
    result = call(graph, {"task": "Parse German dates"})
    assert (result["draft"], result["approved"]) == ("split", True)
    assert "The lesson store failed (ConnectionError: gone)" in caplog.text


def test_damaged_lesson_costs_only_a_warning(caplog):
    store = InMemoryStore()
    store.put(store_namespace("default"), "k", {"format": 1})
    assert loop(["x"], ["APPROVE"], store=store)[0]["approved"]
    assert "The lesson store failed" in caplog.text
