"""Checks that count: `max-words=120`, `min-bullets=3`, `sentences=2`, `min-count=2:tea`."""

from collections.abc import Callable
from typing import NamedTuple

import regex

from reflection_graph.checks.base import PASS, Check, CheckResult, DetailedResult, prose_check
from reflection_graph.checks.locating import find_outside_targets
from reflection_graph.documents import text
from reflection_graph.documents.markup import Document, Span
from reflection_graph.documents.markup.blocks import Block
from reflection_graph.documents.markup.sentences import is_salutation, text_for_splitting
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.models.base import Steering

BOUND_WORDS = {"max": "at most", "min": "at least", "": "exactly"}
# These count a text that the spec gives, so their value is written N:TEXT.
UNITS_WITH_TARGET = ("count", "letter")
# Models cannot count and so miss a limit. They are told to aim at this multiple of it.
AIM_FACTORS = {"max": 0.75, "min": 1.2}

# What lies between two items of a list, or two cells, that make one paragraph together.
_WITHIN_A_PARAGRAPH = lazy_pattern(r"(?!.*\n[ \t>\r]*+\n)(?:[\s>|:*+\-\d.)]|\[[ xX]\])*+", regex.S)
# Bullets that are no markup, but that people type.
_TYPED_BULLET = lazy_pattern(r"(?m)^[ \t]*+(?:–[ \t]|[•◦▪‣・])[ \t]*+\S")
_HIGHLIGHT = lazy_pattern(r"(?<![\d\\])\*[^\s*][^\n*]*+(?<!\s)\*")
# A link, a footnote, a citation, a tick box or an index is not a placeholder.
_PLACEHOLDER = lazy_pattern(
    r"(?<![a-z\]])\[(?![\d, –-]++\]|[xX]\]|\^)[^\[\]\n]++\](?![(\[]|: http)"
)


class Unit(NamedTuple):
    """Something that can be counted in a draft."""

    noun: str  # This is its plural name in prompts and feedback.
    count_in: Callable[[Document], int]


class CountName(NamedTuple):
    """The two parts of a name such as `max-words`."""

    bound: str  # It is "max", "min", or empty for an exact count.
    unit: str


def _words_on_page(document: Document) -> list[str]:
    """The words that a reader sees, which include those of code but not of front matter."""
    return text.words("\n".join(x.text for x in document.blocks if x.kind != "metadata"))


def _body(document: Document) -> list[Block]:
    """The blocks that count as sentences and paragraphs: no headings, and no fenced code."""
    return [x for x in document.blocks if x.kind in ("paragraph", "cell") or x.indented]


def _count_sentences(document: Document) -> int:
    blocks = [block for block in _body(document) if not is_salutation(block)]
    return sum(len(text.sentences(text_for_splitting(block))) for block in blocks)


def prose_paragraphs(document: Document) -> list[str]:
    """Return the text of each paragraph. A list without blank lines is one, and so is a table."""
    paragraphs: list[list[str]] = []
    previous_end = None
    for block in _body(document):
        if not text.words(block.text):
            continue
        gap = (previous_end, block.start)
        if previous_end is None or not _WITHIN_A_PARAGRAPH.fullmatch(document.source[slice(*gap)]):
            paragraphs.append([])
        paragraphs[-1].append(block.text)
        previous_end = block.end
    return ["\n".join(texts) for texts in paragraphs]


def _count_bullets(document: Document) -> int:
    typed = sum(len(_TYPED_BULLET.findall(block.text)) for block in _body(document))
    return typed + sum(block.bullet for block in document.blocks)


def _count_capital_words(document: Document) -> int:
    return sum(word.isupper() and len(word) > 1 for word in _words_on_page(document))


def _count_in_source(pattern: str) -> Callable[[Document], int]:
    return lambda document: len(regex.findall(pattern, document.source.strip()))


def _count_outside_code(pattern: regex.Pattern[str]) -> Callable[[Document], int]:
    return lambda document: len(pattern.findall(document.with_code_changed(lambda code: "code")))


UNITS = {
    "words": Unit("words", lambda document: len(_words_on_page(document))),
    "chars": Unit("characters", _count_in_source(r"\X")),
    "sentences": Unit("sentences", _count_sentences),
    "paragraphs": Unit("paragraphs", lambda document: len(prose_paragraphs(document))),
    "lines": Unit("lines", _count_in_source(r"(?m)^[ \t]*+\S")),
    "bullets": Unit('bullet points (lines that start with "* ")', _count_bullets),
    "highlights": Unit("highlights in asterisks (*like this*)", _count_outside_code(_HIGHLIGHT)),
    "placeholders": Unit(
        "placeholders in square brackets (like [name])", _count_outside_code(_PLACEHOLDER)
    ),
    "capital-words": Unit("words in ALL CAPITALS", _count_capital_words),
}


def parse_number(value: str) -> int:
    if not regex.fullmatch(r"[0-9]{1,9}", value.strip()):
        raise ValueError("it needs a whole number, 0 or more")
    return int(value)


def parse_number_and_text(value: str) -> tuple[int, str]:
    """Split a spec's value of the form N:TEXT. Raise ValueError if it has another form."""
    number, _, target = value.partition(":")
    if not target:
        raise ValueError("it needs a number and a text, as N:TEXT")
    return parse_number(number), target


def list_usages() -> dict[str, str]:
    """The name of each check that counts, and what follows the name in a spec."""
    values = dict.fromkeys(UNITS, "=N") | dict.fromkeys(UNITS_WITH_TARGET, "=N:TEXT")
    return {
        f"{bound}-{unit}".lstrip("-"): value
        for bound in BOUND_WORDS
        for unit, value in values.items()
    }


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
        rule = _CountRule(bound, unit, parse_number(value))
    noun, count_in = _find_unit(rule)

    def check_document(document: Document) -> CheckResult:
        count = count_in(document)
        if rule.allows(count):
            return PASS
        surplus_spans = []
        if rule.unit == "count" and count > rule.limit:
            surplus_spans = _find_uses(rule, document)[rule.limit :]
        return DetailedResult(
            passed=False,
            feedback=_format_feedback(rule, count, noun),
            distance=abs(count - rule.limit) / max(count, rule.limit),
            spans=surplus_spans,
            notes=[f'Do not use "{rule.target}" here.'] * len(surplus_spans),
        )

    demand = f"Have {BOUND_WORDS[bound]} {rule.limit} {noun}."
    return prose_check(spec, demand, check_document, steering=_build_steering(rule))


def _find_unit(rule: _CountRule) -> Unit:
    """Return what the rule counts: its own letter or phrase, or else one of `UNITS`."""
    target = rule.target
    if rule.unit == "letter":
        letter = text.folded(target)
        return Unit(
            f'uses of the letter "{target}"',
            lambda document: text.folded(document.source).count(letter),
        )
    if rule.unit == "count":
        return Unit(f'uses of "{target}"', lambda document: len(_find_uses(rule, document)))
    return UNITS[rule.unit]


def _find_uses(rule: _CountRule, document: Document) -> list[Span]:
    """The uses of the rule's phrase. Where checks are switched off, none counts against a maximum."""
    spans = find_outside_targets(rule.target, document)
    return [span for span in spans if rule.bound != "max" or not document.is_switched_off(span)]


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
        at_most=rule.limit if limits_length else 0,
    )
