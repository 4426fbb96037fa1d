"""Checks that count: `max-words=120`, `min-bullets=3`, `sentences=2`, `min-count=2:tea`."""

from collections.abc import Callable
from typing import NamedTuple

import regex

from reflection_graph import text
from reflection_graph.checks import phrases
from reflection_graph.checks.base import PASS, Check, CheckResult, DetailedResult, text_check
from reflection_graph.kinds.markdown import outside_fences, visible, without_code
from reflection_graph.models.base import Steering

BOUND_WORDS = {"max": "at most", "min": "at least", "": "exactly"}
# These count a text that the spec gives, so their value is written N:TEXT.
UNITS_WITH_TARGET = ("count", "letter")
# Models cannot count and so miss a limit. They are told to aim at this multiple of it.
AIM_FACTORS = {"max": 0.75, "min": 1.2}

_HEADING = regex.compile(r"(?m)^ {0,3}#{1,6} .*|^.+\n={3,}$")
# This matches a greeting ("Dear Ada,"), or a sign-off with the name under it.
_SALUTATION = regex.compile(r"(?<=\A|\n\n)(?:\S+ ){0,3}\S+,(?:\n[^\n.!?]{1,40}){0,2}(?=\n\n|\Z)")


class Unit(NamedTuple):
    """Something that can be counted in a draft."""

    noun: str  # This is its plural name in prompts and feedback.
    count_in: Callable[[str], int]


class CountName(NamedTuple):
    """The two parts of a name such as `max-words`."""

    bound: str  # It is "max", "min", or empty for an exact count.
    unit: str


def _match_counter(pattern: str, prepare: Callable[[str], str] = str) -> Callable[[str], int]:
    """Return a function that passes a draft through `prepare` and counts the pattern's matches."""
    compiled = regex.compile(pattern, regex.M)
    return lambda draft: len(compiled.findall(prepare(draft)))


def _count_words(draft: str) -> int:
    return len(text.words(visible(draft)))


def _count_sentences(draft: str) -> int:
    body = _SALUTATION.sub("", visible(draft, body_only=True))
    return len(text.sentences(body))


def prose_paragraphs(draft: str) -> list[str]:
    """Return the draft's paragraphs, without headings and code blocks."""
    return text.paragraphs(_HEADING.sub("", outside_fences(draft)))


def _count_capital_words(draft: str) -> int:
    return sum(word.isupper() and len(word) > 1 for word in text.words(visible(draft)))


UNITS = {
    "words": Unit("words", _count_words),
    "chars": Unit("characters", _match_counter(r"\X")),
    "sentences": Unit("sentences", _count_sentences),
    "paragraphs": Unit("paragraphs", lambda draft: len(prose_paragraphs(draft))),
    "lines": Unit("lines", _match_counter(r"^[ \t]*+\S")),
    "bullets": Unit(
        'bullet points (lines that start with "* ")',
        _match_counter(r"^[ \t>]*+(?![-* ]++$)(?:[-*+–][ \t]|[•◦▪‣・])[ \t]*+\S", outside_fences),
    ),
    "highlights": Unit(
        "highlights in asterisks (*like this*)",
        _match_counter(r"(?<![\d\\])\*[^\s*][^\n*]*+(?<!\s)\*", without_code),
    ),
    "placeholders": Unit(
        "placeholders in square brackets (like [name])",
        # A link, a footnote, a citation, a tick box or an index is not a placeholder.
        _match_counter(
            r"(?<![a-z\]])\[(?![\d, –-]++\]|[xX]\]|\^)[^\[\]\n]++\](?![(\[]|: http)", without_code
        ),
    ),
    "capital-words": Unit("words in ALL CAPITALS", _count_capital_words),
}


def _parse_number(value: str) -> int:
    if not regex.fullmatch(r"[0-9]{1,9}", value.strip()):
        raise ValueError("it needs a whole number, 0 or more")
    return int(value)


