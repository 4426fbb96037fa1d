"""The checks of a style guide, which read the prose alone: `avoid=` and `max-sentence-words=`."""

import regex

from reflection_graph.checks import phrases
from reflection_graph.checks.base import (
    PASS,
    Check,
    CheckInput,
    CheckResult,
    DetailedResult,
    fault_distance,
    prose_check,
)
from reflection_graph.checks.counts import parse_number
from reflection_graph.checks.locating import find_in_prose
from reflection_graph.checks.replacing import capitalise, replace_uses
from reflection_graph.documents import text
from reflection_graph.documents.kinds.replies import Draft
from reflection_graph.documents.markup import Document, Span
from reflection_graph.models.base import Steering

ARROW = "->"


def avoid_check(spec: str, value: str) -> Check:
    """Build `avoid=PHRASE`, or `avoid=PHRASE->REPLACEMENT`, which corrects a draft without a model."""
    phrase, arrow, replacement = (part.strip() for part in value.partition(ARROW))
    if not phrase:
        raise ValueError("it needs a phrase, as PHRASE or PHRASE->REPLACEMENT")
    if replacement == phrase:
        raise ValueError("its replacement is the phrase itself")
    demand = f'Do not use "{phrase}".'
    if replacement:
        demand = f'Write "{replacement}" in place of "{phrase}".'

    def check_document(document: Document) -> CheckResult:
        spans = _find_uses(phrase, replacement, document)
        if not spans:
            return PASS
        return DetailedResult(
            passed=False,
            feedback=f"{demand} Found {len(spans)}, first in {document.quote(spans[0])}.",
            distance=fault_distance(len(spans)),
            spans=spans,
            notes=[demand] * len(spans),
        )

    def fix(subject: CheckInput) -> Draft:
        document = subject.parsed
        uses = _find_uses(phrase, replacement, document)
        protected = subject.find_protected(uses)
        free = [span for span in uses if span not in protected]
        return Draft(replace_uses(free, phrase, replacement, document))

    steering = Steering(unsaid=(phrase,) if phrase.isalpha() and not arrow else ())
    return prose_check(
        spec,
        demand,
        check_document,
        steering=steering,
        fix=fix if arrow else None,
        is_about_wording=True,
    )


def _find_uses(phrase: str, replacement: str, document: Document) -> list[Span]:
    """The phrase's places, but for those within its replacement, as in `github->GitHub`."""
    spans = find_in_prose(phrase, document)
    if spans and phrases.count_occurrences(phrase, replacement):
        spellings = "|".join(map(regex.escape, [replacement, capitalise(replacement)]))
        if replacement.casefold() == phrase.casefold():
            spellings = regex.escape(replacement)
        right = regex.finditer(spellings.replace(r"\ ", r"\s+"), document.prose.text)
        covered = {at for match in right for at in range(*document.prose.to_source(match.span()))}
        spans = [span for span in spans if span[0] not in covered]
    return [span for span in spans if not document.is_switched_off(span)]


def sentence_length_check(spec: str, value: str) -> Check:
    """Build `max-sentence-words=N`. A stretch of inline code counts as one word."""
    limit = parse_number(value)
    if limit < 1:
        raise ValueError("it needs a whole number, 1 or more")
    demand = f"Use at most {limit} words in each sentence."

    def check_document(document: Document) -> CheckResult:
        spans = []
        notes = []
        for sentence in document.sentences:
            seen = "".join("code" if x.kind == "code" else x.text for x in sentence.pieces)
            count = len(text.words(seen))
            if count > limit and not document.is_switched_off(sentence.span):
                spans.append(sentence.span)
                notes.append(f"It has {count} words. Split it into sentences of at most {limit}.")
        if not spans:
            return PASS
        first = text.clip(" ".join(document.source[slice(*spans[0])].split()), 60)
        feedback = f'{demand} Too long: {len(spans)}, first "{first}".'
        return DetailedResult(False, feedback, fault_distance(len(spans)), spans=spans, notes=notes)

    return prose_check(spec, demand, check_document, flags_sentences=True)
