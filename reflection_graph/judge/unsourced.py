"""The numbers, dates and names of a claim that no source has. No model is asked."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Literal, NamedTuple

import regex

from reflection_graph.documents import text
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import values
from reflection_graph.judge.evidence import stems

OWN_COUNT = 3  # up to here, a number in words is the writer's count: "one customer", "two ways"
MOST_DATES = 6
ANY_YEAR = 2001
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?=\p{Lu})(?P<name>(?i:\L<months>))"
# 2026-03-04, 3/4/2026, 4th of March, or Mar. 4.
_DATE = lazy_pattern(
    r"\b(?:(?P<year>[0-9]{4})-(?P<month>[01][0-9])-(?P<day>[0-3][0-9])(?!\d)"
    r"|(?P<day>[0-3]?[0-9])[./](?P<month_or_day>[0-3]?[0-9])[./](?P<year>[0-9]{4})\b"
    rf"|{_DAY}(?:\.| of)? {_MONTH_NAME}\b|{_MONTH_NAME}\.? {_DAY}\b)",
    months=_MONTH_NUMBERS,
)
# 14:30, 2 pm, or 14 Uhr.
_TIME = lazy_pattern(r"(?i)\b([012]?[0-9])(?=:[0-5]| ?[ap]\.?m\b| ?(?:h|uhr)\b)(?::([0-5][0-9]?))?")
_QUARTER_OR_HALF = lazy_pattern(r"\b[QH]([1-4])\b")
_CITATION = lazy_pattern(r"\[\d[\d,; –-]*+\]")
# A citation, an item's number, a year by itself, or a number in a word: "53-seater", "COVID-19".
_ASIDE = lazy_pattern(
    rf"{_CITATION.pattern}|\A\d\d?[.)] |(?<![\d\p{{Sc}}.,/-])\b(?:19|20)\d\d\b(?![.,/-]\d)"
    r"|\b\d++-\p{L}|\p{L}-?\d++"
)
# A word with a capital that does not begin its sentence.
_NAME = lazy_pattern(r"(?<=[\p{Ll}\d,] \(?|\p{Lu}\p{L}* )\p{Lu}\p{L}{2,}")


class _Value(NamedTuple):
    kind: Literal["date", "year", "time", "number"]
    written: str
    readings: set[object]  # all that it may mean; two values agree if they share a reading


def _month_and_day(match: regex.Match[str]) -> set[object]:
    """The date's readings as (month, day). 3/4/2026 has two."""
    day = int(match["day"])
    if match["month_or_day"]:
        other = int(match["month_or_day"])
        return {(other, day), (day, other)}
    return {(_month_of(match), day)}


def _month_of(match: regex.Match[str]) -> int:
    return int(match["month"] or _MONTH_NUMBERS[match["name"][:3].casefold()])


def find_days(passage: str) -> list[date]:
    """The passage's first dates, of those that can be read in one way. Their year is left aside."""
    days = []
    for match in islice(_DATE.finditer(passage), MOST_DATES):
        if not match["month_or_day"]:
            with suppress(ValueError):
                days.append(date(ANY_YEAR, _month_of(match), int(match["day"])))
    return days


def without_dates(passage: str) -> str:
    return _DATE.sub(" ", passage)


def _find_values(passage: str) -> Iterator[_Value]:
    """The passage's dates, times of day and numbers."""
    for match in _DATE.finditer(passage):
        yield _Value("date", match[0], _month_and_day(match))
        if match["year"]:
            yield _Value("year", match[0], {Decimal(match["year"])})
    passage = without_dates(passage)
    for time in _TIME.finditer(passage):
        hour = int(time[1])
        minute = int(time[2] or 0)
        readings: set[object] = {f"{hour % 12}:{minute}"}
        if not minute:  # "9 am" agrees with "from 9 to 5"
            readings.add(Decimal(hour))
        yield _Value("time", time[0], readings)
    own_counts = set(range(-OWN_COUNT, OWN_COUNT + 1))
    for number in values.find_numbers(_TIME.sub(" ", passage), values.is_english(passage)):
        if not (number.in_words and number.readings <= own_counts):
            yield _Value("number", number.written, set(number.readings))


def _all_readings(passage: str) -> set[object]:
    return {reading for value in _find_values(passage) for reading in value.readings}


def has_value(passage: str) -> bool:
    """Whether the passage has a number, a date or a time."""
    return any(_find_values(passage))


def is_same_value(written: str, answer: str) -> bool:
    """Whether the answer gives this number, date or name. Of "2 + 3 = 5", the result counts."""
    result = answer.rpartition("=")[2]
    if not has_value(written):
        return stems(written) <= stems(result)
    readings = _all_readings(result)
    return all(value.readings & readings for value in _find_values(written))


class SourceFacts:
    """All the values and words of the sources, to tell which of a claim's are new."""

    def __init__(self, sources: str) -> None:
        self._stems = stems(sources)
        # The sources are read generously: "Q3" and "third" both vouch for a 3.
        self._readings = _all_readings(sources)
        self._readings.update(map(Decimal, _QUARTER_OR_HALF.findall(sources)))
        terms = set(text.terms(" ".join(set(sources.split()))))
        for rank, ordinal in enumerate(_ORDINALS.split(), 1):
            if ordinal in terms:
                self._readings.add(Decimal(rank))
        self._readings.update(values.read_in_any_language(sources))

    def lacks(self, claim: str) -> list[str]:
        """The claim's values and names that the sources do not have."""
        return [*self.new_values(claim), *self.new_names(claim)]

    def new_values(self, claim: str) -> list[str]:
        stated = _find_values(_CITATION.sub("", claim))
        new = (value.written for value in stated if not value.readings & self._readings)
        return list(dict.fromkeys(new))

    def unmatched_kinds(self, passage: str) -> list[str]:
        """The passage's first date, time and number, each if the sources have none of its kind.

        One of a kind is enough, as the others often only stand beside it: "312, against a usual 95".
        """
        stated = [x for x in _find_values(_ASIDE.sub(" ", passage)) if x.kind != "year"]
        matched = {value.kind for value in stated if value.readings & self._readings}
        # "The 14th" gives 14 March, and so does "14. März".
        if any(Decimal(match["day"]) in self._readings for match in _DATE.finditer(passage)):
            matched.add("date")
        first_of_kind = {value.kind: value.written for value in reversed(stated)}
        return [written for kind, written in first_of_kind.items() if kind not in matched]

    def new_names(self, claim: str) -> list[str]:
        if not values.is_english(claim):  # elsewhere a capital need not mark a name
            return []
        names = dict.fromkeys(_NAME.findall(_DATE.sub(" ", claim)))
        return [name for name in names if stems(name) - self._stems]

    def new_words(self, claim: str) -> list[str]:
        words = dict.fromkeys(text.terms(claim))
        return [word for word in words if len(word) > 2 and stems(word) - self._stems]
