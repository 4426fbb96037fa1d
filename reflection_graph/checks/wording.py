"""Checks on what a text holds and how it is laid out.

Each `*_check` function is given a spec and the value after its "=". It raises ValueError, with
the reason, if the value is bad.
"""

import math

import regex

from reflection_graph.checks import fixes, phrases
from reflection_graph.checks.base import (
    PASS,
    Check,
    CheckInput,
    CheckResult,
    DetailedResult,
    fault_distance,
    prose_check,
    text_check,
    verdict,
)
from reflection_graph.checks.counts import parse_number_and_text, prose_paragraphs
from reflection_graph.checks.locating import find_anywhere, find_outside_targets
from reflection_graph.documents import text
from reflection_graph.documents.markup import Document
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import CheckError
from reflection_graph.models.base import Steering

REGEX_SECONDS = 1.0
MAX_REGEX_REPEATS = 1_000_000
# These say how much of the draft the feedback quotes.
EXCERPT_CHARS = 40
PARAGRAPH_EXCERPT_CHARS = 30
EXAMPLE_WORDS = 5

_MARK_NAMES = {",": "commas", "!": "exclamation marks", ";": "semicolons", "?": "question marks"}
# A reader looks past white space, Markdown and quotation marks at either end of a text.
_DECORATION = lazy_pattern(r"""[\s*_#>"'“”„«»「」]*+""")
# This matches any counted repeat in a pattern, such as the 5 of "a{5}".
_REPEAT_COUNT = lazy_pattern(r"\{(\d+)")
# This matches only the counted repeat of a group, such as the 5 of "(ab){5,9}".
_GROUP_REPEAT_COUNT = lazy_pattern(r"\)\{(\d+)")


def include_check(spec: str, phrase: str) -> Check:
    def check_document(document: Document) -> CheckResult:
        is_present = bool(find_outside_targets(phrase, document))
        return verdict(is_present, f'"{phrase}" is missing; add it.')

    steering = Steering(needs=((phrase, 1),), wants_more=True)
    return prose_check(spec, f'Include "{phrase}".', check_document, steering=steering)


def exclude_check(spec: str, phrase: str) -> Check:
    """Build `exclude=TEXT`, which also sees code and markup."""
    name = _MARK_NAMES.get(phrase, f'"{phrase}"')
    demand = f"Do not use {name}."

    def check_document(document: Document) -> CheckResult:
        spans = [x for x in find_anywhere(phrase, document) if not document.is_switched_off(x)]
        if not spans:
            return PASS
        excerpt = phrases.normalise(document.quote(spans[0]))
        return DetailedResult(
            passed=False,
            feedback=f"Do not use {name}: found {len(spans)}, first in {excerpt}. Remove every one.",
            distance=fault_distance(len(spans)),
            spans=spans,
            notes=[demand] * len(spans),
        )

    is_one_mark = len(phrase) == 1 and not phrase.isalnum()
    is_one_word = phrase.isalpha()
    steering = Steering(
        banned=phrase if is_one_mark else "",
        unsaid=(phrase,) if is_one_word else (),
    )
    return prose_check(spec, demand, check_document, steering=steering)


def one_of_check(spec: str, value: str) -> Check:
    """Build `one-of=A|B`, which passes if the draft includes any of the options."""
    options = [option for option in value.split("|") if option.strip()]
    if not options:
        raise ValueError("it needs texts, as A|B|C")
    demand = "Include one of these exactly: " + ", ".join(f'"{option}"' for option in options)

    def check_document(document: Document) -> CheckResult:
        return verdict(any(find_outside_targets(option, document) for option in options), demand)

    return prose_check(spec, demand, check_document)


def _readings(document: Document) -> list[str]:
    """The draft as it is spelled, and as a reader sees it."""
    seen = "\n".join(block.text for block in document.blocks if block.kind != "metadata")
    return [document.source, seen]


def _starts_with(draft: str, phrase: str) -> bool:
    """Return whether nothing but decoration comes before the first use of the phrase."""
    spans = phrases.find_spans(phrase, draft)
    return bool(spans) and _is_decoration(draft[: spans[0][0]])


def _ends_with(draft: str, phrase: str) -> bool:
    """Return whether nothing but decoration comes after the last use of the phrase."""
    spans = phrases.find_spans(phrase, draft, overlapped=True)
    return bool(spans) and _is_decoration(draft[spans[-1][1] :])


def _is_decoration(part: str) -> bool:
    return bool(_DECORATION.fullmatch(phrases.normalise(part)))


def start_check(spec: str, phrase: str) -> Check:
    demand = f'Start with exactly "{phrase}" and put nothing before it.'

    def check_document(document: Document) -> CheckResult:
        opening = document.source.strip()[:EXCERPT_CHARS]
        passed = any(_starts_with(reading, phrase) for reading in _readings(document))
        return verdict(passed, f'It starts with "{opening}…". {demand}')

    return prose_check(spec, demand, check_document, steering=Steering(opening=phrase))


def end_check(spec: str, phrase: str) -> Check:
    demand = f'End with exactly "{phrase}" and put nothing after it.'

    def check_document(document: Document) -> CheckResult:
        closing = document.source.strip()[-EXCERPT_CHARS:]
        passed = any(_ends_with(reading, phrase) for reading in _readings(document))
        return verdict(passed, f'It ends with "…{closing}". {demand}')

    return prose_check(spec, demand, check_document, steering=Steering(closing=phrase))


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
        spec, demand, check_draft, fix=lambda subject: fixes.change_case(subject.draft, convert)
    )


def quoted_check(spec: str, _: str) -> Check:
    demand = "Wrap the whole answer in double quotation marks."

    def check_draft(draft: str) -> CheckResult:
        is_quoted = bool(regex.fullmatch(r'(?s)".+"', draft.strip()))
        return verdict(is_quoted, demand)

    return text_check(
        spec, demand, check_draft, fix=lambda subject: fixes.wrap_in_quotes(subject.draft)
    )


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

    def check_document(document: Document) -> CheckResult:
        paragraphs = prose_paragraphs(document)
        paragraph = paragraphs[number - 1] if number <= len(paragraphs) else ""
        opening = text.clip(paragraph, PARAGRAPH_EXCERPT_CHARS)
        feedback = f'Paragraph {number} starts with "{opening}". {demand}'
        return verdict(_starts_with(paragraph, phrase), feedback)

    return prose_check(spec, demand, check_document)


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
