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
from reflection_graph.documents import text
from reflection_graph.documents.kinds.replies import Draft
from reflection_graph.documents.markup import Document, Span
from reflection_graph.documents.markup.editing import replace_spans
from reflection_graph.models.base import Steering

ARROW = "->"
_ARTICLE_BEFORE = regex.compile(r"(?r)(?<![\w-])(?P<article>[Aa]n?)\s++[*_\[]*+")
# Other beginnings, such as those of "user", "hour" and "SQL", do not show how they sound.
_TAKES_AN = regex.compile(r"(?i)(?!on[ce]|eu|ew)[aeio]")
_TAKES_A = regex.compile(r"(?i:[bcdfgj-np-tvwyz])[a-z]*[aeiouy]")
_AFTER_DELETED_WORD = regex.compile(r",?[ \t]*+(?P<letter>\p{L})?")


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
        return Draft(_replace_uses(phrase, replacement, subject.parsed))

    steering = Steering(unsaid=(phrase,) if phrase.isalpha() and not arrow else ())
    return prose_check(spec, demand, check_document, steering=steering, fix=fix if arrow else None)


def _find_uses(phrase: str, replacement: str, document: Document) -> list[Span]:
    """The phrase's places, but for those within its replacement, as in `github->GitHub`."""
    spans = find_in_prose(phrase, document)
    if spans and phrases.count_occurrences(phrase, replacement):
        spellings = "|".join(map(regex.escape, [replacement, _capitalise(replacement)]))
        if replacement.casefold() == phrase.casefold():
            spellings = regex.escape(replacement)
        right = regex.finditer(spellings.replace(r"\ ", r"\s+"), document.prose.text)
        covered = {at for match in right for at in range(*document.prose.to_source(match.span()))}
        spans = [span for span in spans if span[0] not in covered]
    return [span for span in spans if not document.is_switched_off(span)]


def _replace_uses(phrase: str, replacement: str, document: Document) -> str:
    """The source with the replacement for each use. One that runs across a link's end is left."""
    edits: dict[Span, str] = {}
    for span in _find_uses(phrase, replacement, document):
        if document.is_protected(span):
            continue
        if replacement:
            edits |= _substitution(span, phrase, replacement, document)
        else:
            edits |= _deletion(span, document)
    return document.format.tidy(replace_spans(document.source, edits), document.source)


def _substitution(span: Span, phrase: str, replacement: str, document: Document) -> dict[Span, str]:
    source = document.source
    old = source[slice(*span)]
    new = replacement
    if replacement.islower() and replacement.casefold() != phrase.casefold() and phrase.islower():
        if old.isupper() and len(old) > 1:
            new = replacement.upper()
        elif old[0].isupper():
            new = _capitalise(replacement)
    # Emphasis that begins or ends within the phrase now begins before it, or ends after it.
    opening: list[str] = []
    closing: list[str] = []
    for piece, _ in document.pieces_in(span):
        mark = source[piece.start : piece.end]
        if piece.nesting == -1 and opening:
            opening.pop()
        elif piece.kind != "text":
            (opening if piece.nesting == 1 else closing).append(mark)
    edits = {span: "".join([*opening, document.format.escape(new), *closing])}
    if opening and closing:  # it joins two stretches of emphasis, so neither side can have it
        return {}
    article = _ARTICLE_BEFORE.match(source, max(0, span[0] - 200), span[0])
    if article and not document.is_protected(article.span("article")):
        edits[article.span("article")] = _article_for(new, article["article"])
    return edits


def _article_for(words: str, old_article: str) -> str:
    if _TAKES_AN.match(words):
        return old_article[0] + "n"
    return old_article[0] if _TAKES_A.match(words) else old_article


def _deletion(span: Span, document: Document) -> dict[Span, str]:
    """Delete a use with one space. If it began a sentence, the next word gets the capital."""
    source = document.source
    start, end = span
    entries = list(document.pieces_in(span))
    piece, block = entries[0]
    is_bare_text = all(piece.kind == "text" for piece, _ in entries)
    fills_its_markup = start == piece.start and end == entries[-1][0].end and len(block.pieces) > 1
    if not is_bare_text or fills_its_markup or (start, end) == (block.start, block.end):
        return {}
    rest = _AFTER_DELETED_WORD.match(source, end)
    assert rest
    if source[start].isupper() and rest["letter"]:
        return {(start, rest.end()): rest["letter"].upper()}
    if start > piece.start and source[start - 1] == " ":
        return {(start - 1, end): ""}
    return {(start, end + 1 if source[end : end + 1] == " " else end): ""}


def _capitalise(words: str) -> str:
    return words[:1].upper() + words[1:]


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
