import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.stub import Fail, prompt_of
from reflection_graph.apps.evaluation.summary import paired_interval, recommend, wilson_interval
from tests.scripts import small_judge


def learner(body):
    """Writes `tea` only when it has been told that it is missing."""
    prompt = prompt_of(body)
    if "winner" in prompt:
        return {"winner": "A" if prompt.find("some tea") < prompt.find("some milk") else "B"}
    if "Review the draft" in prompt:
        return "APPROVE"
    return Fail(400) if "crash" in prompt else "some tea" if "missing" in prompt else "some milk"


def suite(folder, rows):
    (folder / "suite.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-16")
    return ["eval", "suite.jsonl", "--critic", "none", "--json"]


def test_arms_share_the_first_draft_hide_checks_and_resume(folder, stub, shell):
    stub.script(learner)
    rows = [
        {
            "id": n,
            "task": f"t{n}",
            "checks": ["include=tea"],
            "hidden_checks": ["end=tea", "exclude=zebra"],
        }
        for n in range(12)
    ]
    command = suite(folder, [*rows, {"id": "c", "task": "crash", "checks": ["json"]}, {"task": ""}])
    report = json.loads(shell(*command, "--report", "eval.html").stdout)
    arms = report["arms"]
    assert {name: arm["solved"] for name, arm in arms.items()} == {
        "single": 0,
        "resample": 0,
        "plain": 0,
        "reflect": 12,
    }
    assert (arms["plain"]["false_approvals"], arms["reflect"]["false_approvals"]) == (12, 0)
    assert arms["reflect"]["by_budget"] == [0, 12 / 14, 12 / 14]
    assert arms["resample"]["repeated_errors"] == 24
    assert {crash["id"] for crash in report["crashed"]} == {"c", "row 14"}
    assert "beats resampling" in report["recommendation"]
    assert len(stub.requests) == 12 * (1 + 2 + 1 + 1) + 4
    assert "zebra" not in str(stub.requests)
    stub.script(learner)
    assert json.loads(shell(*command).stdout)["recommendation"] == report["recommendation"]
    assert all("crash" in prompt_of(request) for request in stub.requests)


@pytest.mark.parametrize(("biased", "vote"), [(False, "win"), (True, "tie")])
def test_judge_must_agree_in_both_orders(folder, stub, shell, biased, vote):
    stub.script(
        lambda body: {"winner": "A"} if biased and "winner" in prompt_of(body) else learner(body)
    )
    report = json.loads(shell(*suite(folder, [{"task": "t", "checks": ["include=tea"]}])).stdout)
    assert (report["arms"]["single"]["model_judged"], report["saw_scorer"]) == ({vote: 1}, 1)
    assert report["recommendation"].startswith("Too few tasks")


@pytest.mark.external
def test_trusted_checks_need_the_flag(folder, stub, shell):
    command = suite(
        folder, [{"task": "t", "checks": ["max-words=9"], "hidden_checks": ["command=true"]}]
    )
    assert ("--trust-checks" in shell(*command).stderr, stub.requests) == (True, [])
    assert json.loads(shell(*command, "--trust-checks").stdout)["arms"]["single"]["solved"] == 1


def test_no_gain_on_many_tasks_does_not_pay():
    arm = {"reflect_gain": paired_interval(1, 1, 200), "scored": 200, "model_judged": {}}
    assert "does not pay" in recommend({"single": arm})


def test_wilson_interval_has_its_textbook_value():
    assert wilson_interval(81, 263) == pytest.approx([0.308, 0.2553, 0.3662], abs=1e-4)


@given(st.integers(0, 50), st.integers(0, 50), st.integers(1, 50))
def test_paired_interval_mirrors_when_the_arms_swap(wins, losses, ties):
    gain, low, high = paired_interval(wins, losses, wins + losses + ties)
    assert paired_interval(losses, wins, wins + losses + ties) == pytest.approx(
        [-gain, -high, -low]
    )
    assert -1 <= low < gain < high <= 1


def test_grounded_scores_and_checks_in_every_arm(folder, stub, shell):
    stub.script(small_judge("Tea is blue.", "Tea is green.", doubts=["blue"]))
    row = {"task": "Describe tea", "documents": ["Tea is green."], "checks": ["grounded"]}
    done = shell(*suite(folder, [row]), "--small-model", "--no-judge", "--max-calls", 8)
    solved = {name: arm["solved"] for name, arm in json.loads(done.stdout)["arms"].items()}
    assert solved == {"single": 0, "resample": 1, "plain": 1, "reflect": 1}
