"""The numbers, dates and names of a claim that no source has. No model is asked."""

from collections.abc import Iterator
from decimal import Decimal

import regex

from reflection_graph import text
from reflection_graph.judging.evidence import stems
from reflection_graph.text import values

OWN_COUNT = 3  # up to here, a number in words is the writer's count: "one customer", "two ways"
_RANKS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_NAMED = r"(?=\p{Lu})(?P<name>(?i:\L<months>))"
_DATE = regex.compile(
    r"\b(?:(?P<year>[0-9]{4})-(?P<month>[01][0-9])-(?P<day>[0-3][0-9])(?!\d)"
    r"|(?P<day>[0-3]?[0-9])[./](?P<either>[0-3]?[0-9])[./](?P<year>[0-9]{4})\b"
    rf"|{_DAY}(?:\.| of)? {_NAMED}\b|{_NAMED}\.? {_DAY}\b)",
    months=_MONTH_OF,
)
_TIME = regex.compile(
    r"(?i)\b([012]?[0-9])(?=:[0-5]| ?[ap]\.?m\b| ?(?:h|uhr)\b)(?::([0-5][0-9]?))?"
)
_QUARTER = regex.compile(r"\b[QH]([1-4])\b")
_REFERENCE = regex.compile(r"\[\d[\d,; –-]*+\]")
_NAME = regex.compile(r"(?<=[\p{Ll}\d,] \(?|\p{Lu}\p{L}* )\p{Lu}\p{L}{2,}")


def _days(found: regex.Match[str]) -> set[object]:
    """Month and day. 3/4/2026 is read both ways."""
    day = int(found["day"])
    if found["either"]:
        return {(int(found["either"]), day), (day, int(found["either"]))}
    return {(int(found["month"] or _MONTH_OF[found["name"][:3].casefold()]), day)}


def _values(passage: str) -> Iterator[tuple[str, set[object]]]:
    """Each as it is written, with its readings."""
    for found in _DATE.finditer(passage):
        yield found[0], _days(found)
        if found["year"]:
            yield found[0], {Decimal(found["year"])}
    passage = _DATE.sub(" ", passage)
    for found in _TIME.finditer(passage):
        hour, minute = int(found[1]), int(found[2] or 0)
        yield found[0], {f"{hour % 12}:{minute}"} | (set() if minute else {Decimal(hour)})
    for number in values.numbers(_TIME.sub(" ", passage), values.is_english(passage)):
        if not (number.in_words and number.readings <= set(range(-OWN_COUNT, OWN_COUNT + 1))):
            yield number.written, set(number.readings)


def _readings(passage: str) -> set[object]:
    return {reading for _, readings in _values(passage) for reading in readings}


def has_value(passage: str) -> bool:
    return any(_values(passage))


def is_same_value(written: str, answer: str) -> bool:
    """Whether the answer gives this number, date or name. Of "2 + 3 = 5", the result counts."""
    given = answer.rpartition("=")[2]
    if not has_value(written):
        return stems(written) <= stems(given)
    found = _readings(given)
    return all(readings & found for _, readings in _values(written))


class SourceFacts:
    """All the values and words of the sources."""

    def __init__(self, sources: str) -> None:
        self._stems = stems(sources)
        self._values = _readings(sources)
        self._values.update(map(Decimal, _QUARTER.findall(sources)))
        words = set(text.terms(sources))
        self._values.update(Decimal(n) for n, word in enumerate(_RANKS.split(), 1) if word in words)
        for english in (True, False):
            self._values.update(*(number.readings for number in values.numbers(sources, english)))

    def lacks(self, claim: str) -> list[str]:
        return [*self.new_values(claim), *self.new_names(claim)]

    def new_values(self, claim: str) -> list[str]:
        stated = _values(_REFERENCE.sub("", claim))
        return list(
            dict.fromkeys(value for value, readings in stated if not readings & self._values)
        )

    def new_names(self, claim: str) -> list[str]:
        if not values.is_english(claim):  # elsewhere a capital need not mark a name
            return []
        names = dict.fromkeys(_NAME.findall(_DATE.sub(" ", claim)))
        return [name for name in names if stems(name) - self._stems]

    def new_words(self, claim: str) -> list[str]:
        words = dict.fromkeys(text.terms(claim))
        return [word for word in words if len(word) > 2 and stems(word) - self._stems]
