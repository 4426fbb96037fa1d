"""Replace or delete a phrase with no model, wherever that can do no harm."""

from collections.abc import Iterable

from reflection_graph.checks.deleting import deletion
from reflection_graph.documents import markup
from reflection_graph.documents.markup import Document, Span, integrity
from reflection_graph.documents.markup.editing import replace_spans
from reflection_graph.documents.patterns import lazy_pattern

Edits = dict[Span, str]
LONGEST_LABEL = 1000
MOST_TRIALS = 60  # each parses the whole text

# A capital "A" within a sentence is a name, as in "vitamin A".
_ARTICLE_BEFORE = lazy_pattern(
    r"""(?r)(?<![\w'’/-])(?P<article>an?|An|(?<![\w,] |[\w,]\r?\n)A)\s++[*_\["“]*+"""
)
# Other beginnings, such as those of "unit" and "SQL", do not show how they sound.
_TAKES_AN = lazy_pattern(
    r"(?i)(?!on[ce]|eu|ew)[aeio]|u(?:p|m|l|r[gb]|n(?!i|an))|hour|hon(?:est|ou?r)|heir"
)
_TAKES_A = lazy_pattern(
    r"(?i:[b-df-hj-np-tvwyz])[a-z]*[aeiouy]|(?i:us[eau]|uti|uni[fqtvo]|eu|on[ce])"
)


def replace_uses(spans: Iterable[Span], phrase: str, replacement: str, document: Document) -> str:
    """The source with the replacement at each of these places that it leaves prose, and only prose."""
    if replacement:
        uses = [_substitution(span, phrase, replacement, document) for span in spans]
    else:
        uses = [deletion(span, document) for span in spans]
    kept: Edits = {}
    waiting = [list(filter(None, uses))]
    for _ in range(MOST_TRIALS):
        if not waiting or not waiting[-1]:
            break
        group = waiting.pop()
        edits = kept | {span: new for use in group for span, new in use.items()}
        if _is_harmless(edits, document):
            kept = edits
        elif len(group) > 1:
            waiting += [group[len(group) // 2 :], group[: len(group) // 2]]
    return integrity.tidy(replace_spans(document.source, kept), document)


def _is_harmless(edits: Edits, document: Document) -> bool:
    text = document.format.tidy(replace_spans(document.source, edits), document.source)
    return not integrity.find_differences(document, markup.parse(text, document.format))


def _substitution(span: Span, phrase: str, replacement: str, document: Document) -> Edits:
    source = document.source
    old = source[slice(*span)]
    new = replacement
    if replacement.islower() and replacement.casefold() != phrase.casefold() and phrase.islower():
        if old.isupper() and len(old) > 1:
            new = replacement.upper()
        elif old[0].isupper():
            new = capitalise(replacement)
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
        fitting = _article_for(new, old, article["article"])
        if not fitting:
            return {}
        edits[article.span("article")] = fitting
    return edits | _keep_label(span, document)


def _keep_label(span: Span, document: Document) -> Edits:
    """If these words are a link's label too, the link gets that label in full."""
    _, block = next(document.pieces_in(span))
    depth = 0
    for piece, _ in document.pieces_in((span[1], min(block.end, span[1] + LONGEST_LABEL))):
        depth += piece.nesting
        if piece.in_full and depth < 0:
            return {(piece.start, piece.end): piece.in_full}
    return {}


def _article_for(new: str, old: str, old_article: str) -> str:
    """The article that the new words take, or "" if that cannot be told."""
    if new[:3].lower() == old[:3].lower():
        return old_article
    if _TAKES_AN.match(new):
        return old_article[0] + "n"
    return old_article[0] if _TAKES_A.match(new) else ""


def capitalise(words: str) -> str:
    return words[:1].upper() + words[1:]
