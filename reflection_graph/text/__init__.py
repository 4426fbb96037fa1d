"""Split text of any script into words, sentences and search terms, and other helpers for strings.

Counts, diffs and search all use these, so that they agree on what a word is.
"""

import hashlib
import unicodedata
from collections.abc import Iterator

import regex
import sentencex

# These scripts have no spaces between words, so each character counts as one word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# This matches one character of such a script, with its combining marks.
_UNSPACED_CHARACTER = rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*+"
# This matches unbroken letters and digits of any other script: "tea", "B12".
_LETTER_RUN = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]*+"
# This matches what joins two runs into one word, as in "don't", "e-mail", "and/or" or "1,000".
_JOINER = r"(?:['’_.@/:&\-‐‑\u00ad\u200c\u200d\u2060]|(?<=\d)[,\u00a0\u202f](?=\d))"
# This matches "https://example.org/a?b" or "www.example.org", without punctuation that follows.
_URL = r"(?:[a-z]{3,9}://|www\.)[[!-~]--[<>\"]]+(?<=[\w/])"
_WORD = regex.compile(
    rf"{_URL}|{_LETTER_RUN}(?:{_JOINER}{_LETTER_RUN})*+|{_UNSPACED_CHARACTER}", regex.V1
)
_PIECE = regex.compile(rf"(?:{_WORD.pattern}|\S)\s*|\s+", regex.V1)
_TERM = regex.compile(rf"({_LETTER_RUN})|((?:{_UNSPACED_CHARACTER})+)", regex.V1)

# This matches the line break before a blank line or a list item, which no sentence runs across.
_BLOCK_END = regex.compile(r"\n[ \t]*+(?=\n|[-*•] |\d+[.)] )")
# This matches a quotation mark, a bracket, emphasis or a lone surrogate, but not the ' of "don't".
_ENCLOSING_MARK = r"""["“”„«»「」『』()（）\[\]*`\p{Cs}]|(?<!\w)['‘’]|['‘’](?!\w)"""
_MISLEADS_SPLITTER = regex.compile(
    # A citation after its sentence: "It boils.[1]".
    r"(?<=[.!?])(?:\[\d++\])++"
    # The splitter keeps a quotation whole, whereas a reader counts the sentences in it.
    rf"|{_ENCLOSING_MARK}"
    # The full stop of a list item's number: "1. Boil".
    r"|(?<=\A\s{0,9}\d{1,3})\."
    # The full stop of an abbreviation before a number: "approx. 5".
    r"|(?<=\b(?i:approx|est|max|min|incl|excl|inkl|tel|nr|abs|ref|ext))\.(?= \p{Sc}?\d)"
    # Other full stops that end no sentence: in "vs.", or in a Japanese quotation that goes on.
    r"|(?<=\b(?:vs|bzw|Sra|Srta|Hr|Fr))\.|。(?=」\p{Hiragana})"
    # Before a capital, these abbreviations do end a sentence: "etc. Then".
    r"|\b(?:etc|min|sec)(?=\. \p{Lu})"
    # The full stop of a German ordinal: "3. Mai", "am 3.".
    r"|(?<=\b\d\d?)\.(?= (?:Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember)\b)"
    r"|(?<=\b(?:am|vom|zum|dem|den) \d\d?)\."
)
# This matches the "!" of "Yahoo! is a company".
_STOP_BEFORE_LOWER_CASE = regex.compile(r"[.!?]++(?= ++\p{Ll}++\b)")
# This matches the quotation marks, brackets and citations after a full stop, if there are any.
_CLOSING_MARKS = regex.compile(r"""(?:["'”’»」』)）\]*`]|\[\d++\])*+""")

_BLANK_LINE = regex.compile(r"\n[ \t\r]*+\n")
_LINE = regex.compile(r"[^\n]*+\n|[^\n]++")
# This matches control characters other than line feed and tab, and changes of text direction.
_CONTROL = regex.compile(r"[[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]--[\n\t]]", regex.V1)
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
    """Split a text into words. A URL is one word, and so is each character of an unspaced script."""
    return _WORD.findall(composed(text))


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
        for offset in _find_sentence_ends(text[block_start:block_end]):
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


def _find_sentence_ends(block: str) -> list[int]:
    """Find where the sentences of a paragraph or a list item end.

    The splitter reads a masked copy of the same length, so its cuts hold for the original.
    """
    ends = []
    sentence_start = 0
    segment_start = 0
    for segment in sentencex.segment("en", _mask_for_splitter(block)):
        segment_end = segment_start + len(segment.rstrip())
        # Closing marks were masked as spaces, so they have to be added back to their sentence.
        closing_marks = _CLOSING_MARKS.match(block, max(sentence_start, segment_end))
        assert closing_marks
        sentence_start = closing_marks.end()
        ends.append(sentence_start)
        segment_start += len(segment)
    return ends


def _mask_for_splitter(block: str) -> str:
    """Replace whatever would mislead the sentence splitter with as many spaces."""
    masked = _MISLEADS_SPLITTER.sub(_to_spaces, block)
    # In a text that starts with a capital, no sentence starts in lower case.
    starts_with_capital = masked.lstrip()[:1].isupper()
    if starts_with_capital:
        masked = _STOP_BEFORE_LOWER_CASE.sub(_to_spaces, masked)
    return masked


def _to_spaces(match: regex.Match[str]) -> str:
    return " " * len(match[0])


def paragraphs(text: str) -> list[str]:
    """Split a text at its blank lines, and keep the parts that hold a word."""
    return [part.strip() for part in _BLANK_LINE.split(text) if _WORD.search(part)]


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
