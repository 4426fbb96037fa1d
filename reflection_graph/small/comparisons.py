"""How the numbers and dates of a case compare with those of the rules. A small model gets that wrong."""

import operator
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import combinations, islice, product
from typing import NamedTuple

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import values
from reflection_graph.judge.unsourced import find_days, without_dates

MOST_COMPARISONS = 8
MOST_QUANTITIES = 200  # that are read of one text
# The length of each unit of time in minutes. A month is a twelfth of a year.
_MINUTES = {"minute": 1, "hour": 60, "day": 1440, "week": 10080, "month": 43800, "year": 525600}
_UNIT_AFTER = lazy_pattern(r"[ -]?(\p{L}+|[%\p{Sc}])")
# How English words a limit, with the test that an amount must pass. The first that fits counts.
# "Up to 7 days before" counts backwards, so it asks for 7 days or more.
_LIMITS = (
    (r"(?:until|up to) {} (?:before|ahead|in advance)", operator.ge),
    (r"(?:within|up to|at most|no more than|not more than) {}|{} or (?:less|fewer)", operator.le),
    (r"(?:from|at least|no less than|not less than) {}|{} (?:\w+ )?or more", operator.ge),
    (r"(?:under|below|less than|fewer than) {}", operator.lt),
    (r"(?:after|over|above|more than) {}", operator.gt),
)


class _Quantity(NamedTuple):
    written: str
    amount: Decimal
    unit: str


def compare(case: str, rules: str) -> list[str]:
    """Sentences such as "40 days is more than 30 days", for quantities of the same unit."""
    facts: list[str] = []
    for fact in _comparisons(case, rules):
        if fact not in facts:
            facts.append(fact)
        if len(facts) == MOST_COMPARISONS:
            break
    return facts


def _comparisons(case: str, rules: str) -> Iterator[str]:
    days = find_days(case)
    spans = [(one, other) for one, other in combinations(days, 2) if one != other]
    for span in spans:
        yield f"From {_spell(min(span))} to {_spell(max(span))} is {_days_in(span)} days."
    quantities = list(_quantities(" ".join([case, *(f"{_days_in(x)} days" for x in spans)])))
    for given, limit in product(quantities, list(_quantities(rules))):
        if given.unit == limit.unit:
            relation = _relation(given.amount, limit.amount, "less than", "more than")
            consequence = _consequence(given, limit, rules)
            yield f"{given.written} is {relation} {limit.written}{consequence}."
    for day, deadline in product(days, find_days(rules)):
        relation = _relation(day.toordinal(), deadline.toordinal(), "before", "after")
        yield f"{_spell(day)} is {relation} {_spell(deadline)}."


def _consequence(given: _Quantity, limit: _Quantity, rules: str) -> str:
    """Which of the rules' conditions on that limit the case meets, as the end of a sentence."""
    written = regex.escape(limit.written)
    unread = rules
    outcomes = {}
    for wording, is_met in _LIMITS:
        condition = regex.compile(rf"(?i)(?<![\w.,])(?:{wording.replace('{}', written)})(?!\w)")
        for phrase in condition.findall(unread):
            verb = "applies" if is_met(given.amount, limit.amount) else "does not apply"
            outcomes[phrase.casefold()] = f'"{phrase}" {verb}'
        unread = condition.sub(" ", unread)
    return f", so {' and '.join(outcomes.values())}" if outcomes else ""


def _quantities(passage: str) -> Iterator[_Quantity]:
    passage = without_dates(passage)
    numbers = values.find_numbers(passage, values.is_english(passage))
    for number in islice(numbers, MOST_QUANTITIES):
        amounts = [reading for reading in number.readings if isinstance(reading, Decimal)]
        if not amounts:
            continue
        amount = max(amounts)
        before = passage[number.start - 1 : number.start]
        if regex.fullmatch(r"\p{Sc}", before):
            yield _Quantity(before + number.written, amount, before)
        elif after := _UNIT_AFTER.match(passage, number.start + len(number.written)):
            written = number.written + after[0].replace("-", " ")
            unit = after[1].casefold().removesuffix("s")
            if unit in _MINUTES:
                yield _Quantity(written, amount * _MINUTES[unit], "time")
            else:
                yield _Quantity(written, amount, unit)


def _relation(one: Decimal | int, other: Decimal | int, below: str, above: str) -> str:
    if one == other:
        return "the same as"
    return below if one < other else above


def _days_in(span: tuple[date, date]) -> int:
    return (max(span) - min(span)).days


def _spell(day: date) -> str:
    return f"{day.day} {day:%B}"
