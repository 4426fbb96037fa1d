"""Finds the failing tests in what a test runner printed.

Only the wording of feedback rests on this. The exit code decides whether the draft passes, and
output that is not recognised is passed on.
"""

from typing import NamedTuple

import click
import regex

from reflection_graph.checks.failures import Failure, format_failures
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.sandbox.result import ProcessResult, clip_middle

_MAX_LINE_CHARS = 1000
_MAX_COMMAND_CHARS = 200
_MAX_REST_CHARS = 500
_MAX_CALLED_OUT_CHARS = 500
_MAX_UNKNOWN_OUTPUT_CHARS = 1000


class _Format(NamedTuple):
    """How a runner reports failures. Each field is a pattern, in which `^` starts a line.

    Attributes:
        heading: Starts the report on one test, and captures its `name`.
        end: Ends such a report, as the next heading also does.
        after: If the output has this, the reports are read from there on.
        message: The lines of a report that say what went wrong, if the rest is source code.
    """

    heading: str
    end: str
    after: str = ""
    message: str = ""


# If two formats find equally many failures, the earlier one is used.
_FORMATS = {
    "TAP": _Format(
        r"^ *not ok\b *\d* *(?:- )?(?P<name>(?!.*# (?:TODO|SKIP)).+)",
        end=r"^ *(?:\.\.\.$|ok\b|not ok\b|1\.\.\d|# Subtest)",
    ),
    "node --test": _Format(
        r"^ *✖ (?P<name>.+) \([\d.]+ms\)$",
        end=r"^ *[✔▶ℹ﹣] |^test at ",
        after=r"^✖ failing tests:",
    ),
    "Jest": _Format(
        r"^  ● (?!Console$)(?P<name>.+)",
        end=r"^(?:PASS|FAIL|Test Suites:) |^  ● |^-+\|",
        after=r"^Summary of all failing tests",
    ),
    "Vitest": _Format(r"^ FAIL  (?P<name>.+)", end=r"^⎯"),
    "Mocha": _Format(
        r"^  \d+\) (?P<name>.*(?:\n {7,}\S.*){0,9}?):$",
        end=r"^\n\n\n",
        after=r"^  \d+ failing$",
    ),
    "unittest": _Format(r"(?<=^={70}\n)(?:FAIL|ERROR): (?P<name>.+)", end=r"^={70}|^Ran \d+ test"),
    "pytest": _Format(
        r"^_+ (?P<name>[^_ \n].*) _+$",
        end=r"^={3,} |^-+ coverage",
        after=r"^=+ (?:ERRORS|FAILURES) =+$",
        message=r"^[E>] ",
    ),
    "pytest's summary": _Format(r"^(?:FAILED|ERROR) (?P<name>\S+\.py\b.*?)(?: - |$)", end=r"^=+ "),
    "cargo test": _Format(r"^---- (?P<name>.+) stdout ----$", end=r"^failures:$"),
    "go test": _Format(r"^ *--- FAIL: (?P<name>\S+).*", end=r"^(?:FAIL|ok|===)\s|^ *--- "),
}

# This matches a frame of a stack. Those of Python, Rust and Go take more than one line.
_FRAME = lazy_pattern(
    r"""(?mx)
    ^[ ]*File[ ]".*",[ ]line[ ]\d+.*(?:\n[ ]{4}.*)*
    | ^[ ]*\d+:[ ].*\n[ ]+at[ ].*
    | ^[ \t]*(?:at|❯|\#)[ ].*(?::\d+|\(index[ ]\d+\)|\(<anonymous>\)|\(Native[ ]Method\)).*
    | ^[ ]+\S.*[ ]\(\S+:\d+:\d+\)$
    | ^[ ]+(?:node:\S+|async[ ].*\(index[ ]\d+\))$
    | ^\S.*\n\t\S+\.go:\d+.*
    """
)
# This matches the place of a frame in a runner, a library or the language itself.
_FOREIGN_PLACE = lazy_pattern(
    r"node:|node_modules|\(index \d+\)|\(<anonymous>\)|site-packages|/lib/python\d|<frozen |/rustc/"
    r"|/\.cargo/|/gems/|/src/(?:testing|runtime)/|\bat (?:java|jdk|sun|org\.(?:junit|apache|gradle))\b"
)
# This matches a line that says nothing about a failure.
_NOISE_LINE = lazy_pattern(
    r"""(?x)
    \s*(?:
        [-=_~^⎯ ]*$                                     # a rule, or marks below a source line
      | ok[ ]\d | [✓✔▶ℹ] | ---[ ]PASS | ===[ ]RUN | test[ ].*[ ]\.\.\.[ ]ok$
      | TAP[ ]version | 1\.\.\d | \.\.\.$ | \#[ ](?:Subtest|duration_ms|(?:suites|cancelled|skipped|todo)[ ]\d)
      | ✖[ ]failing[ ]tests: | test[ ]at[ ]\S+$ | ⎯ | location:[ ]'
      | duration_ms: | failureType: | generatedMessage: | operator: | code:[ ]'ERR_ | (?:stack|error):[ ]\|-$
      | Traceback[ ]\(most | stack[ ]backtrace: | note:[ ].*RUST_BACKTRACE | node:internal
    )"""
)
# This matches a line in a quotation of source code, other than the one that is pointed at.
_QUOTED_SOURCE = lazy_pattern(r"\s*\d* ?\|")
# Node reports a group of tests as one more failure.
_GROUP_FAILURE = "failureType: 'subtestsFailed'"
# This matches a line with which an unknown runner may name a failing test.
_FAILURE_MARK = lazy_pattern(
    r"\b(?:FAIL|FAILED|FAILURE|Failed|Failure)\b|\(fail\)|<<< ERROR|^\s*(?:[✖✗✘✕×]|\d+\)) "
)


