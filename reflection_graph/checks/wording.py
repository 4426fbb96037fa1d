"""Checks on what a text holds and how it is laid out.

Each `*_check` function is given a spec and the value after its "=". It raises ValueError, with
the reason, if the value is bad.
"""

import math

import regex

from reflection_graph import text
from reflection_graph.checks import fixes, phrases
from reflection_graph.checks.base import (
    PASS,
    Check,
    CheckInput,
    CheckResult,
    DetailedResult,
    fault_distance,
    text_check,
    verdict,
)
from reflection_graph.checks.counts import parse_number_and_text, prose_paragraphs
from reflection_graph.errors import CheckError
from reflection_graph.models.base import Steering

REGEX_SECONDS = 1.0
MAX_REGEX_REPEATS = 1_000_000
# These say how much of the draft the feedback quotes.
CONTEXT_CHARS = 20
EXCERPT_CHARS = 40
PARAGRAPH_EXCERPT_CHARS = 30
EXAMPLE_WORDS = 5

_MARK_NAMES = {",": "commas", "!": "exclamation marks", ";": "semicolons", "?": "question marks"}
# A reader looks past white space, Markdown and quotation marks at either end of a text.
_DECORATION = regex.compile(r"""[\s*_#>"'“”„«»「」]*+""")
# This matches any counted repeat in a pattern, such as the 5 of "a{5}".
_REPEAT_COUNT = regex.compile(r"\{(\d+)")
# This matches only the counted repeat of a group, such as the 5 of "(ab){5,9}".
_GROUP_REPEAT_COUNT = regex.compile(r"\)\{(\d+)")


def include_check(spec: str, phrase: str) -> Check:
    def check_draft(draft: str) -> CheckResult:
        is_present = phrases.count_occurrences(phrase, draft) > 0
        return verdict(is_present, f'"{phrase}" is missing; add it.')

    steering = Steering(needs=((phrase, 1),), wants_more=True)
    return text_check(spec, f'Include "{phrase}".', check_draft, steering=steering)


def exclude_check(spec: str, phrase: str) -> Check:
    pattern = phrases.phrase_pattern(phrase)
    name = _MARK_NAMES.get(phrase, f'"{phrase}"')
    demand = f"Do not use {name}."

    def check_draft(draft: str) -> CheckResult:
        normalised = phrases.normalise(draft)
        first_match = pattern.search(normalised)
        if not first_match:
            return PASS
        count = len(pattern.findall(normalised))
        excerpt = _quote_with_context(first_match)
        spans = phrases.find_spans(phrase, draft)
        return DetailedResult(
            passed=False,
            feedback=f'Do not use {name}: found {count}, first in "…{excerpt}…". Remove every one.',
            distance=fault_distance(count),
            spans=spans,
            notes=[demand] * len(spans),
        )

    is_one_mark = len(phrase) == 1 and not phrase.isalnum()
    is_one_word = phrase.isalpha()
    steering = Steering(
        banned=phrase if is_one_mark else "",
        unsaid=(phrase,) if is_one_word else (),
    )
    return text_check(spec, demand, check_draft, steering=steering)


def _quote_with_context(match: regex.Match[str]) -> str:
    """Return the match with a little of the text on each side, on one line."""
    start = max(0, match.start() - CONTEXT_CHARS)
    end = match.end() + CONTEXT_CHARS
    return " ".join(match.string[start:end].split())


def one_of_check(spec: str, value: str) -> Check:
    """Build `one-of=A|B`, which passes if the draft includes any of the options."""
    options = [option for option in value.split("|") if option.strip()]
    if not options:
        raise ValueError("it needs texts, as A|B|C")
    demand = "Include one of these exactly: " + ", ".join(f'"{option}"' for option in options)

    def check_draft(draft: str) -> CheckResult:
        return verdict(any(phrases.count_occurrences(option, draft) for option in options), demand)

    return text_check(spec, demand, check_draft)


def _starts_with(draft: str, phrase: str) -> bool:
    """Return whether nothing but decoration comes before the first use of the phrase."""
    normalised = phrases.normalise(draft)
    first_match = phrases.phrase_pattern(phrase).search(normalised)
    if not first_match:
        return False
    return bool(_DECORATION.fullmatch(normalised[: first_match.start()]))


def _ends_with(draft: str, phrase: str) -> bool:
    """Return whether nothing but decoration comes after the last use of the phrase."""
    normalised = phrases.normalise(draft)
    matches = phrases.phrase_pattern(phrase).finditer(normalised, overlapped=True)
    ends = [match.end() for match in matches]
    if not ends:
        return False
    return bool(_DECORATION.fullmatch(normalised[ends[-1] :]))


def start_check(spec: str, phrase: str) -> Check:
    demand = f'Start with exactly "{phrase}" and put nothing before it.'

    def check_draft(draft: str) -> CheckResult:
        opening = draft.strip()[:EXCERPT_CHARS]
        return verdict(_starts_with(draft, phrase), f'It starts with "{opening}…". {demand}')

    return text_check(spec, demand, check_draft, steering=Steering(opening=phrase))


