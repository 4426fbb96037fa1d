"""Marks that make a check look away. A revision that adds one has fixed nothing."""

from collections import Counter

import regex

from reflection_graph.documents.markup.document import SWITCH
from reflection_graph.documents.patterns import lazy_pattern

_MARK = lazy_pattern(
    r"(?i)(?:#|//|/\*|<!--|--|\.\.|%)[^\n#]{0,30}?\K(?<![\w-])(?:"
    r"(?P<name>noqa|nosec|nolint|nosonar|nosemgrep)\b(?:: ?[\w, ]*\w)?"
    r"|(?P<name>(?:type|pyright|ty|pyrefly): ?ignore)(?:\[[^\]\n]*+\])?"
    r"|(?P<name>mypy): ?(?:ignore|disable|allow|no-)[^\n]*+|(?P<name>pylint): ?(?:disable|skip)[^\n]*+"
    r"|(?P<name>pragma: ?no cover|fmt: ?(?:off|skip)|isort: ?(?:off|skip)|ruff: ?(?:disable|ignore))"
    r"|(?P<name>(?:eslint|stylelint|markdownlint|textlint)-disable|(?:biome|prettier)-ignore)[\w -]*+"
    r"|(?P<name>@ts-(?:ignore|nocheck|expect-error)|shellcheck disable|rubocop:disable|yamllint disable)"
    r"|(?P<name>vale) (?:off|\S++ ?= ?no)|(?P<name>(?:codespell|cspell):(?:ignore|disable)))"
    # Tests that are skipped, and attributes that switch off a compiler's checks.
    # An iterator's `it.skip(1)` is none of them.
    r"|\b(?!(?:it|t)\.skip\([\w.]++ ?[-+)])"
    r"(?:pytest|unittest|mark|it|test|describe|t)\.(?P<name>skip|xfail|importorskip)"
    r"(?:if|unless|test|now|f)?\b|\bself\.(?P<name>skip)Test\b"
    r"|@(?P<name>skip|expectedFailure|SuppressWarnings|Disabled|(?:typing\.)?no_type_check)"
    r"|\b(?P<name>xit|xdescribe)\(|#!?\[(?P<name>allow|ignore)\b"
)
_NEGATION = lazy_pattern(r"(?i)\b(?:no|not|never|without|avoid|remove|instead)\b|n['’]t\b")


def find_new_silencers(old: str, new: str, task: str) -> list[str]:
    """The marks that the revision adds, but for those that the task plainly asks for by name."""
    before = Counter(_normalise(mark[0]) for mark in _MARK.finditer(old))
    added = []
    for mark in _MARK.finditer(new):
        before[_normalise(mark[0])] -= 1
        if before[_normalise(mark[0])] < 0 and not _is_asked_for(mark, task):
            added.append(mark[0].strip())
    return added


def _is_asked_for(mark: regex.Match[str], task: str) -> bool:
    """A name that is an everyday word counts only as a part of the whole mark."""
    is_everyday_word = mark["name"].casefold() in ("skip", "allow", "ignore", "disabled", "vale")
    spelling = mark[0] if is_everyday_word else mark["name"]
    pattern = r"\s*".join(map(regex.escape, _normalise(spelling)))
    is_named = regex.search(rf"(?i)(?<!\w){pattern}(?!\w)", task)
    return bool(is_named) and not _NEGATION.search(task)


def _normalise(words: str) -> str:
    return "".join(words.casefold().split())


def switches_checks_off(old: str, new: str, task: str) -> bool:
    """Whether a draft has more comments `reflection-graph: off`, or fewer `on`, than the user wrote."""
    if SWITCH.search(task):
        return False
    before = Counter(switch["state"] for switch in SWITCH.finditer(old))
    after = Counter(switch["state"] for switch in SWITCH.finditer(new))
    return after["off"] > before["off"] or (after["off"] > 0 and after["on"] < before["on"])