def describe_failed_command(command_line: str, result: ProcessResult) -> str:
    """Write the feedback on a command that failed. If it ran tests, those that failed come first."""
    output = _clean(result)
    exit_notice = f"`{clip(command_line, _MAX_COMMAND_CHARS)}` exited with {result.code}"
    readings = [_read(output, runner_format) for runner_format in _FORMATS.values()]
    failures, rest = max(readings, key=lambda reading: len(reading[0]))
    if not failures:
        return f"{exit_notice}:\n{_shorten_unknown(output)}".strip()
    count = "1 test" if len(failures) == 1 else f"{len(failures)} tests"
    rest = clip_middle(rest, _MAX_REST_CHARS)
    labelled_rest = f"Other output:\n{rest}" if rest else ""
    return format_failures(f"{exit_notice}, and {count} failed", failures, labelled_rest)


def _clean(result: ProcessResult) -> str:
    """Return the output without colours or very long lines, and with relative paths."""
    output = click.unstyle(f"{result.stdout}\n{result.stderr}")
    if result.working_folder:
        output = output.replace(f"file://{result.working_folder}/", "")
        output = output.replace(f"{result.working_folder}/", "")
    return "\n".join(clip(line.rstrip(), _MAX_LINE_CHARS) for line in output.splitlines())


def _read(output: str, runner_format: _Format) -> tuple[list[Failure], str]:
    """Return the failures that the output has in this format, and whatever else it says."""
    start = 0
    if runner_format.after and (marker := regex.search(f"(?m){runner_format.after}", output)):
        start = marker.end()
    headings = list(regex.finditer(f"(?m){runner_format.heading}", output, pos=start))
    if not headings:
        return [], output

    end_pattern = regex.compile(f"(?m){runner_format.end}")
    limits = [heading.start() for heading in headings[1:]] + [len(output)]
    failures = []
    reported_lines: set[str] = set()
    for heading, limit in zip(headings, limits, strict=True):
        end = end_pattern.search(output, heading.end(), limit)
        report = output[heading.end() : end.start() if end else limit]
        reported_lines.update(line.strip() for line in (heading[0] + report).splitlines())
        if _GROUP_FAILURE not in report:
            name = " ".join(heading["name"].split())
            failures.append(Failure(name, _condense(report, runner_format)))

    other_lines = _list_telling_lines(_drop_foreign_frames(output))
    rest = [line.strip() for line in other_lines if line.strip() not in reported_lines]
    return failures, "\n".join(rest)


def _condense(report: str, runner_format: _Format) -> str:
    """Put the message of a report first and the project's own frames last, and drop the others."""
    frames = [frame for frame in _FRAME.findall(report) if not _FOREIGN_PLACE.search(frame)]
    lines = _list_telling_lines(_FRAME.sub("", report))
    lines = [line for line in lines if not _QUOTED_SOURCE.match(line)]
    if runner_format.message:
        lines = [line for line in lines if regex.match(runner_format.message, line)] or lines
    lines += _list_telling_lines("\n".join(frames))
    return "\n  ".join(line.strip() for line in lines)


def _shorten_unknown(output: str) -> str:
    """Keep the output's start and end. If that leaves lines out, those that say "FAIL" come first."""
    lines = _list_telling_lines(_drop_foreign_frames(output))
    whole = "\n".join(lines)
    called_out = [line.strip() for line in lines if _FAILURE_MARK.search(line)]
    if len(whole) < _MAX_UNKNOWN_OUTPUT_CHARS or not called_out:
        return clip_middle(whole, _MAX_UNKNOWN_OUTPUT_CHARS)
    opening = clip("\n".join(dict.fromkeys(called_out)), _MAX_CALLED_OUT_CHARS)
    return f"{opening}\n\n{clip_middle(whole, _MAX_UNKNOWN_OUTPUT_CHARS - len(opening) // 2)}"


def _drop_foreign_frames(text: str) -> str:
    return _FRAME.sub(lambda frame: "" if _FOREIGN_PLACE.search(frame[0]) else frame[0], text)


def _list_telling_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if not _NOISE_LINE.match(line)]
