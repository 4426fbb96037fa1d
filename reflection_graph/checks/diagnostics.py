"""What a program is given of a draft, and the places in the draft that its output points at.

A linter reports a fault as `FILE:LINE: message` or `FILE:LINE:COLUMN: message`.
"""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import click

from reflection_graph.checks.base import CheckInput, DetailedResult, fault_distance
from reflection_graph.checks.running import MAX_NOTE_CHARS
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.sandbox.result import ProcessResult

Span = tuple[int, int]

# This matches ":3:7:" or ":3:" after a file's name. markdownlint ends it with a space instead.
_POSITION = lazy_pattern(r":(?P<line>[0-9]{1,9})(?::(?P<column>[0-9]{1,9}))?[: ]")
_MAX_PATH_CHARS = 1000
_STDIN_NAMES = {"-", "stdin", "<stdin>", "/dev/stdin", "(standard input)", "<text>"}
_LINE = lazy_pattern(r"(?m)^.*$")
# This matches a word such as "don't" or "e-mail", or else a run of marks such as "!!".
_TOKEN = lazy_pattern(r"\w++(?:['’-]\w++)*+|[^\w\s]++")
# Linters count columns in characters, in bytes or, if written in JavaScript, in units of UTF-16.
_COLUMN_UNITS = [("utf-32-le", 4), ("utf-8", 1), ("utf-16-le", 2)]


class Diagnostic(NamedTuple):
    """One complaint of a linter. Its line and column are those of the file, and start at 1."""

    message: str
    line_number: int
    column: int | None

    @property
    def is_note(self) -> bool:
        """Whether the linter marks it as a note, which mostly explains another diagnostic."""
        return self.message.startswith("note:")


def get_content(check_input: CheckInput) -> str | bytes:
    """Return what a program is to read: the bytes of the draft's file if it has one, else text."""
    file = check_input.file
    if file and file.to_bytes:
        return file.to_bytes(check_input.draft)
    return check_input.draft.rstrip("\n") + "\n"


def parse_diagnostics(
    result: ProcessResult, draft_path: str, check_input: CheckInput
) -> list[Diagnostic]:
    """Read the diagnostics on the draft, which the program knew as `draft_path`, each once."""
    names = [draft_path]
    if check_input.file:  # A linter that reads stdin can be told the file's real name.
        path = check_input.file.path
        names += [str(path), str(path.absolute())]
    draft_paths = {_to_absolute(name, result) for name in names}

    def names_draft(name: str) -> bool:
        # Vale calls its input "stdin.md", which could also be another file's name.
        is_stdin = name in _STDIN_NAMES or (result.read_stdin and name.startswith("stdin."))
        return is_stdin or _to_absolute(name, result) in draft_paths

    # A name such as "10:30:00.md" holds what looks like a position, so that is passed over.
    positions_to_try = 1 + max(path.count(":") for path in draft_paths)
    diagnostics = []
    for line in click.unstyle(f"{result.stdout}\n{result.stderr}").split("\n"):
        positions = list(_POSITION.finditer(line, endpos=_MAX_PATH_CHARS, overlapped=True))
        for position in positions[:positions_to_try]:
            message = line[position.end() :].strip()
            if message and names_draft(line[: position.start()].strip()):
                column = int(position["column"]) if position["column"] else None
                diagnostics.append(Diagnostic(message, int(position["line"]), column))
                break
    return list(dict.fromkeys(diagnostics))


def build_failure(
    feedback: str, diagnostics: Sequence[Diagnostic], check_input: CheckInput
) -> DetailedResult:
    """Build the verdict on a draft with these diagnostics, of which there is at least one."""
    spans = []
    notes = []
    for diagnostic, span in locate(diagnostics, check_input):
        if span:
            spans.append(span)
            notes.append(clip(diagnostic.message, MAX_NOTE_CHARS))
    distance = fault_distance(len(diagnostics))
    return DetailedResult(False, feedback, distance, spans=spans, notes=notes)


def locate(
    diagnostics: Sequence[Diagnostic], check_input: CheckInput
) -> Iterator[tuple[Diagnostic, Span | None]]:
    """Give each diagnostic the span of its word in the draft, or of its line if it has no column.

    A diagnostic on a line that the draft does not have gets None.
    """
    file = check_input.file
    leading_lines = file.leading_lines if file and file.to_bytes else 0
    lines = [line.span() for line in _LINE.finditer(check_input.draft)]
    # A linter points just past the last line for an unexpected end of file.
    lines.append(lines[-1])
    for diagnostic in diagnostics:
        index = diagnostic.line_number - leading_lines - 1
        if not 0 <= index < len(lines):
            yield diagnostic, None
            continue
        line_start, line_end = lines[index]
        start, end = _find_word(check_input.draft[line_start:line_end], diagnostic)
        yield diagnostic, (line_start + start, line_start + end)


def _to_absolute(name: str, result: ProcessResult) -> str:
    return os.path.normpath(Path(result.working_folder, name))


def _find_word(line: str, diagnostic: Diagnostic) -> Span:
    """Find the word at the diagnostic's column, else the next one, else the line's last.

    The column's unit is not known. Of the words that it could mean, one that the message quotes is
    the likeliest, and then one that starts exactly there.
    """
    tokens = _find_tokens(line) if diagnostic.column else []
    if not diagnostic.column or not tokens:
        return 0, len(line)
    quoted_words = set(_TOKEN.findall(diagnostic.message))
    likelihoods: dict[Span, tuple[bool, bool]] = {}
    for encoding, unit_bytes in _COLUMN_UNITS:
        before = line.encode(encoding, errors="replace")[: (diagnostic.column - 1) * unit_bytes]
        offset = len(before.decode(encoding, errors="ignore"))
        index = bisect_right(tokens, offset, key=lambda token: token[1])
        start, end = tokens[index] if index < len(tokens) else _find_last_word(line, tokens)
        is_quoted = line[start].isalnum() and line[start:end] in quoted_words
        likelihoods.setdefault((start, end), (is_quoted, start == offset))
    return max(likelihoods, key=lambda span: likelihoods[span])


def _find_last_word(line: str, tokens: list[Span]) -> Span:
    words = (token for token in reversed(tokens) if line[token[0]].isalnum())
    return next(words, tokens[-1])


@lru_cache(maxsize=1)  # A long line may have many diagnostics in a row.
def _find_tokens(line: str) -> list[Span]:
    return [token.span() for token in _TOKEN.finditer(line)]
