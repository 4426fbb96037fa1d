"""Read an amount, such as "at most 50" or "80-100", as the limits that it sets."""

from typing import Literal, NamedTuple

import regex

from reflection_graph.checks.derive.english import NUMBER, compile_pattern, parse_number

# A "loose" number, as in "about 200 words", is only a guide and gives no check.
Bound = Literal["max", "min", "exact", "loose"]


class CountLimit(NamedTuple):
    """The parts of a counting check, such as `max-words=50` or `min-count=2:tea`."""

    bound: Bound
    unit: str
    number: int
    target: str | None = None  # the phrase or letter that is counted, if the unit takes one

    @property
    def spec(self) -> str:
        name = self.unit if self.bound == "exact" else f"{self.bound}-{self.unit}"
        if self.target is None:
            return f"{name}={self.number}"
        return f"{name}={self.number}:{self.target}"


class _Qualifier(NamedTuple):
    """Words before a number that say what kind of bound it is."""

    pattern: regex.Pattern[str]
    bound: Bound
    offset: int = 0  # what to add to the number, since "under 50" allows at most 49


# Matches "do not", "shouldn't", "never" and "no".
NEGATION = (
    r"(?:\b(?:(?:do|does|must|should|can|may) ?)?(?:not|n['’]?t)\b(?<=not|n['’]t|dont)"
    r"|\bnever\b|\bcan['’]t|\bno\b)"
)
LIMIT_NOUN = r"(?:limit|cap|max(?:imum)?|budget)"
# Matches what may stand between a negation and a comparison, such as the verb of "do not go over".
_LINKING_WORDS = r"(?: (?:to|be|go|going|use|using|write|run|make it|any))*"
# Matches "no more than", "without exceeding", "up to" and "limit of".
_AT_MOST = (
    rf"(?:{NEGATION}|without){_LINKING_WORDS} (?:more than|longer than|exceed(?:ing)?|over|above|beyond|past)"
    rf"|at (?:the )?most|up to|within|{LIMIT_NOUN}\.?(?: length)?(?: of| is|:)?|<=|≤"
    r"|(?:keep|kept|limit(?:ed)?|restrict|stick|cap(?:ped)?)(?= (?:to|at) ) (?:to|at)"
)
# Matches "no fewer than", "at least" and "minimum of".
_AT_LEAST = rf"{NEGATION}{_LINKING_WORDS} (?:less|fewer|shorter) than|at least|min(?:imum)?\.?(?: of|:)?|>=|≥"
_QUALIFIERS = [
    _Qualifier(compile_pattern(_AT_MOST), "max"),
    _Qualifier(compile_pattern(_AT_LEAST), "min"),
    _Qualifier(compile_pattern(r"(?:less|fewer|shorter) than|under|below|<"), "max", offset=-1),
    _Qualifier(compile_pattern(r"(?:more|longer) than|over"), "min", offset=1),
    _Qualifier(compile_pattern(r"exactly|only|just|precisely"), "exact"),
    _Qualifier(compile_pattern(r"about|around|roughly|approx(?:imately|\.)?|~"), "loose"),
]
_ANY_QUALIFIER = "|".join(qualifier.pattern.pattern for qualifier in _QUALIFIERS)

# Matches "50", "at most 50", "between 50 and 80", "300+" and "3 or more".
AMOUNT = (
    rf"(?:(?<!\w)(?:(?P<qualifier>{_ANY_QUALIFIER})|between) ?(?:a total of )?)?"
    rf"(?<![\w.,$#/-])(?P<number>{NUMBER})"
    rf"(?:(?: ?[-–] ?| to | or |(?<=between \S+) and )(?P<range_end>{NUMBER}))?"
    r"(?P<trailing>\+| or (?:more|less|fewer))?"
)
# Matches a qualifier that follows the unit, if there is one: " or fewer", " tops", " (max)".
TRAILING_QUALIFIER = (
    r"(?:,? (?P<bracket>\()?(?P<trailing>or (?:more|longer|less|fewer|under|shorter)|at (?:the )?(?:most|least)"
    r"|max(?:imum)?|min(?:imum)?|tops|limit|cap)\b(?![.:]? (?:of )?\d)(?(bracket)\)))?"
)
# Matches the trailing qualifiers that set a minimum, such as "+" and "or more".
_SETS_A_MINIMUM = compile_pattern(r"\+|more|longer|least|min\b|minimum")


def parse_limits(
    amount: regex.Match[str], unit: str, *, default_bound: Bound, target: str | None = None
) -> list[CountLimit]:
    """Return the limits that a match of AMOUNT sets: two for a range, none for a loose number.

    `default_bound` applies to a number that has no qualifier.
    """
    qualifier = _find_qualifier(amount["qualifier"] or "")
    bound = qualifier.bound if qualifier else default_bound
    offset = qualifier.offset if qualifier else 0
    if qualifier and bound == "loose":
        return []

    number = parse_number(amount["number"])
    if amount["range_end"]:
        minimum = CountLimit("min", unit, number, target)
        maximum = CountLimit("max", unit, parse_number(amount["range_end"]), target)
        if qualifier and bound == "max":  # "at most 2-3 sentences"
            return [maximum]
        if qualifier and bound == "min":  # "at least 2-3 sentences"
            return [minimum]
        return [minimum, maximum]

    if amount["trailing"] and offset == 0:
        bound = "min" if _SETS_A_MINIMUM.search(amount["trailing"]) else "max"
    if bound == "loose":
        return []
    return [CountLimit(bound, unit, number + offset, target)]


def _find_qualifier(words: str) -> _Qualifier | None:
    for qualifier in _QUALIFIERS:
        if qualifier.pattern.fullmatch(words):
            return qualifier
    return None
