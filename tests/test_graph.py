import asyncio
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.errors import GraphRecursionError

from benchmarks.stub import is_critic, prompt_of
from reflection_graph import MAX_ITERS, ModelError, Prompts, SetupError, build_graph, graph
from reflection_graph.testing import ScriptedModel
from tests.scripts import ALL_MET, TASK, loop, verdict


def test_default_graph_revises_until_approved(stub, call):
    stub.script("one", "Too vague.", "two", "APPROVE")
    result = call(graph, {"task": "Write a product note", "iterations": 7})
    assert (result["draft"], result["iterations"], result["critique"]) == ("two", 2, "APPROVE")
    assert result["usage"]["calls"] == 4
    assert result["usage"]["cost_usd"] > 0
    assert json.loads(json.dumps(result)) == result


def test_graph_has_three_nodes_and_a_default_bound():
    assert set(graph.get_graph().nodes) == {"__start__", "start", "generate", "reflect", "__end__"}
    assert loop(list("abcd"), ["No."])[0]["iterations"] == MAX_ITERS == 3


def test_without_a_key_nothing_is_downloaded_unasked():
    with pytest.raises(SetupError, match=r"OPENAI_API_KEY.*model='local'"):
        build_graph().invoke(TASK)


def test_failed_check_costs_one_call_and_is_the_critique():
    result, writer, critic = loop(
        ["a b c", "a b d", "a b e"], ["APPROVE"], checks=["max-words=2", "include=z"]
    )
    assert (result["usage"]["calls"], critic.prompts) == (3, [])
    assert "3 words; cut at least 1" in result["critique"]
    assert '"z" is missing' in writer.prompts[1]
    assert "at most 2 words" in writer.prompts[0]


def test_round_says_what_it_resolved_and_broke():
    rounds = loop(["a", "b"], checks=["include=a", "include=b"], max_iters=2)[0]["rounds"]
    assert (rounds[1]["resolved"], rounds[1]["broke"]) == (["include=b"], ["include=a"])


def test_good_initial_draft_costs_no_generation():
    result, writer, _ = loop(["x"], ["APPROVE"], {"initial_draft": "Mine."})
    assert (result["draft"], result["iterations"], writer.prompts) == ("Mine.", 0, [])
    assert result["rounds"][0]["round"] == 0


def test_restart_still_sees_the_users_own_draft():
    _, writer, _ = loop(["Mine."], ["No."], {"initial_draft": "Mine."})
    assert all("Mine." in prompt for prompt in writer.prompts[:2])


def test_documents_and_replaced_prompts_reach_both_roles():
    prompts = Prompts(writer="Write {well}.", critic="Say APPROVE or not.")
    _, writer, critic = loop(["x"], ["APPROVE"], {"documents": ["House style"]}, prompts=prompts)
    assert writer.prompts[0].startswith("Write {well}.")
    assert critic.prompts[0].startswith("Say APPROVE or not.")
    assert all("House style" in model.prompts[0] for model in (writer, critic))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"task": " "}, "blank"),
        ({"task": "x" * 2_000_001}, "limit is 2,000,000"),
        ({"initial_draft": "x" * 2_000_001}, "limit is 2,000,000"),
        ({"checks": ["nonsense"]}, "Valid checks"),
        ({"checks": "json"}, "list of strings"),
        ({"checks": ["command=true"]}, "cannot come from input"),
        ({"checks": ["json-schema=schema.json"]}, "cannot come from input"),
        ({"kind": "poem"}, "Choose from"),
    ],
)
def test_bad_input_is_refused_before_any_call(given, message):
    model = ScriptedModel(["x"])
    with pytest.raises(SetupError, match=message):
        build_graph(model=model).invoke(TASK | given)
    assert model.prompts == []


