"""A request names the work, and may carry a demand: "Describe tea in two sentences"."""

import regex

from reflection_graph.checks.derive.answer import Answer
from reflection_graph.checks.derive.english import (
    TEXT_NOUN,
    any_of,
    pattern,
)
from reflection_graph.checks.derive.place import (
    GIVES_DATA,
    RULE_TALK,
    SIZE,
    STATEMENT,
    SUBCLAUSE,
    About,
    Place,
)

_DIRECT = pattern(r"^(?: me| us)?(?: an?(?: [\w-]+,?){0,2}(?<! of| in| to| for| with))? $")
_MANNER = pattern(r" (?:in|into|as|using)(?: an?| just| only)? $")
_RESIZE = pattern(
    any_of(
        "shorten cut trim reduce condense expand tighten edit rewrite boil get bring summari[sz]e"
    )
)
_ENDS_IN_A_PLURAL = pattern(r"\b(?!this|us\b|\w+ss\b)\w+s$")
_THAT_IS = pattern(r"(?: is|['’]s) $")
_AS_THE_TOPIC = pattern(any_of("on about against for of to") + " $")
_TEXTS = pattern(TEXT_NOUN.removesuffix(r"\b") + r"(?=s?\b)|\bstories\b|\bsummaries\b")
_PHRASE = pattern(any_of("about on for to from regarding \\w{3,}ing"))
_TO_SOMEONE = pattern(r"\b(?:ask|tell|remind|email|let|invite)\b(?! me| us)")
_TOPIC = pattern(any_of("about on regarding against why how what whether (?!following)\\w{3,}ing"))
_QUALITY = pattern(
    r"(?: (?:that|which)(?: is|['’]s| has| contains| fits| stays)?| of| with(?: an?)?)? $"
)
_RELATIVE = pattern(r" (?:that|which|who) $")


def about(here: Place, request: regex.Match[str]) -> About:
    middle = request.string[request.end() :]  # from the verb to the demand
    makes, to_someone = bool(request["make"]), _TO_SOMEONE.search(request[0])
    manner = _MANNER.search(middle) or (
        _RESIZE.search(request[0]) and regex.search(" to $", middle)
    )
    subject = middle[: manner.start()] if manner else _QUALITY.sub("", middle, count=1)
    if here.answer.is_code:
        return "whole" if manner and here.demand.spec.startswith("max-lines") else "other"
    if here.has_part_in(middle):
        return "other"
    if RULE_TALK.search(subject):
        return "unsure" if manner and here.is_length and not (makes or to_someone) else "other"
    if to_someone and not (manner and here.is_length):
        return "unsure" if here.demand.sort == "wording" else "other"
    if here.demand.sort != "size":
        return _of_form(here, request, subject, middle)
    if here.is_length and here.answer.has_sequel:
        return "other" if here.in_request else "unsure"
    if _DIRECT.search(middle) and not manner:  # "Write a 3-line poem", but not "Cut 3 lines"
        return "whole" if makes else "other"
    if here.is_length and here.answer.is_many:
        return "unsure" if manner and not subject.endswith("s") else "other"
    if manner:
        of_something = here.tail.startswith(" of ") and not here.is_closed
        return "unsure" if of_something or (makes and "how to" in subject) else "whole"
    if not makes and (middle != f"{subject} " or not here.demand.spec.startswith("max-")):
        return "other"  # "Review this change of 400 lines"
    return _of_quality(here, subject)


def _names_another_text(subject: str, answer: Answer) -> bool:
    nouns = _TEXTS.findall(subject.lower())
    return any(answer.names.isdisjoint({noun, f"{noun}s"}) for noun in nouns)


def _of_quality(here: Place, subject: str) -> About:
    """In "an essay of 500 words" the size is the answer's; in "a prize for essays of…" it is not."""
    is_limit = here.demand.spec.startswith(("max-words", "max-chars", "min-words"))
    if subject.endswith((SIZE, " a", " an")) or STATEMENT.search(subject):
        return "other"
    if not _PHRASE.search(subject) and not SUBCLAUSE.search(subject):
        return "whole" if is_limit or here.is_closed else "unsure"
    if _names_another_text(subject, here.answer) or here.counts("lines"):
        return "other"
    if _ENDS_IN_A_PLURAL.search(subject) and not _THAT_IS.search(here.lead):
        return "unsure"
    return "whole" if is_limit and not SUBCLAUSE.search(subject) else "unsure"


def _of_form(here: Place, request: regex.Match[str], subject: str, middle: str) -> About:
    """For a demand that is not a size: a word to use, a mark to avoid, a case, JSON."""
    makes, is_form = request["make"], here.demand.sort == "form"
    another, has_topic = _names_another_text(subject, here.answer), _TOPIC.search(subject)
    has_clause = SUBCLAUSE.search(subject) or STATEMENT.search(subject)
    if (
        _AS_THE_TOPIC.search(middle)
        or (is_form and has_clause)
        or (makes and another and has_topic)
    ):
        return "other"
    if _RELATIVE.search(middle) and (another or not makes):
        return "other"  # "Reply to the review that mentions…"
    if here.demand.spec == "json":
        if has_topic:
            return "other" if makes else "unsure"
        return "whole" if GIVES_DATA.search(request[0]) or not subject.strip() else "unsure"
    return "unsure" if has_clause or (is_form and has_topic and not here.is_closed) else "whole"
