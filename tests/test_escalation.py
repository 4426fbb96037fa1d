"""`escalate_to`: a strong model takes over where a cheap one has failed."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from benchmarks.stub import Fail, Say, is_critic
from reflection_graph import Report, SetupError, build_graph, resume_command
from reflection_graph.testing import ScriptedModel
from tests.scripts import TASK, loop, verdict

BOTH = ["include=tea", "include=milk"]
THREAD = {"configurable": {"thread_id": "1"}}


def escalating(cheap, strong, **options):
    model = ScriptedModel(strong)
    return loop(cheap, escalate_to=model, **{"checks": BOTH} | options)[0], model


def writers(result):
    return "".join("S" if round_["escalated"] else "c" for round_ in result["rounds"])


def by_model(body):
    if is_critic(body):
        return "APPROVE"
    return Say("Tea with milk." if body["model"] in ("big", "gpt-4o") else "Tea.")


def test_strong_model_is_not_asked_if_the_cheap_one_succeeds_with_its_last_draft():
    result, strong = escalating(["a", "b", "tea, milk"], ["unused"])
    assert (writers(result), strong.prompts, result["usage"]["strong_tokens"]) == ("ccc", [], 0)


def test_strong_model_gets_the_best_draft_and_its_problems():
    result, strong = escalating(["Water.", "Green tea.", "Juice."], ["Green tea with milk."])
    assert (writers(result), result["approved"], result["iterations"]) == ("cccS", True, 4)
    (prompt,) = strong.prompts
    assert "Green tea." in prompt and '"milk" is missing' in prompt and "Juice" not in prompt
    usage = result["usage"]
    assert 0 < usage["strong_tokens"] < usage["input_tokens"] + usage["output_tokens"]


@pytest.mark.parametrize(
    ("cheap", "strong", "expected", "stop"),
    [
        (["tea"], list("abcdef"), "cccSSSSS", "max_iters"),
        (["tea"], ["x"], "cccSSS", "stalled"),
        (["tea", *"abcde"], ["x", "tea, milk"], "cccccSS", "approved"),
    ],
)
def test_each_model_has_its_own_drafts_and_its_own_stall(cheap, strong, expected, stop):
    result, _ = escalating(cheap, strong, max_iters=5)
    assert (writers(result), result["stop_reason"]) == (expected, stop)
    assert result["draft"].startswith("tea")


def test_emergency_brake_leaves_room_for_both():
    drafts = [f"draft {n}" for n in range(200)]
    result, _ = escalating(drafts[:100], drafts[100:], max_iters=100)
    assert (result["iterations"], result["stop_reason"]) == (200, "max_iters")


def test_budget_covers_both_and_a_halt_is_no_reason_to_escalate():
    result, strong = escalating(list("abc"), list("def"), max_calls=4)
    assert (writers(result), result["stop_reason"]) == ("cccS", "budget")
    result, strong = escalating(["a", ValueError("broken")], ["tea, milk"])
    assert (result["stop_reason"], strong.prompts) == ("error", [])


def test_strong_model_also_judges_unless_a_critic_is_named():
    cheap = ScriptedModel(["One.", verdict("critical")])
    strong = ScriptedModel(["Two.", "APPROVE"])
    result = build_graph(model=cheap, escalate_to=strong, max_iters=1).invoke(TASK)
    assert (result["draft"], result["approved"], len(cheap.prompts)) == ("Two.", True, 2)
    strong = ScriptedModel(["Two."])
    result, _, _ = loop(["One."], [verdict("critical"), "APPROVE"], escalate_to=strong, max_iters=1)
    assert (result["approved"], len(strong.prompts)) == (True, 1)


def test_thread_resumes_with_the_strong_model_and_its_next_task_with_the_cheap_one(stub):
    stub.script(by_model, Fail(400), by_model)
    models = {"model": "small", "escalate_to": "big", "critic": False}
    graph = build_graph(**models, checks=BOTH, max_iters=1, checkpointer=InMemorySaver())
    assert graph.invoke(TASK, THREAD)["stop_reason"] == "error"
    result = graph.invoke(resume_command(graph.get_state(THREAD)), THREAD)
    assert [round_["model"] for round_ in result["rounds"]] == ["small", "big"]
    assert "by big" in Report(result).html()
    assert writers(graph.invoke(TASK, THREAD)) == "cS"


def test_reviewer_is_asked_only_after_both_and_an_edit_is_not_written_over():
    cheap, strong = ScriptedModel(["a"]), ScriptedModel(["b", "tea, milk"])
    options = {"critic": False, "checks": BOTH, "max_iters": 1, "review": "unapproved"}
    graph = build_graph(model=cheap, escalate_to=strong, checkpointer=InMemorySaver(), **options)
    assert writers(graph.invoke(TASK, THREAD)) == "cS"
    assert graph.invoke(Command(resume={"draft": "mine"}), THREAD)["draft"] == "mine"
    result = graph.invoke(Command(resume={"feedback": "Add both"}), THREAD)
    assert (result["draft"], result["rounds"][-1]["escalated"]) == ("tea, milk", True)


def test_each_model_has_its_own_price(stub):
    counts = {"prompt_tokens": 1000, "completion_tokens": 0, "total_tokens": 1000}
    stub.script(lambda body: Say(by_model(body).content, usage=counts))
    options = {"model": "small", "critic": False, "checks": BOTH, "max_iters": 1}
    result = build_graph(**options, escalate_to="gpt-4o", price=(0.1, 0.1)).invoke(TASK)
    assert result["usage"]["cost_usd"] == pytest.approx(0.0001 + 0.0025)
    stub.script(by_model)
    with pytest.raises(SetupError, match="price of big"):
        build_graph(**options | {"model": "gpt-4o-mini"}, escalate_to="big", max_cost=1).invoke(
            TASK
        )
    assert stub.requests == []


def test_shell_says_who_takes_over(stub, shell):
    stub.script(by_model)
    done = shell("run", "Write", "-m", "small", "--escalate-to", "big", "--check", BOTH[1], "-v")
    assert (done.returncode, done.stdout) == (0, "Tea with milk.\n")
    assert done.stderr.count("big takes over.") == 1


def test_eval_compares_it_with_each_model_alone(stub, shell, folder):
    stub.script(by_model)
    rows = [{"task": f"Write {n}", "checks": [check]} for n, check in enumerate(BOTH)]
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    line = ["eval", "tasks.jsonl", "-m", "small", "--critic", "none", "--no-judge"]
    arms = json.loads(shell(*line, "--escalate-to", "big", "--json").stdout)["arms"]
    solved = {name: arm["solved"] for name, arm in arms.items()}
    assert solved == {"single": 1, "cheap": 1, "strong": 2, "reflect": 2}
    assert arms["strong"]["strong_tokens"] == arms["strong"]["tokens"]
    assert arms["cheap"]["strong_tokens"] == 0 < arms["reflect"]["strong_tokens"]
    assert "--escalate-to" in shell(*line, "--arms", "strong").stderr


def test_strong_model_judges_again_what_the_cheap_one_refused():
    cheap, strong = (
        ScriptedModel(["Paris.", verdict("critical")]),
        ScriptedModel(["Paris.", "APPROVE"]),
    )
    result = build_graph(model=cheap, escalate_to=strong, max_iters=1).invoke(TASK)
    assert (result["draft"], result["approved"]) == ("Paris.", True)
