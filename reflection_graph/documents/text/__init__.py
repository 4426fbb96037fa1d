"""Split text of any script into words, sentences and search terms, and other helpers for strings.

Counts, diffs and search all use these, so that they agree on what a word is.
"""

import hashlib
import unicodedata
from collections.abc import Iterator
from itertools import islice

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text.stops import find_sentence_ends

# These scripts have no spaces between words, so each character counts as one word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# This matches one character of such a script, with its combining marks.
_UNSPACED_CHARACTER = rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*+"
# This matches unbroken letters and digits of any other script: "tea", "B12".
_LETTER_RUN = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]*+"
_JOINERS = (
    # "don't", "e-mail", "and/or", "1,000"
    r"['’_.@/:&\-‐‑\u00ad\u200c\u200d\u2060]|(?<=\d)[,\u00a0\u202f](?=\d)",
    # Between the parts of a path: "a/../.config", "C:\Users", "lib/__init__.py", "a__b".
    r"[:_]{0,2}+[/\\][/\\._~@$%*\-]*+|\.?_++\.?",
    # Before the last part of a version: "1.2.3+build", "1.0~rc1".
    r"[+~](?<=\d\.\d[\w.\-]{0,30}.)",
)
# This matches what joins two runs into one word.
_JOINER = f"(?:{'|'.join(_JOINERS)})"
# This matches "https://", "git+ssh://", "www." or "example.org:80/".
_URL_START = (
    r"[A-Za-z][A-Za-z\d+]{1,19}+://|www\."
    r"|(?:(?:[a-z\d\-]{1,63}+\.){1,5}+[a-z]{2,9}+|localhost)(?::\d{1,5}+)?(?=/|\?\w++=)"
)
# This matches a URL, without punctuation that follows.
_URL = rf"(?:{_URL_START})[[!-~\p{{L}}\p{{M}}]--[<>\"{UNSPACED}]]+(?<=[\w/])"
# This matches the "ann.lee+shop@" of an e-mail address.
_MAILBOX = rf"(?:mailto:)?{_LETTER_RUN}[[\w.+%='\-]--[{UNSPACED}]]{{0,63}}+@"
_WORD = lazy_pattern(
    rf"{_URL}|(?:{_MAILBOX})?{_LETTER_RUN}(?:{_JOINER}{_LETTER_RUN})*+|{_UNSPACED_CHARACTER}",
    regex.V1,
)
_PIECE = lazy_pattern(rf"(?:{_WORD.pattern}|\S)\s*|\s+", regex.V1)
_TERM = lazy_pattern(rf"({_LETTER_RUN})|((?:{_UNSPACED_CHARACTER})+)", regex.V1)

# This matches the line break before a blank line or a list item, which no sentence runs across.
_BLOCK_END = lazy_pattern(r"\n[ \t\r]*+(?=\n|[-*•] |\d{1,3}[.)] )")
_BLANK_LINE = lazy_pattern(r"\n[ \t\r]*+\n")
_LINE = lazy_pattern(r"[^\n]*+\n|[^\n]++")
# This matches control characters other than line feed and tab, and changes of text direction.
_CONTROL = lazy_pattern(r"[[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]--[\n\t]]", regex.V1)
_COMMON_WORDS = """a about an and are as at be by can did do does for from had has have how i if in
    into is it its me my not of on or our please s should so than that the their then there these
    they this to was we were what when where which who whom whose why will with you your"""
STOP_WORDS = frozenset(_COMMON_WORDS.split())


def composed(text: str) -> str:
    """Return the text in Unicode's composed form (NFC), in which "é" is one character."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """Normalise a text for comparisons that ignore case, composition and the kind of apostrophe."""
    return composed(text.casefold()).replace("’", "'")


def words(text: str) -> list[str]:
    """Split a text into words.

    A URL, an e-mail address, a path or a version is one word. So is each character of an unspaced
    script.
    """
    return _WORD.findall(composed(text))


def count_words_up_to(limit: int, text: str) -> int:
    """Count the words, and stop at the limit."""
    return len(list(islice(_WORD.finditer(composed(text)), limit)))


def pieces(text: str) -> list[str]:
    """Split a text into words and punctuation marks, each with the white space after it.

    Joined together, the pieces give the composed text again.
    """
    return _PIECE.findall(composed(text))


def terms(text: str) -> list[str]:
    """Return the text's search terms: its folded words, without the stop words.

    In an unspaced script, each pair of neighbouring characters is a term.
    """
    normalised = folded(unicodedata.normalize("NFKC", text))
    search_terms: list[str] = []
    for word, unspaced_run in _TERM.findall(normalised):
        if unspaced_run:
            search_terms += _character_pairs(unspaced_run)
        elif word not in STOP_WORDS:
            search_terms.append(word)
    return search_terms


def _character_pairs(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    return [run[start : start + 2] for start in range(len(run) - 1)]


def sentences(text: str) -> list[str]:
    """Split a text into sentences. Each is an exact part of the text, and holds at least one word."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return where each of the text's sentences starts and ends, as indexes for a slice."""
    spans = []
    for block_start, block_end in _find_blocks(text):
        start = block_start
        for offset in find_sentence_ends(text[block_start:block_end]):
            end = block_start + offset
            sentence = text[start:end]
            if _WORD.search(sentence):
                spans.append((end - len(sentence.lstrip()), start + len(sentence.rstrip())))
            start = end
    return spans


def _find_blocks(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each paragraph or list item starts and ends."""
    start = 0
    for separator in _BLOCK_END.finditer(text):
        yield start, separator.start()
        start = separator.end()
    yield start, len(text)


def paragraphs(text: str) -> list[str]:
    """Split a text at its blank lines, and keep the parts that hold a word."""
    return [part.strip() for part in _BLANK_LINE.split(text) if _WORD.search(part)]


def without_margins(text: str) -> str:
    """A file's text as the loop judges it: without blank lines before it, or white space after."""
    return text.lstrip("\n").rstrip()


def find_line_starts(text: str) -> list[int]:
    return [0, *(newline.end() for newline in regex.finditer("\n", text))]


def whole_lines(text: str) -> list[str]:
    """Split a text into lines that keep their endings. Only a line feed ends a line."""
    return _LINE.findall(text)


def digest(text: str) -> str:
    """Return the text's SHA-256 hash in hexadecimal."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def format_count(number: int, noun: str) -> str:
    """Write a number with its noun in the singular or plural: "1 round", "2 rounds"."""
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def clip(text: str, limit: int) -> str:
    """Shorten a text to at most `limit` characters, the last of which is "…" if any were cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(text: str) -> str:
    """Write the text's control characters as escapes, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0]).strip("'"), text.replace("\r\n", "\n"))
