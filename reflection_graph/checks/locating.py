"""Where a phrase stands in a document, across wrapped lines, inline markup and entities."""

from reflection_graph.checks.phrases import find_spans
from reflection_graph.documents.markup import Document, Span, names
from reflection_graph.documents.patterns import lazy_pattern

_LOOKS_LIKE_AN_ADDRESS = lazy_pattern(r"[./:(]")


def find_in_prose(phrase: str, document: Document) -> list[Span]:
    """The phrase's places in prose alone: not in code, link targets, markup, names or front matter."""
    prose = document.prose
    spans = find_spans(phrase, prose.text)
    return [prose.to_source(span) for span in spans if not names.name_around(span, prose.text)]


def find_anywhere(phrase: str, document: Document) -> list[Span]:
    """The phrase's places as a reader sees them, and as the source spells it, in code too."""
    on_page = [document.page.to_source(span) for span in find_spans(phrase, document.page.text)]
    in_source = find_spans(phrase, document.source)
    if phrase == "!":  # an image or a comment has one, which exclaims nothing
        in_source = [span for span in in_source if _is_seen(span, document)]
    spans: list[Span] = []
    for start, end in sorted([*on_page, *in_source], key=lambda span: (span[0], -span[1])):
        is_found_already = bool(spans) and start < spans[-1][1]
        if not is_found_already:
            spans.append((start, end))
    return spans


def find_outside_targets(phrase: str, document: Document) -> list[Span]:
    """Like `find_anywhere`, but a word in a link's target does not count. An address does."""
    spans = find_anywhere(phrase, document)
    if _LOOKS_LIKE_AN_ADDRESS.search(phrase):
        return spans
    return [span for span in spans if not _is_in_link_target(span, document)]


def _is_seen(span: Span, document: Document) -> bool:
    return any(piece.text for piece, _ in document.pieces_in(span))


def _is_in_link_target(span: Span, document: Document) -> bool:
    pieces = [piece for piece, _ in document.pieces_in(span)]
    closes_a_link = len(pieces) == 1 and pieces[0].kind == "target" and pieces[0].nesting == -1
    return closes_a_link and document.source[pieces[0].start] != "<"
