"""`calibrate --max-risk`: thresholds with an exact binomial bound."""

import asyncio
import json
import math
import random
import tomllib

import pytest
import regex

from reflection_graph.apps.evaluation.risk import bound_risk, most_errors, rows_needed
from reflection_graph.settings.resolved import Settings
from tests.scripts import chance


@pytest.mark.parametrize("risk", [0.01, 0.05, 0.2])
def test_bound_is_the_exact_one(risk):
    def at_most(errors, rows):
        terms = (math.comb(rows, k) * risk**k * (1 - risk) ** (rows - k) for k in range(errors + 1))
        return sum(terms)

    for rows in range(0, 400, 13):
        allowed = most_errors(rows, risk)
        assert at_most(allowed, rows) <= 0.05 < at_most(allowed + 1, rows)
    needed = rows_needed(risk)
    assert (most_errors(needed - 1, risk), most_errors(needed, risk)) == (-1, 0)


def found(scores, risk):
    """`scores` are pairs of label and score."""

    async def judge_with(settings):
        return [
            {
                "acceptable": is_right,
                "score": score,
                "approved": score >= settings.threshold,
                "doubted": settings.faults_below <= score < settings.threshold,
                "error": None,
            }
            for is_right, score in scores
        ]

    async def search():
        return await bound_risk(await judge_with(Settings.of()), risk, Settings.of(), judge_with)

    return asyncio.run(search())


def test_true_risk_exceeds_the_bound_in_few_samples():
    rng = random.Random(0)
    exceeded = 0
    for _ in range(200):
        scores = [(False, rng.random()) for _ in range(60)]
        report = found(scores + [(True, rng.random() ** 0.2) for _ in range(20)], 0.1)
        assert report["wrong_approved"]["count"] == most_errors(60, 0.1)
        assert report["right_faulted"]["count"] == 0
        exceeded += 1 - report["threshold"] > 0.1  # the share of all wrong drafts above it
    assert exceeded <= 10


def test_judge_that_is_certain_of_wrong_drafts_has_no_threshold():
    assert found([(False, 1.0)] * 2 + [(False, 0.1)] * 60, 0.05)["threshold"] is None


@pytest.fixture
def calibrate(stub, shell, folder):
    def judge(body):
        question = body["messages"][-1]["content"].rpartition("\n\n")[2]
        marks = regex.findall(r"We give (\d+)", question)
        return chance(int(marks[0]) / 100) if marks else chance(0.001)

    def run(wrong, right, *args):
        rows = [
            {"task": "Reply", "draft": f"We give {mark}.", "acceptable": mark in right}
            for mark in [*wrong, *right]
        ]
        (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        (folder / "policy.txt").write_text(f"They give {list(range(100))}.")
        judged = ["--document", "policy.txt", "--check", "grounded", "--critic", "none"]
        return shell("calibrate", "rows.jsonl", "-m", "small", "--small-model", *judged, *args)

    stub.script(judge)
    return run


def test_printed_lines_are_configuration_that_keeps_the_promise(calibrate):
    wrong, right = range(2, 60, 4), range(31, 99, 8)
    done = calibrate(wrong, right, "--max-risk", 0.2)
    lines = tomllib.loads("\n".join(regex.findall(r"(?m)^\w*threshold = .*", done.stdout)))
    flags = ["--threshold", lines["threshold"], "--fault-threshold", lines["fault_threshold"]]
    results = json.loads(calibrate(wrong, right, *flags, "--json").stdout)["results"]
    assert done.returncode == 0
    assert not any(row["approved"] for row in results if not row["acceptable"])
    assert all(row["approved"] or row["doubted"] for row in results if row["acceptable"])
    doubted = sum(row["doubted"] for row in results)
    assert 0 < doubted < len(results) and f"in doubt: {doubted} of {len(results)}" in done.stdout


def test_too_few_rows_are_told_how_many_it_takes(calibrate):
    done = calibrate([10, 20], [90], "--max-risk", 0.05)
    assert done.returncode == 3 and "at least 59 wrong drafts, and there are 2" in done.stdout
    assert "threshold =" not in done.stdout
