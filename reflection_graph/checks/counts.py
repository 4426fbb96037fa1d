"""Checks that count: `max-words=120`, `min-bullets=3`, `sentences=2`, `min-count=2:tea`."""

from collections.abc import Callable

import regex

from reflection_graph import text
from reflection_graph.checks import phrases
from reflection_graph.checks.base import PASS, Check, CheckResult, DetailedResult, text_check
from reflection_graph.kinds.markdown import outside_fences, visible, without_code
from reflection_graph.models.base import Steering

_HEADING = regex.compile(r"(?m)^ {0,3}#{1,6} .*|^.+\n={3,}$")
# A greeting, or a sign-off with the name under it.
_SALUTATION = regex.compile(r"(?<=\A|\n\n)(?:\S+ ){0,3}\S+,(?:\n[^\n.!?]{1,40}){0,2}(?=\n\n|\Z)")


def _matches(pattern: str, part: Callable[[str], str] = str) -> Callable[[str], int]:
    compiled = regex.compile(pattern, regex.M)
    return lambda draft: len(compiled.findall(part(draft)))


def _sentences(draft: str) -> int:
    return len(text.sentences(_SALUTATION.sub("", visible(draft, body_only=True))))


def paragraphs(draft: str) -> list[str]:
    return text.paragraphs(_HEADING.sub("", outside_fences(draft)))


def _capital_words(draft: str) -> int:
    return sum(word.isupper() and len(word) > 1 for word in text.words(visible(draft)))


UNITS: dict[str, tuple[str, Callable[[str], int]]] = {
    "words": ("words", lambda draft: len(text.words(visible(draft)))),
    "chars": ("characters", _matches(r"\X")),
    "sentences": ("sentences", _sentences),
    "paragraphs": ("paragraphs", lambda draft: len(paragraphs(draft))),
    "lines": ("lines", _matches(r"^[ \t]*+\S")),
    "bullets": (
        'bullet points (lines that start with "* ")',
        _matches(r"^[ \t>]*+(?![-* ]++$)(?:[-*+–][ \t]|[•◦▪‣・])[ \t]*+\S", outside_fences),
    ),
    "highlights": (
        "highlights in asterisks (*like this*)",
        _matches(r"(?<![\d\\])\*[^\s*][^\n*]*+(?<!\s)\*", without_code),
    ),
    "placeholders": (
        "placeholders in square brackets (like [name])",
        # Not a link, a footnote, a citation, a tick box or an index.
        _matches(
            r"(?<![a-z\]])\[(?![\d, –-]++\]|[xX]\]|\^)[^\[\]\n]++\](?![(\[]|: http)", without_code
        ),
    ),
    "capital-words": ("words in ALL CAPITALS", _capital_words),
}
TARGETED = ("count", "letter")  # these take N:TEXT
BOUNDS = {"max": "at most", "min": "at least", "": "exactly"}


def number(value: str) -> int:
    if not regex.fullmatch(r"[0-9]{1,9}", value.strip()):
        raise ValueError("it needs a whole number, 0 or more")
    return int(value)


def numbered(value: str) -> tuple[int, str]:
    count, _, target = value.partition(":")
    if not target:
        raise ValueError("it needs a number and a text, as N:TEXT")
    return number(count), target


def split_name(name: str) -> tuple[str, str] | None:
    """The bound and the unit, if this is the name of a counting check."""
    bound, unit = (name[:3], name[4:]) if name.startswith(("max-", "min-")) else ("", name)
    return (bound, unit) if unit in UNITS or unit in TARGETED else None


def _occurrences(unit: str, target: str) -> tuple[str, Callable[[str], int]]:
    if unit == "letter":
        letter = text.folded(target)
        return f'uses of the letter "{target}"', lambda draft: text.folded(draft).count(letter)
    return f'uses of "{target}"', lambda draft: phrases.occurrences(target, draft)


def counting(spec: str, bound: str, unit: str, value: str) -> Check:
    limit, target = numbered(value) if unit in TARGETED else (number(value), "")
    noun, count = _occurrences(unit, target) if target else UNITS[unit]

    def judge(draft: str) -> CheckResult:
        found = count(draft.strip())
        gap = found - limit
        if gap == 0 or (gap < 0 and bound == "max") or (gap > 0 and bound == "min"):
            return PASS
        change = f"{'cut' if gap > 0 else 'add'} {'at least ' if bound else ''}{abs(gap)}"
        feedback = f"{found} {noun}; {change} ({BOUNDS[bound]} {limit} wanted)."
        if bound and unit in ("words", "sentences"):  # models cannot count, and miss a bound
            feedback += f" Aim for about {round(limit * (0.75 if bound == 'max' else 1.2))}."
        surplus = phrases.spans(target, draft, limit) if unit == "count" and gap > 0 else []
        notes = [f'Do not use "{target}" here.'] * len(surplus)
        return DetailedResult(
            False, feedback, abs(gap) / max(found, limit), spans=surplus, notes=notes
        )

    forbids = unit == "letter" and len(target) == 1 and limit == 0 and bound != "min"
    banned = target.lower() + target.upper() if forbids else ""
    needs = ((target, limit),) if unit == "count" and bound != "max" else ()
    fewer = unit if bound == "max" and unit in ("words", "chars", "sentences") else ""
    steering = Steering(banned, needs=needs, wants_more=bound == "min", wants_fewer=fewer)
    return text_check(spec, f"Have {BOUNDS[bound]} {limit} {noun}.", judge, steering=steering)
