"""Find a phrase as a reader does: whole, whatever the markup and the typography around it."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import accumulate, islice

import regex

from reflection_graph.state import MOST_PLACES
from reflection_graph.text import UNSPACED, composed

_ALIKE = """'’‘ʼ "“”„«»「」＂ -‐‑ !！¡ ?？؟¿ ,，、، ;；؛ :： .。． (（ )）""".split()  # noqa: SIM905
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}\p{{Hangul}}]]"
_IN_MARKDOWN = {"!": r"{}(?!\[)", "&": "{}(?:amp;)?", "_": r"\\?{}", "*": r"\\?{}"}
_LINK_TARGET = regex.compile(r"(?<=\])\([^()\s]*+\)")
_INVISIBLE = regex.compile(r"[\u00ad\u200b\u2060\ufeff]")
_MARKUP = r"(?:[*_~`\[]|\](?:\([^()\s]*+\))?){0,6}"
# A number goes on past a decimal mark or a separator of groups, but not past a comma in a list.
_NOT_INSIDE_NUMBER = (
    r"(?<!(?<!\w)[-−]|\d[.:]|\d[,'’\u00a0\u202f](?=\d{3})|(?<![\d,])\d+,(?=\d\d?(?![\d,])))"
)
_NUMBER_ENDS = r"(?:(?=[.,:]00?(?!\d))|(?![.:]\d|[,'’\u00a0\u202f]\d{3}|(?<!,\d+),\d\d?(?![\d,])))"


def plain(text: str) -> str:
    """The text in which a `phrase_pattern` is sought."""
    return _INVISIBLE.sub("", composed(text.casefold()))


def _alike(character: str) -> str:
    """The ways in which scripts and typesetters write this mark."""
    return next((group for group in _ALIKE if character == group[0]), character)


@lru_cache(maxsize=1024)
def phrase_pattern(phrase: str) -> regex.Pattern[str]:
    phrase = plain(phrase).strip() or phrase
    if len(phrase) > 1:  # alone, a curly quotation mark means just that
        phrase = "".join(next((x[0] for x in _ALIKE if c in x), c) for c in phrase)
    markup = "" if regex.search(r"[*_~`\[\]]", phrase) else _MARKUP

    def spelled(token: str) -> str:
        if token.isspace() and token != phrase:
            return r"\s+"
        if regex.match(_LETTER, token, regex.V1):
            return token
        mark = f"(?:{'|'.join(map(regex.escape, _alike(token)))})"
        return _IN_MARKDOWN.get(token, "{}").format(mark)

    body = markup.join(map(spelled, regex.findall(rf"{_LETTER}+|\s+|.", phrase, regex.V1)))
    before, after = "", ""
    if regex.match(_LETTER, phrase[0], regex.V1):
        before = rf"(?<!{_LETTER}_?)" + (_NOT_INSIDE_NUMBER if phrase[0].isdigit() else "")
    if regex.match(_LETTER, phrase[-1], regex.V1):
        after = rf"(?!_?{_LETTER}|['’]t\b|\+\+|#(?!\w))" + (
            _NUMBER_ENDS if phrase[-1].isdigit() else ""
        )
    return regex.compile(before + body + after, regex.V1)


def occurrences(phrase: str, text: str) -> int:
    if not regex.search(r"[./:(]", phrase):  # a word in a link's target is not on the page
        text = _LINK_TARGET.sub("", text)
    return len(phrase_pattern(phrase).findall(plain(text)))


def spans(phrase: str, text: str, skipped: int = 0) -> list[tuple[int, int]]:
    """Where the phrase stands in the text as it is, whose letters `plain` may join or split."""
    matches = islice(phrase_pattern(phrase).finditer(plain(text)), skipped, skipped + MOST_PLACES)
    found = [match.span() for match in matches]
    if text.isascii():
        return found
    letters = regex.findall(r"\X", text)
    size = {letter: len(plain(letter)) for letter in set(letters)}
    real, seen = (
        [0, *accumulate(map(len, letters))],
        [0, *accumulate(map(size.__getitem__, letters))],
    )
    return [(real[bisect_right(seen, a) - 1], real[bisect_left(seen, b)]) for a, b in found]