@pytest.mark.parametrize(
    "options",
    [
        {"max_iters": 0},
        {"max_iters": 101},
        {"timeout": -1},
        {"model": 3},
        {"critic": False},
        {"sandbox": "x"},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(SetupError):
        build_graph(**{"model": ScriptedModel(["x"])} | options).invoke(TASK)


def test_megabyte_task_and_draft_are_taken_whole():
    big = "word " * 220_000 + "end"
    assert loop([big], ["APPROVE"], {"task": big}, checks=["min-words=5"])[0]["draft"] == big


def test_context_beats_the_builder_among_allowed_models(stub):
    built = build_graph(model="small", allowed_models=["large"], max_iters=3)
    stub.script("x", "No.")
    assert built.invoke(TASK, context={"model": "large", "max_iters": 1})["iterations"] == 1
    assert {request["model"] for request in stub.requests} == {"large"}
    with pytest.raises(SetupError, match="not allowed"):
        built.invoke(TASK, context={"critic": "local:/some/file.gguf"})


def test_callers_recursion_limit_wins():
    built = build_graph(model=ScriptedModel(list("abcdef")), critic=ScriptedModel(["No."]))
    with pytest.raises(GraphRecursionError):
        built.invoke(TASK, {"recursion_limit": 4})


def test_stream_carries_drafts_and_only_their_tokens(stub):
    stub.script("draft one", "Too vague.", "draft two", "APPROVE")
    events, drafts = list(graph.stream(TASK, stream_mode=["messages", "updates"])), {}
    for message, _ in (event for mode, event in events if mode == "messages"):
        drafts[message.id] = drafts.get(message.id, "") + message.text
    assert list(drafts.values()) == ["draft one", "draft two"]
    updates = [pair for mode, event in events if mode == "updates" for pair in event.items()]
    assert [(node, update["draft"], update["critique"]) for node, update in updates[1:4]] == [
        ("generate", "draft one", ""),
        ("reflect", "draft one", "- Too vague."),
        ("generate", "draft two", ""),
    ]


def test_callbacks_reach_every_call(stub):
    class Counter(BaseCallbackHandler):
        calls = 0

        def on_chat_model_start(self, *args, **kwargs):
            self.calls += 1

    graph.invoke(TASK, {"callbacks": [counter := Counter()]})
    assert counter.calls == 2


def test_cancellation_reaches_the_call_in_flight():
    async def scenario():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def slow(messages):
            started.set()
            try:
                await asyncio.sleep(60)
            finally:
                cancelled.set()

        run = asyncio.create_task(build_graph(model=RunnableLambda(slow)).ainvoke(TASK))
        await started.wait()
        run.cancel()
        return await asyncio.wait_for(cancelled.wait(), 10)

    assert asyncio.run(scenario())


def test_an_agent_is_never_retried():
    calls = []

    def agent(messages):
        calls.append(messages)
        raise ConnectionError("tool failed")

    with pytest.raises(ModelError, match="tool failed"):
        build_graph(model=RunnableLambda(agent)).invoke(TASK)
    assert len(calls) == 1


def test_many_tasks_share_one_graph_and_one_pool_but_no_state(stub):
    stub.script(lambda body: "APPROVE" if is_critic(body) else prompt_of(body).split("#")[1])
    built, tasks = (
        build_graph(),
        [{"task": f"#t{n}#", "checks": [f"include=t{n}"]} for n in range(40)],
    )
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(built.invoke, tasks))
    assert stub.connections <= 8
    results += asyncio.run(built.abatch(tasks))
    assert [(r["draft"], r["usage"]["calls"]) for r in results] == [
        (f"t{n}", 2) for n in range(40)
    ] * 2


def test_one_log_event_for_each_round_without_the_draft(caplog):
    loop(["private"], ["APPROVE"])
    assert not caplog.records
    with caplog.at_level(logging.DEBUG, "reflection_graph"):
        loop(["private", "private too"], [verdict("critical", "minor"), "APPROVE"])
    events = [vars(record) for record in caplog.records if record.msg == "reflection_round"]
    keys = ("round", "is_satisfactory", "issue_count", "critical_issues", "action")
    assert [[e[key] for key in keys] for e in events] == [
        [1, False, 2, 1, "draft"],
        [2, True, 0, 0, "repair"],
    ]
    assert events[0]["task_id"] == events[1]["task_id"]
    assert "private" not in str(events)


@pytest.mark.parametrize(
    ("given", "reflects"),
    [
        ({"kind": "factual"}, False),
        ({"kind": "factual", "criteria": ["Short"]}, True),
        ({"kind": "factual", "checks": ["max-words=9"]}, True),
        ({"kind": "tool-args", "criteria": ["Short"]}, False),
        ({"kind": "tool-args", "checks": ["max-words=9"]}, True),
        ({"kind": "email"}, True),
    ],
)
def test_kind_decides_whether_to_reflect(given, reflects):
    result, _, critic = loop(["x"], [ALL_MET], given)
    assert result["stop_reason"] == ("approved" if reflects else "single_pass")
    assert bool(critic.prompts) == result["approved"] == (result["skipped"] is None) == reflects


texts = st.lists(st.sampled_from(["tea", "milk", "sugar", "lemon " * 40]), max_size=4).map(" ".join)
cut_off = texts.map(lambda text: AIMessage(text, response_metadata={"finish_reason": "length"}))
issues = st.lists(st.sampled_from(["critical", "moderate", "minor"]), max_size=3)
verdicts = st.builds(lambda s, ok: verdict(*s, satisfied=ok), issues, st.booleans())


@given(
    st.lists(texts | cut_off | st.just("tea (rest unchanged)"), min_size=1, max_size=8),
    st.lists(verdicts | st.sampled_from(["APPROVE", "No.", "{}"]), min_size=1, max_size=8),
    st.integers(1, 8),
)
def test_any_run_is_bounded_returns_its_best_and_approves_only_what_passes(drafts, replies, most):
    result, _, _ = loop(drafts, replies, checks=["include=tea", "max-words=42"], max_iters=most)

    def rank(round_):
        failed = [check["distance"] for check in round_["checks"] if not check["passed"]]
        severities = [issue["severity"] for issue in round_["issues"]]
        counts = [-severities.count(level) for level in ("critical", "moderate")]
        whole = round_["flaw"] is None, bool(round_["draft"])
        return round_["approved"], *whole, -len(failed), -sum(failed), round_["judged"], *counts

    assert result["iterations"] <= most
    assert result["usage"]["calls"] <= 3 * most
    standing = [r for r in result["rounds"] if not r["rejected"] and not r["repeat"]]
    assert max(rank(r) for r in standing if r["draft"] == result["draft"]) == max(
        map(rank, standing)
    )
    assert (
        result["approved"]
        == (result["critique"] == "APPROVE")
        == (result["stop_reason"] == "approved")
    )
    if result["approved"]:
        assert "tea" in result["draft"]
        assert len(result["draft"].split()) <= 42


def test_file_name_given_as_a_document_gets_a_warning(caplog):
    documents = ["docs/minutes.txt", "The minutes are in minutes.txt"]
    build_graph(model=ScriptedModel(["Hi."]), critic=False, checks=["max-words=3"]).invoke(
        {"task": "Greet", "documents": documents}
    )
    assert caplog.messages == [
        "A document is a text, so 'docs/minutes.txt' is not opened. Pass the file's text."
    ]
