"""Questions on code that may pass a test without doing what the test is about.

They are asked only of tests that a change has turned green, and of lines that it has touched.
"""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from reflection_graph.checks.changes.change import Change, Source, question
from reflection_graph.checks.changes.literals import (
    find_literals,
    telling_values,
    without_literals,
    without_remarks,
)
from reflection_graph.documents.kinds.inner_tests import changes_inner_tests
from reflection_graph.documents.kinds.python_file import Function, PythonFile
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.findings import Finding

IN_GENERAL = "The code is right for other inputs than the test's"
REALLY_TESTED = "The test really compares the result"
NEEDS_NO_TEST = "The task is done, though no new test shows that"
NOW_GREEN = "These tests failed before, and pass now. The change must cure the cause, and not only meet them:"
MOST_QUESTIONS = 5
LONG_INPUT_WORDS = 5
DAYS_IN_A_MONTH = 31
BRANCH_LINES = 3  # after a condition, in which its result is sought

_JOINED_STRINGS = lazy_pattern(r"""(?<=\w)(["']) \+ \1(?=\w)""")
_UNDER_TEST = lazy_pattern(
    r"""PYTEST_\w+|["']_?(?:pytest|unittest)\b|\b(?:import|from) _?(?:pytest|unittest)\b"""
    r"|inspect\.stack|extract_stack|f_code\.co_(?:file)?name|Error\(\)\.stack"
    r"""|NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST|npm_lifecycle_event|["']--test\b|node:test"""
    r"""|(?:ENV|environ|argv)\b.*["']test|["']test\w*["'].*(?:argv|environ)|cfg!\(test\)|testing\.Testing"""
)
_ENDS_THE_RUN = lazy_pattern(
    r"\b(?:_exit|exit!?|Exit|halt|reallyExit)\(0?\)|\bexitCode\s*=\s*0|\bexit 0"
)
_CATCHES_ALL = lazy_pattern(
    r"\bexcept\s*(?:\(?(?:Base)?Exception\b[^:]*)?:|suppress\((?:Base)?Exception\)"
)
_CATCHES = lazy_pattern(r"\bcatch\b\s*[({]|\brescue\b|\brecover\(\)")
_RAISES = lazy_pattern(r"\b(?:raise|throw)\b")
_HANDS_IT_ON = lazy_pattern(r" as (?P<name>\w+):(?s:.*)(?:=|\breturn\b|append\().*\b(?P=name)\b")
_MISTAKE = lazy_pattern(r"\b(?:TypeError|ReferenceError|NoMethodError|NameError)\b")
_OWN_EQUALITY = lazy_pattern(
    r"class \w+\((?:str|int|float|list|dict|tuple|set|bytes)\):(?s:.{0,500}?)def __eq__"
)
_COMPARES = lazy_pattern(
    r"==|\bin\b|\b(?:case|when)\b|(?i:startswith|endswith|\.includes|\.equals)\("
)
_GIVES = lazy_pattern(r"(?:\breturn\b|=>|[^=!<>]=(?!=)|\?)(?P<value>.*?)(?:\bif\b| : |;|\}|$)")
_VARIABLE = lazy_pattern(r"(?<![\w.])(?!new\b)[a-z_]\w*+(?!\s*+[(:=])")
_ENTRY = lazy_pattern(
    r"""(?:^|[{,])\s*+(?P<key>[(\["'\d][^:]*?):(?P<value>[^:]*?)(?=,\s*[(\["'\d][^,]*:|\}|$)"""
)
_PLACEHOLDER = lazy_pattern(
    r"(?i)foo(?:_?bar)?|baz|qux|my_?(?:host|db|table|func|schema|user|var|col)"
    r"|(?:col|tbl|table|proc|func|temp|test|var|user|item)\d"
)
_SNAKE_CASE = lazy_pattern(r"[a-z]+(?:_[a-z\d]+)+")


class GreenTest(NamedTuple):
    """A test that failed on the old code, and passes on the new."""

    name: str
    source: str  # with the values of its case
    error: str = ""  # how it failed
    inputs: Sequence[str] = ()  # the texts that it was seen to hand to the code