def end_check(spec: str, phrase: str) -> Check:
    demand = f'End with exactly "{phrase}" and put nothing after it.'

    def check_draft(draft: str) -> CheckResult:
        closing = draft.strip()[-EXCERPT_CHARS:]
        return verdict(_ends_with(draft, phrase), f'It ends with "…{closing}". {demand}')

    return text_check(spec, demand, check_draft, steering=Steering(closing=phrase))


def case_check(spec: str, case: str) -> Check:
    """Build `case=lower` or `case=upper`, which every word of the draft must be in."""
    if case not in ("lower", "upper"):
        raise ValueError("it needs lower or upper")
    convert = str.lower if case == "lower" else str.upper
    demand = f"Use only {case}case letters."

    def check_draft(draft: str) -> CheckResult:
        wrong_words = [word for word in text.words(draft) if word != convert(word)]
        examples = " ".join(wrong_words[:EXAMPLE_WORDS])
        feedback = f"{demand} {len(wrong_words)} words are not, such as: {examples}"
        return verdict(not wrong_words, feedback, fault_distance(len(wrong_words)))

    return text_check(
        spec, demand, check_draft, fix=lambda draft: fixes.change_case(draft, convert)
    )


def quoted_check(spec: str, _: str) -> Check:
    demand = "Wrap the whole answer in double quotation marks."

    def check_draft(draft: str) -> CheckResult:
        is_quoted = bool(regex.fullmatch(r'(?s)".+"', draft.strip()))
        return verdict(is_quoted, demand)

    return text_check(spec, demand, check_draft, fix=fixes.wrap_in_quotes)


def parts_check(spec: str, value: str) -> Check:
    """Build `parts=N:DIVIDER`: the divider must split the draft into N parts, none of them empty.

    One divider at the very start or end of the draft is ignored.
    """
    wanted, divider = parse_number_and_text(value)
    demand = (
        f"Have exactly {wanted} parts, with a line of {divider} between them "
        f"({wanted - 1} in all) and nowhere else."
    )

    def check_draft(draft: str) -> CheckResult:
        parts = draft.strip().removeprefix(divider).removesuffix(divider).split(divider)
        count = len([part for part in parts if part.strip()])
        has_empty_part = count < len(parts)
        feedback = f"{count} parts, with {draft.count(divider)} dividers. {demand}"
        distance = abs(count - wanted) / (count + wanted + 1)
        return verdict(count == wanted and not has_empty_part, feedback, distance)

    return text_check(spec, demand, check_draft)


def paragraph_start_check(spec: str, value: str) -> Check:
    """Build `paragraph-start=N:TEXT`: paragraph N, counted from 1, must start with the text."""
    number, phrase = parse_number_and_text(value)
    if number < 1:
        raise ValueError("paragraphs are numbered from 1")
    demand = f'Start paragraph {number} with "{phrase}".'

    def check_draft(draft: str) -> CheckResult:
        paragraphs = prose_paragraphs(draft)
        paragraph = paragraphs[number - 1] if number <= len(paragraphs) else ""
        opening = text.clip(paragraph, PARAGRAPH_EXCERPT_CHARS)
        feedback = f'Paragraph {number} starts with "{opening}". {demand}'
        return verdict(_starts_with(paragraph, phrase), feedback)

    return text_check(spec, demand, check_draft)


def regex_check(spec: str, pattern: str) -> Check:
    """Build `regex=PATTERN`, which must match somewhere in the draft within a time limit."""
    compiled = _compile_user_pattern(pattern)

    def run(subject: CheckInput) -> CheckResult:
        draft = text.composed(subject.draft)
        try:
            match = compiled.search(draft, timeout=REGEX_SECONDS, concurrent=True)
        except TimeoutError:
            raise CheckError(
                f"The check {spec} ran past its time limit of {REGEX_SECONDS:g} s. "
                "Simplify the pattern: nested repeats are the usual cause."
            ) from None
        return verdict(bool(match), f"Nothing matches the regular expression {pattern}")

    return Check(spec, run, f"Match the regular expression {pattern}", needs_only_draft=True)


def _compile_user_pattern(pattern: str) -> regex.Pattern[str]:
    """Compile the pattern. Raise ValueError if it is invalid, or would take too long to compile."""
    # The engine unrolls counted repeats as it compiles, where no time limit applies. At worst the
    # repeated groups are all nested, with the largest repeat inside them.
    group_repeats = [max(1, int(count)) for count in _GROUP_REPEAT_COUNT.findall(pattern)]
    largest_repeat = max((int(count) for count in _REPEAT_COUNT.findall(pattern)), default=1)
    if math.prod(group_repeats) * largest_repeat > MAX_REGEX_REPEATS:
        raise ValueError("its counted repeats are too large")
    try:
        return regex.compile(text.composed(pattern))
    except (regex.error, RecursionError) as error:
        raise ValueError(str(error)) from None