def parse_number_and_text(value: str) -> tuple[int, str]:
    """Split a spec's value of the form N:TEXT. Raise ValueError if it has another form."""
    number, _, target = value.partition(":")
    if not target:
        raise ValueError("it needs a number and a text, as N:TEXT")
    return _parse_number(number), target


def split_name(name: str) -> CountName | None:
    """Split a check's name into its bound and unit. Return None if the check does not count."""
    if name.startswith(("max-", "min-")):
        bound, _, unit = name.partition("-")
    else:
        bound = ""
        unit = name
    if unit in UNITS or unit in UNITS_WITH_TARGET:
        return CountName(bound, unit)
    return None


class _CountRule(NamedTuple):
    """A parsed spec. `min-count=2:tea` has the bound "min", unit "count", limit 2 and target "tea"."""

    bound: str
    unit: str
    limit: int
    target: str = ""

    def allows(self, count: int) -> bool:
        if self.bound == "max":
            return count <= self.limit
        if self.bound == "min":
            return count >= self.limit
        return count == self.limit


def count_check(spec: str, bound: str, unit: str, value: str) -> Check:
    """Build the check for a spec whose name `split_name` has split into `bound` and `unit`."""
    if unit in UNITS_WITH_TARGET:
        limit, target = parse_number_and_text(value)
        rule = _CountRule(bound, unit, limit, target)
    else:
        rule = _CountRule(bound, unit, _parse_number(value))
    noun, count_in = _find_unit(rule)

    def check_draft(draft: str) -> CheckResult:
        count = count_in(draft.strip())
        if rule.allows(count):
            return PASS
        surplus_spans = []
        if rule.unit == "count" and count > rule.limit:
            surplus_spans = phrases.find_spans(rule.target, draft, skip=rule.limit)
        return DetailedResult(
            passed=False,
            feedback=_format_feedback(rule, count, noun),
            distance=abs(count - rule.limit) / max(count, rule.limit),
            spans=surplus_spans,
            notes=[f'Do not use "{rule.target}" here.'] * len(surplus_spans),
        )

    demand = f"Have {BOUND_WORDS[bound]} {rule.limit} {noun}."
    return text_check(spec, demand, check_draft, steering=_build_steering(rule))


def _find_unit(rule: _CountRule) -> Unit:
    """Return what the rule counts: its own letter or phrase, or else one of `UNITS`."""
    target = rule.target
    if rule.unit == "letter":
        letter = text.folded(target)
        return Unit(
            f'uses of the letter "{target}"', lambda draft: text.folded(draft).count(letter)
        )
    if rule.unit == "count":
        return Unit(f'uses of "{target}"', lambda draft: phrases.count_occurrences(target, draft))
    return UNITS[rule.unit]


def _format_feedback(rule: _CountRule, count: int, noun: str) -> str:
    """Tell the writer what the count is, and how many to cut or add."""
    verb = "cut" if count > rule.limit else "add"
    gap = abs(count - rule.limit)
    amount = f"at least {gap}" if rule.bound else str(gap)
    feedback = f"{count} {noun}; {verb} {amount} ({BOUND_WORDS[rule.bound]} {rule.limit} wanted)."
    if rule.bound and rule.unit in ("words", "sentences"):
        aim = round(rule.limit * AIM_FACTORS[rule.bound])
        feedback += f" Aim for about {aim}."
    return feedback


def _build_steering(rule: _CountRule) -> Steering:
    """Work out what the rule tells the strategies about a passing draft."""
    counts_one_letter = rule.unit == "letter" and len(rule.target) == 1
    allows_none = rule.limit == 0 and rule.bound != "min"
    forbids_letter = counts_one_letter and allows_none
    requires_phrase = rule.unit == "count" and rule.bound != "max"
    limits_length = rule.bound == "max" and rule.unit in ("words", "chars", "sentences")
    return Steering(
        banned=rule.target.lower() + rule.target.upper() if forbids_letter else "",
        needs=((rule.target, rule.limit),) if requires_phrase else (),
        wants_more=rule.bound == "min",
        wants_fewer=rule.unit if limits_length else "",
    )
