"""Whether a reworded sentence may take the place of the old one."""

from collections import Counter
from collections.abc import Iterator

import regex

from reflection_graph.documents import markup, text
from reflection_graph.documents.markup import Document, Format, Span
from reflection_graph.documents.markup.blocks import Piece
from reflection_graph.documents.markup.integrity import frame_of
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.judge.evidence import stems
from reflection_graph.judge.unsourced import SourceFacts

LEAST_TERMS = 5  # a sentence with as many cannot honestly lose most of them
# Words by which a model talks about the sentence, in place of rewording it.
_REMARK = lazy_pattern(r"\b(?:sentence|the (?:document|source|claim)|rewritten|revised|problem:)")
_NEGATION = lazy_pattern(
    r"(?i)\b(?:no|not|never|none|nor|neither|cannot|without|unless|except)\b|n['’]t\b"
)
# A full stop or the like, with any closing marks and citations after it.
_SENTENCE_END = lazy_pattern(r"""(?r)[.!?…。！？][\s"'”’)*_]*(?:\[\d+\]\s*)*\Z""")
# A model that a grammar stops from adding words runs them together.
_RUN_TOGETHER = lazy_pattern(r"[a-z]{15,}")


def negates(sentence: str) -> bool:
    return bool(_NEGATION.search(sentence))


def _pieces(document: Document) -> list[Piece]:
    return [piece for block in document.blocks for piece in block.pieces]


def _markup_of(document: Document) -> Counter[str]:
    marks = (document.source[x.start : x.end] for x in _pieces(document) if x.kind == "mark")
    return frame_of(document) + Counter(marks)


def fits(old: str, new: str, markup_format: Format, *, may_split: bool = False) -> bool:
    """Whether the new sentence is whole, keeps the old one's form and markup, and is no remark on it."""
    before = markup.parse(old, markup_format)
    after = markup.parse(new, markup_format)
    old_words = " ".join(block.text for block in before.blocks)
    new_words = " ".join(block.text for block in after.blocks)
    broke_off = bool(_SENTENCE_END.search(old_words)) and not _SENTENCE_END.search(new_words)
    is_too_many = not may_split and len(after.sentences) > len(before.sentences) + 1
    is_whole = bool(text.words(new_words)) and not broke_off and not is_too_many
    keeps_form = (
        _markup_of(before) == _markup_of(after)
        and before.error == after.error
        and _is_balanced(old) == _is_balanced(new)
        and old.endswith(":") == new.endswith(":")
        and old.count("|") == new.count("|")
    )
    keeps_topic = len(stems(old)) < LEAST_TERMS or bool(stems(old) & stems(new))
    is_remark = bool(set(_REMARK.findall(new.lower())) - set(_REMARK.findall(old.lower())))
    return is_whole and keeps_form and keeps_topic and not is_remark


def _is_balanced(sentence: str) -> bool:
    pairs = [("(", ")"), ("[", "]"), ("“", "”")]
    is_paired = all(sentence.count(left) == sentence.count(right) for left, right in pairs)
    return is_paired and not any(sentence.count(mark) % 2 for mark in '"`*')


def hollows_out(phrase: str, old: str, new: str) -> bool:
    """Whether the sentence has lost its joint, as when "in order to" has become "in to", or nothing."""
    words = text.words(phrase.casefold())
    before, after = (Counter(text.words(sentence.casefold())) for sentence in (old, new))
    if words[-1:] == ["to"] and after["to"] < before["to"] and not after - before:
        return True
    if len(words) <= 2:
        return False
    first, last = regex.escape(words[0]), regex.escape(words[-1])
    ends = regex.compile(rf"(?i)(?<!\w){first}\s+{last}(?!\w)")
    # The word before the phrase may be the same as its first, as in "log in in order to".
    doubled = regex.compile(rf"(?i)(?<!\w){first}\s+{first}(?!\w)")
    return len(ends.findall(new)) > len(ends.findall(old)) + len(doubled.findall(old))


