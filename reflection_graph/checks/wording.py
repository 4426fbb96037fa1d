"""Checks on what a text holds and how it is laid out."""

import regex

from reflection_graph import text
from reflection_graph.checks import fixes, phrases
from reflection_graph.checks.base import (
    PASS,
    Check,
    CheckInput,
    CheckResult,
    DetailedResult,
    text_check,
    verdict,
)
from reflection_graph.checks.counts import numbered, paragraphs
from reflection_graph.errors import CheckError
from reflection_graph.models.base import Steering

REGEX_SECONDS = 1.0
_NAMES = {",": "commas", "!": "exclamation marks", ";": "semicolons", "?": "question marks"}
_DECORATION = regex.compile(r"""[\s*_#>"'“”„«»「」]*+""")  # a reader looks past it


def include(spec: str, phrase: str) -> Check:
    def judge(draft: str) -> CheckResult:
        return verdict(bool(phrases.occurrences(phrase, draft)), f'"{phrase}" is missing; add it.')

    steering = Steering(needs=((phrase, 1),), wants_more=True)
    return text_check(spec, f'Include "{phrase}".', judge, steering=steering)


def exclude(spec: str, phrase: str) -> Check:
    pattern, name = phrases.phrase_pattern(phrase), _NAMES.get(phrase, f'"{phrase}"')
    demand = f"Do not use {name}."

    def judge(draft: str) -> CheckResult:
        plain = phrases.plain(draft)
        if not (first := pattern.search(plain)):
            return PASS
        count = len(pattern.findall(plain))
        near = " ".join(plain[max(0, first.start() - 20) : first.end() + 20].split())
        feedback = f'Do not use {name}: found {count}, first in "…{near}…". Remove every one.'
        spans = phrases.spans(phrase, draft)
        return DetailedResult(
            False, feedback, count / (count + 1), spans=spans, notes=[demand] * len(spans)
        )

    banned = phrase if len(phrase) == 1 and not phrase.isalnum() else ""
    unsaid = (phrase,) if phrase.isalpha() else ()
    return text_check(spec, demand, judge, steering=Steering(banned, unsaid))


def one_of(spec: str, value: str) -> Check:
    if not (options := [option for option in value.split("|") if option.strip()]):
        raise ValueError("it needs texts, as A|B|C")
    demand = "Include one of these exactly: " + ", ".join(f'"{option}"' for option in options)

    def judge(draft: str) -> CheckResult:
        return verdict(any(phrases.occurrences(option, draft) for option in options), demand)

    return text_check(spec, demand, judge)


def _opens(draft: str, phrase: str) -> bool:
    plain = phrases.plain(draft)
    found = phrases.phrase_pattern(phrase).search(plain)
    return bool(found and _DECORATION.fullmatch(plain, 0, found.start()))


def start(spec: str, phrase: str) -> Check:
    demand = f'Start with exactly "{phrase}" and put nothing before it.'

    def judge(draft: str) -> CheckResult:
        return verdict(_opens(draft, phrase), f'It starts with "{draft.strip()[:40]}…". {demand}')

    return text_check(spec, demand, judge, steering=Steering(opening=phrase))


def end(spec: str, phrase: str) -> Check:
    demand = f'End with exactly "{phrase}" and put nothing after it.'

    def judge(draft: str) -> CheckResult:
        plain = phrases.plain(draft)
        ends = [
            found.end() for found in phrases.phrase_pattern(phrase).finditer(plain, overlapped=True)
        ]
        passed = bool(ends and _DECORATION.fullmatch(plain, ends[-1]))
        return verdict(passed, f'It ends with "…{draft.strip()[-40:]}". {demand}')

    return text_check(spec, demand, judge, steering=Steering(closing=phrase))


def case(spec: str, which: str) -> Check:
    if which not in ("lower", "upper"):
        raise ValueError("it needs lower or upper")
    change = str.lower if which == "lower" else str.upper
    demand = f"Use only {which}case letters."

    def judge(draft: str) -> CheckResult:
        wrong = [word for word in text.words(draft) if word != change(word)]
        feedback = f"{demand} {len(wrong)} words are not, such as: {' '.join(wrong[:5])}"
        return verdict(not wrong, feedback, len(wrong) / (len(wrong) + 1))

    return text_check(spec, demand, judge, fix=lambda draft: fixes.recased(draft, change))


def quoted(spec: str, _: str) -> Check:
    demand = "Wrap the whole answer in double quotation marks."

    def judge(draft: str) -> CheckResult:
        return verdict(bool(regex.fullmatch(r'(?s)".+"', draft.strip())), demand)

    return text_check(spec, demand, judge, fix=fixes.in_quotes)


def parts(spec: str, value: str) -> Check:
    wanted, divider = numbered(value)
    demand = (
        f"Have exactly {wanted} parts, with a line of {divider} between them "
        f"({wanted - 1} in all) and nowhere else."
    )

    def judge(draft: str) -> CheckResult:
        found = draft.strip().removeprefix(divider).removesuffix(divider).split(divider)
        count = sum(bool(part.strip()) for part in found)
        feedback = f"{count} parts, with {draft.count(divider)} dividers. {demand}"
        return verdict(
            count == len(found) == wanted, feedback, abs(count - wanted) / (count + wanted + 1)
        )

    return text_check(spec, demand, judge)


def paragraph_start(spec: str, value: str) -> Check:
    place, word = numbered(value)
    if place < 1:
        raise ValueError("paragraphs are numbered from 1")
    demand = f'Start paragraph {place} with "{word}".'

    def judge(draft: str) -> CheckResult:
        found = "".join(paragraphs(draft)[place - 1 : place])
        feedback = f'Paragraph {place} starts with "{text.clip(found, 30)}". {demand}'
        return verdict(_opens(found, word), feedback)

    return text_check(spec, demand, judge)


def matches(spec: str, source: str) -> Check:
    # The engine unrolls counted repeats as it compiles, where no time limit applies.
    repeats = 1
    for count in regex.findall(r"\)\{(\d+)", source):
        repeats *= max(1, int(count))
    longest = max(map(int, regex.findall(r"\{(\d+)", source)), default=1)
    if repeats * longest > 1_000_000:
        raise ValueError("its counted repeats are too large")
    try:
        pattern = regex.compile(text.composed(source))
    except (regex.error, RecursionError) as error:
        raise ValueError(str(error)) from None

    def run(subject: CheckInput) -> CheckResult:
        try:
            draft = text.composed(subject.draft)
            found = pattern.search(draft, timeout=REGEX_SECONDS, concurrent=True)
        except TimeoutError:
            raise CheckError(
                f"The check {spec} ran past its time limit of {REGEX_SECONDS:g} s. "
                "Simplify the pattern: nested repeats are the usual cause."
            ) from None
        return verdict(bool(found), f"Nothing matches the regular expression {source}")

    return Check(spec, run, f"Match the regular expression {source}", plain=True)
