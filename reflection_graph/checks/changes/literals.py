"""The strings and numbers in code of any usual language. They only ever raise a question."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from reflection_graph.documents.patterns import lazy_pattern

_STRING = r"""(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\\n])*+)(?P=quote)"""
_LONG_STRING = r"""(?P<quote>\"{3}|'{3})(?P<text>(?s:.*?))(?P=quote)"""
_NUMBER = r"(?<![\w.])\d[\d_]{0,30}+(?:\.\d++)?(?![\w.])"
_COMMENT = r"(?P<comment>(?:#|(?m:^\s*+|[;{},] ++)//)[^\n]*+|/\*(?s:.*?)\*/)"
_TOKEN = lazy_pattern(rf"{_LONG_STRING}|{_STRING}|{_COMMENT}|{_NUMBER}")
_IS_DOCSTRING = lazy_pattern(r"""(?r)(?:\A|:\s*\n|\n\n)\s*[rbu]?""")
# What stands before the value that a line of a test expects.
_BEFORE_EXPECTED = lazy_pattern(
    r"==|\.to(?:Be|Equal|StrictEqual)\(|(?i:equals?|assert_eq!|assert_equal)\b.*,|\beq\b"
)
_UNSURE = lazy_pattern(r"(?i)approx|close|almost|delta|\bnot\b|notequal|\.not\.|!=| or |\|\|")


class Literal(NamedTuple):
    value: str  # a string's text, or a number's digits
    is_number: bool
    start: int
    end: int

    @property
    def is_telling(self) -> bool:
        """Whether it is more than a value that any code has, such as 0, 1 or a single sign."""
        if self.is_number:
            return float(self.value) > 2
        return len(self.value.strip()) > 1


def find_literals(code: str) -> Iterator[Literal]:
    for token in _TOKEN.finditer(code):
        if token["quote"]:
            value = regex.sub(r"""\\(["'\\])""", r"\1", token["text"])
            yield Literal(value, False, *token.span())
        elif not token["comment"]:
            yield Literal(token[0].replace("_", ""), True, *token.span())


def telling_values(code: str) -> set[str]:
    return {literal.value for literal in find_literals(code) if literal.is_telling}


def without_remarks(code: str) -> str:
    """The code with the same lines, but no comment and no docstring."""

    def blanked(token: regex.Match[str]) -> str:
        is_long = len(token["quote"] or "") == 3
        is_docstring = is_long and _IS_DOCSTRING.match(code, 0, token.start())
        return "\n" * token[0].count("\n") if token["comment"] or is_docstring else token[0]

    return _TOKEN.sub(blanked, code)


def without_literals(code: str) -> str:
    return _TOKEN.sub("", code)


def with_other_expectation(test: str, line: int) -> str | None:
    """The file of a test, in which this line expects another value; or None if it plainly expects none."""
    lines = test.split("\n")
    statement = lines[line - 1] if 0 < line <= len(lines) else ""
    bare = _TOKEN.sub(lambda token: " " * len(token[0]), statement)
    *_, before = [None, *_BEFORE_EXPECTED.finditer(bare)]
    if not before or _UNSURE.search(bare):
        return None
    expected = [x for x in find_literals(statement) if x.start >= before.end()]
    # With a comma or a bracket before it, a literal may be a message or an index.
    has_message = regex.search(r"==[^(\[{]*,|\w\[", bare[before.start() :])
    if not expected or has_message:
        return None
    for literal in reversed(expected):
        if literal.is_number:
            other = f"1{statement[literal.start : literal.end]}7"
        else:
            spelled = statement[literal.start : literal.end]
            closer = 3 if spelled.endswith(spelled[-1] * 3) else 1
            other = f"{spelled[:-closer]}7{spelled[-closer:]}"
        statement = statement[: literal.start] + other + statement[literal.end :]
    return "\n".join([*lines[: line - 1], statement, *lines[line:]])
