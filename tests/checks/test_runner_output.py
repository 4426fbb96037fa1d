"""Feedback on failing tests. The files in runner_output/ are what each runner really printed."""

import time
from pathlib import Path

import pytest

from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput
from reflection_graph.checks.commands.output import describe_failed_command
from reflection_graph.checks.running import MAX_FEEDBACK_CHARS
from reflection_graph.sandbox.result import ProcessResult
from reflection_graph.sandbox.scratch import Sandbox
from tests.projects import NODE, write

SAMPLES = Path(__file__).with_name("runner_output")


def describe(output):
    feedback = describe_failed_command("t", ProcessResult(1, output, "", None, False, "/shop"))
    assert len(feedback) <= MAX_FEEDBACK_CHARS
    return feedback


def read_sample(name):
    return (SAMPLES / f"{name}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("runner", "comparison"),
    [
        ("node-tap", "-1 !== 5"),
        ("node-spec", "-1 !== 5"),
        ("jest", "Received: -1"),
        ("vitest", "expected -1 to deeply equal 5"),
        ("mocha", "-1 !== 5"),
        ("unittest", "-1 != 5"),
        ("pytest", "-1 != 5"),
        ("cargo", "left: -1"),
        ("go", "got -1, want 5"),
    ],
)
def test_names_come_first_and_the_runners_own_frames_are_gone(runner, comparison):
    names, _, details = describe(read_sample(runner)).partition("\n")
    assert all(word in names.lower() for word in ("numbers", "negatives", "doubles"))
    assert "zero" not in names.lower()
    assert comparison in details
    assert "no negatives" in details
    assert not [text for text in ("node:", "/rustc/", "testing.go", "/shop/") if text in details]


def test_group_of_tests_is_not_counted_as_one():
    assert "3 tests failed" in describe(read_sample("node-tap"))
    assert "3 tests failed" in describe(read_sample("node-spec"))


def test_error_outside_any_report_is_kept():
    assert "SyntaxError: Unexpected token" in describe(read_sample("node-crash"))


def test_pytest_without_tracebacks_is_read_from_its_summary():
    summary = read_sample("pytest").partition("short test summary info")[2]
    assert "3 tests failed: test_sum.py::Sum::test_doubles;" in describe(summary)


def test_unknown_runner_has_its_failures_moved_up():
    chatter = "working\n" * 200
    feedback = describe(f"begun\n{chatter}[FAIL] adds\n{chatter}[FAIL] rounds\n{chatter}ended")
    assert feedback.startswith("`t` exited with 1:\n[FAIL] adds\n[FAIL] rounds\n\nbegun")
    assert feedback.endswith("ended")


@pytest.mark.parametrize(
    "output", ["a.js\n  1:1  error  no-var\n✖ 1 problem (1 error)", "ERROR: no such file", "FAIL"]
)
def test_output_that_is_not_of_tests_is_passed_on(output):
    assert describe(output) == f"`t` exited with 1:\n{output}"


def test_names_that_do_not_fit_are_counted_and_one_message_stays():
    output = "".join(f"not ok {n} - case {n}\n  {'why ' * 20}\n" for n in range(9000))
    started = time.process_time()
    names, _, details = describe(output).partition("\n")
    assert time.process_time() - started < 5
    assert names.endswith(f"and {9000 - names.count('case')} more")
    assert details.startswith("case 0: why")


def test_pytest_check_names_every_test_despite_long_messages(folder):
    tests = [f"def test_number_{n}(): assert f(), 'why ' * 200" for n in range(40)]
    write({"tests/test_with_a_long_name.py": "\n".join(["from solution import f", *tests])})
    check = parse_check("pytest=tests", Sandbox(mode="none"))
    feedback = check.run(CheckInput("def f(): return 0")).feedback
    names = "; ".join(f"test_number_{n}" for n in range(40))
    assert feedback.startswith(
        f"40 of 40 tests failed in tests/test_with_a_long_name.py: {names}\n"
    )
    assert "why why" in feedback
    assert len(feedback) <= MAX_FEEDBACK_CHARS


@pytest.mark.external
def test_npm_test_names_all_three_failures(folder):
    more = "".join(
        f"require('node:test')('{name}', () => require('node:assert').equal(sum(1, 1), 2));\n"
        for name in ("doubles", "counts")
    )
    write(NODE | {"test/sum.test.js": NODE["test/sum.test.js"] + more})
    check = parse_check("command=npm test", Sandbox(file=folder / "src/sum.js", in_place=True))
    feedback = check.run(CheckInput(NODE["src/sum.js"])).feedback
    assert feedback.startswith(
        "`npm test` exited with 1, and 3 tests failed: adds; doubles; counts"
    )
    assert "node:" not in feedback
