"""`calibrate`, `check` with a model, and what the terminal shows of a judgement."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.stub import Fail
from reflection_graph.apps.evaluation.calibration import find_best_threshold, measure_verdicts
from tests.scripts import chance, small_judge

SMALL = ["-m", "small", "--small-model"]
POLICY = "After 30 days we give store credit only."


def row(name, draft, acceptable, **more):
    return {"id": name, "task": "Reply", "draft": draft, "acceptable": acceptable, **more}


ROWS = [
    row("a", "We give credit.", True),
    row("b", "We give cash.", False),
    row("c", "We give gold.", False),
    row("d", "We give no cash.", True),
    row("e", "We give store credit.", True),
]


@pytest.fixture
def calibrate(shell, folder):
    def run(rows, *args):
        lines = (line if isinstance(line, str) else json.dumps(line) for line in rows)
        (folder / "rows.jsonl").write_text("\n".join(lines))
        (folder / "policy.txt").write_text(POLICY)
        return shell("calibrate", "rows.jsonl", *SMALL, "--document", "policy.txt", *args)

    return run


def test_calibrate_counts_both_errors_names_the_rows_and_resumes(stub, calibrate):
    stub.script(small_judge("", doubts=["cash"]))
    result = json.loads(calibrate(ROWS, "--json").stdout)
    assert [x["id"] for x in result["results"] if x["approved"]] == ["a", "c", "e"]
    assert result["balanced_accuracy"][0] == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert (result["wrong_approved"]["count"], result["right_refused"]["count"]) == (1, 1)
    assert result["usage"]["calls"] == 5
    stub.script(Fail(500))
    shown = calibrate(ROWS)
    assert shown.returncode == 0 and not stub.requests
    assert (
        "c: approved, though wrong" in shown.stdout and "d: refused, though right" in shown.stdout
    )


def test_the_threshold_that_calibrate_names_gives_what_it_promised(stub, calibrate):
    def judge(body):
        question = body["messages"][-1]["content"].rpartition("\n\n")[2]
        if "polite" in question:
            return chance(0.01)
        return chance(0.7 if question.endswith(("cash.", "gold.")) else 0.999)

    stub.script(judge)
    before = json.loads(calibrate(ROWS[:3], "--json").stdout)
    after = calibrate(ROWS[:3], "--json", "--threshold", before["best"]["threshold"])
    assert before["balanced_accuracy"][0] == 0.5
    assert json.loads(after.stdout)["balanced_accuracy"] == before["best"]["balanced_accuracy"]
    assert before["best"]["balanced_accuracy"][0] == 1


def test_a_bad_row_gets_its_number_and_the_others_run(stub, calibrate):
    stub.script(small_judge(""))
    unsafe = row("z", "A", True, checks=["command=true"])
    done = calibrate(
        [ROWS[0], "{broken", row("x", "A", "maybe"), row("y", " ", True), unsafe], "--json"
    )
    first, *others = json.loads(done.stdout)["results"]
    assert done.returncode == 1 and first["approved"] and json.loads(done.stdout)["judged"] == 1
    assert [x["error"][:6] for x in others] == ["Row 2:", "Row 3:", "Row 4:", "Row 5:"]
    assert not any(x["approved"] for x in others)


def test_a_spreadsheet_serves_as_well(stub, shell, folder):
    stub.script(small_judge(""))
    (folder / "rows.csv").write_text("Task;Draft;Acceptable\nReply;Fine.;TRUE\nReply;Bad.;no\n")
    result = json.loads(shell("calibrate", "rows.csv", *SMALL, "--json").stdout)
    assert [x["acceptable"] for x in result["results"]] == [True, False]


SCORED = st.lists(st.tuples(st.booleans(), st.integers(1, 99)), max_size=30)


@given(SCORED)
def test_no_threshold_beats_the_best(pairs):
    pairs = [(True, 40), (False, 60), *pairs]
    best = find_best_threshold([{"acceptable": ok, "score": n / 100} for ok, n in pairs], 0.5)
    mean, low, high = best["balanced_accuracy"]
    assert -1e-9 <= low <= mean <= high <= 1 + 1e-9
    for bar in {n for _, n in pairs} - {min(n for _, n in pairs)}:
        assert (
            measure_verdicts([(ok, n >= bar) for ok, n in pairs])["balanced_accuracy"][0]
            <= mean + 1e-9
        )


@pytest.fixture
def files(folder):
    (folder / "policy.txt").write_text(POLICY)
    (folder / "reply.txt").write_text("We give cash.\x1b[2J\n")
    return folder


@pytest.mark.parametrize("more", [[], ["--check", "grounded"]])
def test_check_judges_a_file_and_leaves_it_alone(stub, shell, files, more):
    stub.script(small_judge("", doubts=["cash"]))
    done = shell("check", "reply.txt", "--document", "policy.txt", *SMALL, *more)
    assert done.returncode == 3 and f'The source says: "{POLICY}"' in done.stdout
    assert "\x1b" not in done.stdout and "cash" in (files / "reply.txt").read_text()
    assert all(body["max_tokens"] < 20 for body in stub.requests)


def test_check_takes_a_criterion_with_no_task(stub, shell, files):
    stub.script(small_judge(""))
    done = shell("check", "reply.txt", "--criterion", "Is brief", *SMALL)
    assert done.returncode == 0 and "pass  Is brief" in done.stdout and len(stub.requests) == 1


def test_check_asks_no_model_unless_it_must(stub, shell, files):
    assert shell("check", "reply.txt", "--check", "max-words=9").returncode == 0
    refused = shell("check", "reply.txt", "--check", "grounded")
    assert refused.returncode == 2 and "--document" in refused.stderr and not stub.requests


def test_the_terminal_shows_the_doubt_and_the_evidence(stub, shell, files):
    stub.script(small_judge("We give credit.", doubts=["cash"]))
    args = ["--draft", "reply.txt", "--document", "policy.txt", "--check", "grounded"]
    done = shell("run", "Reply", "-v", *SMALL, *args)
    assert done.stdout.startswith("We give credit.")
    assert "✗ “We give cash." in done.stderr and f"the source says: “{POLICY}”" in done.stderr


def test_file_that_already_does_the_task_names_the_way_to_change_it(stub, shell, folder):
    (folder / "note.txt").write_text("We give store credit.\n")
    stub.script(small_judge("Unused."))
    with_task = shell("fix", "note.txt", "--task", "Mention credit", "--criterion", "Kind", *SMALL)
    assert (with_task.returncode, "add --revise" in with_task.stderr) == (0, True)
    assert "--revise" not in shell("fix", "note.txt", "--check", "include=credit").stderr


def test_last_round_says_what_to_try_next(stub, shell):
    stub.script("Hello.")
    done = shell("run", "Hi", "--critic", "none", "--check", "include=tea", "--max-iters", "1")
    assert (done.returncode, "--escalate-to" in done.stderr) == (3, True)
