"""To delete a word is to reword its sentence. With no model that is done in a few plain places only.

Those are an aside that opens a sentence, and a filler before a verb. Any other use is left to the writer.
"""

from reflection_graph.documents.markup import Document, Span
from reflection_graph.documents.patterns import lazy_pattern

SENTENCE_CHARS = 300  # that are searched for a negation


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FILLERS = _words(
    "simply just basically actually obviously really very quite literally essentially definitely "
    "certainly totally absolutely kindly"
)
_MODALS = _words("can could may might must shall should will would you'll we'll")
_BEFORE_A_VERB = _MODALS | _words(
    "i you he she it we they that which who to please then am is are was were be been has have had "
    "it's that's you're we're they're"
)
# These take a capital at the start of a sentence, as the name of a command would not.
_OPENERS = _words(
    "i you he she it we they there this that these those the a an my your our their its all each every "
    "some most many no if when it's you'll we'll add ask bring call change check choose click close "
    "contact copy create define delete do download drag edit enter fill follow get give go import include "
    "install keep leave let look make move open pass paste pick place press read remove replace restart "
    "return run save see select send set show start stop take tell try turn type update use visit wait write"
)
# After one of these, an adverb belongs to what it stands before, or the sentence is not over.
_NEVER_BEFORE = _words(
    "a an the this these those my your his her its our their some any each every more most less least "
    "so as too very quite rather how and or but of in on at by for with from than"
)
# Before one of these it limits or compares, as in "just one", "just as" and "simply because".
_NEVER_AFTER = _words(
    "and or but nor as than so enough because that like unless if when where while before after until since "
    "about around above below over under in on at by for with from to of as now then one two three "
    "four five six seven eight nine ten half some few once this these those what how put yet"
)
# Without one of these, the sentence would say something else.
_CHANGES_SENSE = lazy_pattern(
    r"(?i)\b(?:no|not|never|none|nor|neither|cannot|without|unless|except|only|almost|nearly|hardly"
    r"|barely|scarcely|rarely|seldom|nothing|nobody)\b|n['’]t\b|\d"
)
_SENTENCE_SO_FAR = lazy_pattern(r"(?r)[^.!?;:\0]*")
_WORD_BEFORE = lazy_pattern(r"(?r)(?<!\S)(?P<word>[\p{L}'’]+)\s+")
_WORD_AFTER = lazy_pattern(
    r"(?P<comma>,)?\s++(?P<word>\p{Ll}++(?:['’]\p{Ll}++)?|I)(?=[.!?]?(?:\s|\Z)|(?P<stop>[,;:]\s))"
)
_OPENS_A_SENTENCE = lazy_pattern(r"""(?r)[.!?]["”’)]*\s+""")


def deletion(span: Span, document: Document) -> dict[Span, str]:
    """The edit that deletes these words, or none if that could harm the sentence."""
    source = document.source
    start, end = span
    entries = list(document.pieces_in(span))
    block = entries[0][1]
    words = source[start:end]
    if any(piece.kind != "text" for piece, _ in entries):
        return {}
    if not any(map(str.isalnum, words)):  # a sign, such as ™ or an emoji
        return _deletion_of_sign(span, source)
    after = _WORD_AFTER.match(source, end, block.end)
    if not after or _CHANGES_SENSE.search(words):
        return {}
    following = after["word"]
    is_bound = not after["comma"] and following in _NEVER_AFTER
    phrase = words.lower()
    if start == block.start or _OPENS_A_SENTENCE.match(source, block.start, start):
        is_aside = after["comma"] or phrase.split()[-1] == "that"
        is_filler = phrase in {*_FILLERS, "please"} and not is_bound and not after["stop"]
        if not (is_aside or is_filler) or following.lower() not in _OPENERS:
            return {}
        first = following[0].upper() if words[0].isupper() else following[0]
        return {(start, after.start("word") + 1): first}
    before = _WORD_BEFORE.match(source, block.start, start)
    so_far = _SENTENCE_SO_FAR.match(source, max(block.start, start - SENTENCE_CHARS), start)
    if not before or is_bound or after["comma"] or (so_far and _CHANGES_SENSE.search(so_far[0])):
        return {}
    if not _is_before_a_verb(before["word"].lower().replace("’", "'"), phrase, following):
        return {}
    keeps_line_break = "\n" in source[end : after.start("word")]
    return {(before.end("word"), end) if keeps_line_break else (start, after.start("word")): ""}


def _is_before_a_verb(previous: str, phrase: str, following: str) -> bool:
    if phrase == "easily":  # "is easily broken" does not say "is broken"
        return previous in _MODALS
    if phrase not in _FILLERS or previous in _NEVER_BEFORE:
        return False
    return previous in _BEFORE_A_VERB or (phrase.endswith("ly") and following.endswith(("s", "ed")))


def _deletion_of_sign(span: Span, source: str) -> dict[Span, str]:
    """One between two words may be all that parts them."""
    start, end = span
    before = source[start - 1 : start]
    after = source[end : end + 1]
    if before.isalnum() and after.isalnum():
        return {}
    return {(start - 1 if before == " " and not after.isalnum() else start, end): ""}
