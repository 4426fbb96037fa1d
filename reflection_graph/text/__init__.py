"""One script-aware splitter for counts, the guard, diffs and search."""

import hashlib
import unicodedata

import regex
import sentencex

# Scripts without spaces between words: each character counts as one word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]*+"
_CHARACTER = rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*+"
_JOINER = r"(?:['’_.@/:&\-‐‑\u00ad\u200c\u200d\u2060]|(?<=\d)[,\u00a0\u202f](?=\d))"
_URL = r"(?:[a-z]{3,9}://|www\.)[[!-~]--[<>\"]]+(?<=[\w/])"
_WORD = rf"{_URL}|{_RUN}(?:{_JOINER}{_RUN})*+|{_CHARACTER}"
_WORDS = regex.compile(_WORD, regex.V1)
_PIECES = regex.compile(rf"(?:{_WORD}|\S)\s*|\s+", regex.V1)
_TERMS = regex.compile(rf"({_RUN})|((?:{_CHARACTER})+)", regex.V1)
_BLOCK_END = regex.compile(r"\n[ \t]*+(?=\n|[-*•] |\d+[.)] )")
_ENCLOSING = r"""["“”„«»「」『』()（）\[\]*`\p{Cs}]|(?<!\w)['‘’]|['‘’](?!\w)"""
# What misleads the sentence splitter is blanked out for it.
_MISLEADING = regex.compile(
    r"(?<=[.!?])(?:\[\d++\])++"  # a citation after its sentence
    rf"|{_ENCLOSING}"  # it keeps a quotation whole, where a reader counts the sentences in it
    r"|(?<=\A\s{0,9}\d{1,3})\."  # the number of a list item
    r"|(?<=\b(?i:approx|est|max|min|incl|excl|inkl|tel|nr|abs|ref|ext))\.(?= \p{Sc}?\d)"
    r"|(?<=\b(?:vs|bzw|Sra|Srta|Hr|Fr))\.|。(?=」\p{Hiragana})"
    r"|\b(?:etc|min|sec)(?=\. \p{Lu})"  # these do end one
    r"|(?<=\b\d\d?)\.(?= (?:Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember)\b)"
    r"|(?<=\b(?:am|vom|zum|dem|den) \d\d?)\."
)
_BEFORE_LOWER_CASE = regex.compile(r"[.!?]++(?= ++\p{Ll}++\b)")
_CLOSING = regex.compile(r"""(?:["'”’»」』)）\]*`]|\[\d++\])*+""")
_LINE = regex.compile(r"[^\n]*+\n|[^\n]++")
_CONTROL = regex.compile(r"[[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]--[\n\t]]", regex.V1)
_COMMON = """a about an and are as at be by can did do does for from had has have how i if in into is
    it its me my not of on or our please s should so than that the their then there these they this
    to was we were what when where which who whom whose why will with you your"""
STOP_WORDS = frozenset(_COMMON.split())


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """The text as it is compared: without regard to case, composition or kind of apostrophe."""
    return composed(text.casefold()).replace("’", "'")


def words(text: str) -> list[str]:
    return _WORDS.findall(composed(text))


def pieces(text: str) -> list[str]:
    """Words and punctuation, each with the space after it. Joined, they give the text again."""
    return _PIECES.findall(composed(text))


def terms(text: str) -> list[str]:
    """Search terms: words but the commonest, and pairs of characters in unspaced scripts."""
    found: list[str] = []
    for word, run in _TERMS.findall(folded(unicodedata.normalize("NFKC", text))):
        if run:
            found += [run[i : i + 2] for i in range(max(1, len(run) - 1))]
        elif word not in STOP_WORDS:
            found.append(word)
    return found


def _blank(found: regex.Match[str]) -> str:
    return " " * len(found[0])


def sentences(text: str) -> list[str]:
    found = []
    for block in _BLOCK_END.split(text):
        start = place = 0
        masked = _MISLEADING.sub(_blank, block)
        if masked.lstrip()[:1].isupper():  # then no sentence starts in lower case
            masked = _BEFORE_LOWER_CASE.sub(_blank, masked)
        for part in sentencex.segment("en", masked):
            closing = _CLOSING.match(block, max(start, place + len(part.rstrip())))
            assert closing
            found.append(block[start : closing.end()].strip())
            start, place = closing.end(), place + len(part)
    return [sentence for sentence in found if _WORDS.search(sentence)]


def paragraphs(text: str) -> list[str]:
    return [part.strip() for part in regex.split(r"\n[ \t\r]*+\n", text) if _WORDS.search(part)]


def whole_lines(text: str) -> list[str]:
    """Each with its end. Unlike `splitlines`, only a line feed ends one."""
    return _LINE.findall(text)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