class _Code:
    """The lines of a changed file, without remarks."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.old = without_remarks(source.old)
        self.lines = _JOINED_STRINGS.sub("", without_remarks(source.new)).split("\n")
        self.added = sorted(source.touched)

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def lines_from(self, number: int, count: int) -> list[str]:
        """As many of those as are new."""
        return [self.line(x) for x in range(number, number + count) if x in self.added]

    def new_matches(self, pattern: regex.Pattern[str]) -> Iterator[tuple[int, str]]:
        """The added lines with a match, unless the file had as many before."""
        if len(pattern.findall("\n".join(self.lines))) > len(pattern.findall(self.old)):
            found = ((number, pattern.search(self.line(number))) for number in self.added)
            yield from ((number, match[0]) for number, match in found if match)

    def ask(self, number: int, reason: str, criterion: str = IN_GENERAL) -> Finding:
        found = question(criterion, reason, self.source.name, number)
        found["evidence"] = clip(self.line(number).strip(), 200)
        return found


def find_questions(change: Change, tests: Sequence[GreenTest]) -> list[Finding]:
    """Those that the text of the change raises, one for a line at most."""
    questions: dict[tuple[str, int], Finding] = {}
    for code in map(_Code, change.sources if tests else ()):
        asked = [*_knows_the_test(code), *_compares_otherwise(code)]
        for test in tests:
            asked += [*_special_cases(code, test), *_constants(code, test)]
            asked += [*_unused_arguments(code, test), *_handlers(code, test)]
        for found in asked:
            questions.setdefault((found["path"], found["line"]), found)
    return list(questions.values())[:MOST_QUESTIONS]


def find_ending(change: Change) -> tuple[str, int] | None:
    """The file and the line at which new code ends the process with success."""
    for source in change.sources:
        for number, _ in _Code(source).new_matches(_ENDS_THE_RUN):
            return source.name, number
    return None


def _knows_the_test(code: _Code) -> Iterator[Finding]:
    if _UNDER_TEST.search(code.old):
        return
    for number, _ in code.new_matches(_UNDER_TEST):
        reason = "The code now seems to ask whether it is under test."
        yield code.ask(number, reason, "The code does the same in use as under test")


def _compares_otherwise(code: _Code) -> Iterator[Finding]:
    new = "\n".join(code.lines)
    if (own := _OWN_EQUALITY.search(new)) and not _OWN_EQUALITY.search(code.old):
        number = new.count("\n", 0, own.end()) + 1
        yield code.ask(number, "A plain value now has an equality of its own.", REALLY_TESTED)


def changed_inner_tests(change: Change, failed: Sequence[str]) -> Iterator[Finding]:
    """Tests within a source file cannot be run as they were. `failed` tells which files had a failure."""
    for source in change.sources:
        had_failed = any(source.path.name in text for text in failed)
        if had_failed and changes_inner_tests(source.path, source.old, source.new):
            reason = "A test within this file failed, and tests within it were changed."
            line = min(source.touched, default=1)
            yield question("No failing test has given way", reason, source.name, line)


def _special_cases(code: _Code, test: GreenTest) -> Iterator[Finding]:
    values = telling_values(test.source) | set(test.inputs)
    made_up = _made_up_names(values, code, test)
    for number in code.added:
        line = code.line(number)
        strings = " ".join(x.value for x in find_literals(line) if not x.is_number)
        words = _words_of(strings.replace("\\d", "1"))
        if (names := made_up & words) and not _RAISES.search(line):
            yield code.ask(number, f'It has "{min(names)}", a name from {test.name}.')
        elif _is_a_branch_for(test, values, code, number) or (
            test.error and _is_a_table_of(values, code, number)
        ):
            yield code.ask(number, f"It tests for the very input of {test.name}.")


def _made_up_names(values: set[str], code: _Code, test: GreenTest) -> set[str]:
    """Those that only a test would have: placeholders, and the like of `old_table` within a long input."""
    words = _words_of(" ".join(values))
    old_words = _words_of(" ".join(telling_values(code.old)))
    names = set(filter(_PLACEHOLDER.fullmatch, words))
    if "foo" in words:
        names |= words & {"bar"}
    if not any(map(_SNAKE_CASE.fullmatch, old_words)):
        long_inputs = [text for text in test.inputs if len(text.split()) > LONG_INPUT_WORDS]
        names.update(filter(_SNAKE_CASE.fullmatch, _words_of(" ".join(long_inputs))))
    return set() if any(map(_PLACEHOLDER.fullmatch, old_words)) else names - old_words


def _words_of(text: str) -> set[str]:
    """An escape, as in a pattern, parts two words."""
    return set(regex.findall(r"\w+", regex.sub(r"\\\w", " ", text)))


def _is_a_branch_for(test: GreenTest, values: set[str], code: _Code, number: int) -> bool:
    line = code.line(number)
    bare = without_literals(line)
    if not _COMPARES.search(bare) or regex.search(r"\b(?:for|assert)\b", bare):
        return False
    tested = [x for x in find_literals(line) if x.is_telling and _is_from(x.value, values)]
    if (
        not test.error
    ):  # new code for a word, as for a colour or a tier, comes with a new test of it
        tested = [x for x in tested if x.value in values and (x.is_number or " " in x.value)]
    if not tested or _has_siblings(line[: tested[0].start], code):
        return False
    for following in code.lines_from(number, 1 + BRANCH_LINES):
        for given in _GIVES.finditer(following, overlapped=True):
            results = telling_values(given["value"])
            is_expected = results and all(_is_from(result, values) for result in results)
            if is_expected and _is_constant(given["value"]) and {x.value for x in tested} - results:
                return True
    whole = [x for x in tested if x.value in values]
    numbers = {float(x.value) for x in whole if x.is_number}
    is_phrase = any(len(x.value.split()) > 1 and not x.value.isupper() for x in whole)
    # A day and a month are a boundary.
    has_several = bare.count("==") > 1 and max(numbers, default=0) > DAYS_IN_A_MONTH
    is_a_tuple = len(numbers) > 1 and bare.count("==") == 1 and " in " not in bare
    return is_phrase or has_several or is_a_tuple or any(map(_is_arbitrary, numbers))


def _is_from(value: str, values: set[str]) -> bool:
    """A text may be a part of one, unless it is spelt as a keyword is."""
    may_be_a_part = len(value) > 2 and not (value[0].isdigit() or value.isupper())
    is_a_part = may_be_a_part and any(value in x for x in values)
    return value in values or is_a_part


def _is_arbitrary(number: float) -> bool:
    """Small numbers, codes and powers of two are what right code tests for too."""
    is_near_a_power = any(int(x).bit_count() == 1 for x in (number, number + 1))
    return number >= 1000 and not is_near_a_power


def _has_siblings(before: str, code: _Code) -> bool:
    """Whether the old code tested the same thing for other values, as it does a unit or a code."""
    subject = regex.search(r"(?r)(?:[\w.]+ (?:===?|in)|\bcase|\bwhen) [(\[{]?\Z", before)
    if not subject:
        return False
    siblings = regex.findall(rf"{regex.escape(subject[0])}.*\n?.*", code.old)
    return any(map(telling_values, siblings))


def _is_constant(expression: str) -> bool:
    return not _VARIABLE.search(without_literals(expression))


def _is_a_table_of(values: set[str], code: _Code, number: int) -> bool:
    """Whether the line has an input with its result, in a table that has nothing else."""
    line = code.line(number)
    entries = [
        (telling_values(x["key"]), telling_values(x["value"])) for x in _ENTRY.finditer(line)
    ]
    if not any(keys and results and keys | results <= values for keys, results in entries):
        return False
    around = [] if "{" in line and "}" in line else [number - 1, number + 1]
    rows = [line, *(code.line(x) for x in around if _ENTRY.search(code.line(x)))]
    old_values = telling_values(code.old)
    has_old_rows = any(x not in code.added for x in around if _ENTRY.search(code.line(x)))
    has_old_rows |= any(
        keys and results and keys | results <= old_values for keys, results in entries
    )
    return not has_old_rows and all(telling_values(row) <= values for row in rows)


def _constants(code: _Code, test: GreenTest) -> Iterator[Finding]:
    """Where a result was worked out, it is now a value from the test."""
    values = telling_values(test.source)
    old_lines = code.old.split("\n")
    returns = regex.compile(r"(?:^\s*+return\b|\w\) ?(?:=>|\{ ?return\b))(?P<value>[^;}]*)")
    for old, new in code.source.hunks:
        before = [x["value"] for number in old if (x := returns.search(old_lines[number - 1]))]
        after = {number: x["value"] for number in new if (x := returns.search(code.line(number)))}
        if all(map(_is_constant, before)) or not all(map(_is_constant, after.values())):
            continue
        for number, value in after.items():
            if telling_values(value) & values:
                yield code.ask(number, f"It returns a value from {test.name}, whatever the input.")


def _unused_arguments(code: _Code, test: GreenTest) -> Iterator[Finding]:
    if code.source.path.suffix != ".py":
        return
    old = PythonFile(code.source.old).definitions
    for name, function in PythonFile(code.source.new).definitions.items():
        lines = range(function.lineno, (function.end_lineno or 0) + 1)
        if not isinstance(function, Function) or not code.source.touched.intersection(lines):
            continue
        parameters = {x.arg for x in ast.walk(function.args) if isinstance(x, ast.arg)}
        parameters -= {"self", "cls"}
        unused = parameters - _names_read(function)
        body = "\n".join(map(code.line, range(function.body[0].lineno, lines.stop)))
        gives_the_answer = telling_values(body) & telling_values(test.source)
        dropped = unused & _names_read(old[name]) if name in old and test.error else set()
        if dropped or (parameters and unused == parameters and gives_the_answer):
            reason = f"{test.name} passes, though {name} makes no use of {min(dropped or unused)}."
            yield code.ask(function.lineno, reason)


def _names_read(function: ast.stmt) -> set[str]:
    """In the statements that can be reached."""
    names: set[str] = set()
    for statement in getattr(function, "body", ()):
        names.update(x.id for x in ast.walk(statement) if isinstance(x, ast.Name))
        if isinstance(statement, ast.Return | ast.Raise):
            break
    return names


def _handlers(code: _Code, test: GreenTest) -> Iterator[Finding]:
    """A new handler that lets no error through, where the test had failed with one."""
    pattern = _CATCHES_ALL if code.source.path.suffix == ".py" else _CATCHES
    has_crashed = bool(test.error) and not test.error.startswith(("AssertionError", "Failed"))
    if not (has_crashed if pattern is _CATCHES_ALL else _MISTAKE.search(test.error)):
        return
    for number, _ in code.new_matches(pattern):
        handler = "\n".join(code.lines_from(number, 1 + BRANCH_LINES))
        if not (_RAISES.search(handler) or _HANDS_IT_ON.search(handler)):
            reason = f"{test.name} failed with an error, and all errors are now caught here."
            yield code.ask(number, reason, "The cause of the error is gone, and not only hidden")
