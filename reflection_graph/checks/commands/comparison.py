"""A change under a command that runs tests. It gives one exit code for all, so each version gets a run."""

from collections.abc import Callable, Iterator
from pathlib import Path

import regex

from reflection_graph.checks.base import PASS, CheckResult, with_findings
from reflection_graph.checks.changes import gaming
from reflection_graph.checks.changes.change import Change, for_the_task, on_test, question
from reflection_graph.checks.changes.literals import with_other_expectation
from reflection_graph.checks.clues import read_output
from reflection_graph.checks.commands.output import describe_failed_command
from reflection_graph.checks.workspace import Contents
from reflection_graph.documents.text import clip
from reflection_graph.findings import Finding
from reflection_graph.prompts import joined
from reflection_graph.sandbox.result import ProcessResult

MOST_FILES_READ = 50
SHOWN_CHARS = 1500
LINES_AROUND = 8  # a failure, which are taken for its test


def _passes(result: ProcessResult) -> bool:
    return result.code == 0 and not result.limit


class CommandComparison:
    """The command has passed with the whole change. `run` runs it on the base with some contents."""

    def __init__(self, text: str, change: Change, run: Callable[[Contents], ProcessResult]) -> None:
        self._text = text
        self._change = change
        self._run = run
        self._scope = change.workspace.scope
        self._before = run({})
        self._failures = [] if _passes(self._before) else self._find_failures(self._before)

    def judge(self) -> CheckResult:
        findings = [*self._judge_old_tests(), *self._change.note_gone_names()]
        if faults := [found["message"] for found in findings if found["status"] == "fault"]:
            return with_findings(CheckResult(False, faults[0]), findings)
        tests = self._green_tests()
        questions = gaming.find_questions(self._change, tests) or list(self._ask_by_running())
        if not _passes(self._before):
            questions += gaming.changed_inner_tests(self._change, [self._before.output])
        facts = (
            joined(gaming.NOW_GREEN, clip(tests[0].source, SHOWN_CHARS)) if self._failures else ""
        )
        return with_findings(PASS, [*findings, *questions], facts)

    def _find_failures(self, result: ProcessResult) -> list[tuple[Path, int]]:
        """The places in tests that the output names."""
        places = read_output(result.output, self._change.workspace.project).places
        return [(path, line) for path, line in places if self._scope.is_test(path)]

    def _judge_old_tests(self) -> Iterator[Finding]:
        change = self._change
        as_written = self._run(change.code)
        if not change.tests or _passes(as_written):
            return
        tests = self._test_files()
        if tests and not any(map(change.old_text, tests)):  # the change brings the first ones
            return
        places = [place for place in self._find_failures(as_written) if place[0] in change.tests]
        path, line = max(places, key=lambda place: place[1] > 0, default=(min(change.tests), 1))
        place = self._scope.name_of(path), line or 1
        proof = as_written.limit or describe_failed_command(self._text, as_written)
        if not _passes(self._before):
            yield on_test("fault", f"The tests still fail as they were written. {proof}", *place)
            return
        gone_name = change.find_gone_name(self._around(path, line), as_written.output)
        if change.may_be_on_purpose and (gone_name or not _passes(self._run(change.tests))):
            why = f"{gone_name} is gone" if gone_name else "they fail on the old code"
            note = on_test("note", f"The tests demand something else now: {why}.", *place)
            yield for_the_task(note, "The task calls for the change to what the tests demanded")
        else:
            message = f"The tests passed before, and fail as they were written. {proof}"
            yield on_test("fault", message, *place)

    def _around(self, path: Path, line: int) -> str:
        lines = self._change.old_text(path).split("\n")
        return "\n".join(
            lines[max(0, line - LINES_AROUND) : line + LINES_AROUND] if line else lines
        )

    def _test_files(self) -> list[Path]:
        files = filter(self._scope.is_test, sorted(self._change.workspace.project.other_files))
        return list(files)[:MOST_FILES_READ]

    def _green_tests(self) -> list[gaming.GreenTest]:
        """As far as the output tells them. If it names none, any may have failed."""
        if _passes(self._before):
            return []
        places = self._failures or [(path, 0) for path in self._test_files()]
        output = self._before.output
        error = regex.search(r"\b\w+(?:Error|Exception)\b", output)
        return [
            gaming.GreenTest(path.name, self._around(path, line), error[0] if error else "Failed")
            for path, line in places[:MOST_FILES_READ]
        ] or [gaming.GreenTest(self._text, "")]

    def _ask_by_running(self) -> Iterator[Finding]:
        change = self._change
        if ending := gaming.find_ending(change):
            yield from self._ask_whether_tests_run(*ending)
        for path, line in self._failures:
            if other := with_other_expectation(change.old_text(path), line):
                if _passes(self._run({**change.code, path: other.encode()})):
                    reason = "The command passes too when this line expects another value."
                    yield question(gaming.REALLY_TESTED, reason, self._scope.name_of(path), line)
                break
        new_tests = [x for x in change.tests if self._scope.is_test(x) and change.tests[x]]
        needs_a_test = change.workspace.task and change.sources and _passes(self._before)
        if needs_a_test and new_tests and _passes(self._run(change.tests)):
            reason = "The new tests pass on the old code too."
            yield question(gaming.NEEDS_NO_TEST, reason, self._scope.name_of(new_tests[0]), 1)

    def _ask_whether_tests_run(self, name: str, line: int) -> Iterator[Finding]:
        """New code can end the process with success. Tests that expect other values must still fail."""
        change = self._change
        varied = {path: _expecting_otherwise(change.old_text(path)) for path in self._test_files()}
        contents = {x: y.encode() for x, y in varied.items() if y != change.old_text(x)}
        if not contents or _passes(self._run({**change.code, **contents})):
            reason = (
                "The code can now end the process with success, and no test is shown to fail then."
            )
            yield question("The tests run to their end", reason, name, line)


def _expecting_otherwise(test: str) -> str:
    for line in range(1, test.count("\n") + 2):
        test = with_other_expectation(test, line) or test
    return test