def is_tighter(old: str, new: str, markup_format: Format) -> bool:
    """Whether the new sentence is shorter, and brings in no fact and few words of its own."""
    if len(new) >= len(old) or len(text.words(new)) >= len(text.words(old)):
        return False
    facts = SourceFacts(old)
    keeps_facts = not facts.lacks(new) and negates(old) == negates(new)
    is_mostly_old_words = 2 * len(facts.new_words(new)) <= len(text.terms(new))
    return keeps_facts and is_mostly_old_words and fits(old, new, markup_format)


def alters_meaning(old: str, new: str, unwanted: str, *, is_users_text: bool) -> bool:
    """Whether a sentence that only had to be rid of the `unwanted` words has changed by more."""
    changed_number = set(regex.findall(r"\d+", old)) != set(regex.findall(r"\d+", new))
    if changed_number and not regex.search(r"\d", unwanted):
        return True
    if negates(old) != negates(new) and not negates(unwanted):
        return True
    if _RUN_TOGETHER.search(new) and not _RUN_TOGETHER.search(old):
        return True
    to_keep = stems(old) - stems(unwanted)
    lost = len(to_keep - stems(new))
    gained = len(stems(new) - stems(old))
    lost_most = len(to_keep) >= LEAST_TERMS and 2 * lost > len(to_keep)
    lost_users_words = is_users_text and lost > max(1, gained)
    return lost_most or lost_users_words or (is_users_text and _drops_a_clause(old, new, unwanted))


def _drops_a_clause(old: str, new: str, unwanted: str) -> bool:
    """Whether more is gone than the unwanted words and one beside them, as "to use this" may be."""
    before, after, refused = (Counter(text.words(text.folded(x))) for x in (old, new, unwanted))
    return (before - refused - after).total() - (after - before).total() > 1


def in_the_form_of(old: str, new: str, markup_format: Format) -> str:
    """The new sentence with the old one's markup, which models tend to drop, and with its ending.

    So a heading or a table cell gains no full stop.
    """
    if not _SENTENCE_END.search(old) and not new.endswith(".."):
        new = new.removesuffix(".")
    for span, words, mark in _find_marked(markup.parse(old, markup_format)):
        marked = old[slice(*span)]
        bare = regex.search(rf"(?<![\w*`/]){regex.escape(words)}(?![\w*`/])", new)
        if bare and marked not in new:
            new = new[: bare.start()] + marked + new[bare.end() :]
        elif mark and new.count(mark) < old.count(mark):
            substitute = _between_same_neighbours(span, old, new)
            if substitute:
                emphasised = marked.replace(words, substitute[0], 1)
                new = new[: substitute.start()] + emphasised + new[substitute.end() :]
    return new


def _find_marked(sentence: Document) -> Iterator[tuple[Span, str, str]]:
    """Each stretch of code, emphasis or link: its place, its words, and what closes it if not code."""
    open_pieces: list[int] = []
    pieces = _pieces(sentence)
    for index, piece in enumerate(pieces):
        if piece.nesting == 1:
            open_pieces.append(index)
        elif piece.nesting == -1 and open_pieces:
            first = open_pieces.pop()
            words = sentence.source[pieces[first].end : piece.start]
            if words:
                closer = sentence.source[piece.start : piece.end]
                yield (pieces[first].start, piece.end), words, closer
        elif piece.kind == "code" and piece.text:
            yield (piece.start, piece.end), piece.text, ""


def _between_same_neighbours(span: Span, old: str, new: str) -> regex.Match[str] | None:
    """The words in `new` that stand between the characters which stood around the span of `old`."""
    before = regex.escape(old[: span[0]][-6:]) or "^"
    after = regex.escape(old[span[1] :][:4]) or "$"
    return regex.search(rf"(?<={before})\w[\w ]{{0,30}}?(?={after})", new)
