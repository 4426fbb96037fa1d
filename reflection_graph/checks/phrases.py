"""Find a phrase as a reader does: whole, whatever the typography around it.

This reads plain text. `locating.py` finds a phrase in a document that has markup.
"""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import accumulate

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import UNSPACED, composed

# Each group holds the ways of writing one punctuation mark, with the ASCII form first.
_MARK_VARIANTS = """'’‘ʼ "“”„«»「」＂ -‐‑ !！¡ ?？؟¿ ,，、، ;；؛ :： .。． (（ )）""".split()  # noqa: SIM905
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}\p{{Hangul}}]]"
_INVISIBLE = lazy_pattern(r"[\u00ad\u200b\u2060\ufeff]")
_ASCII_OR_GRAPHEME = lazy_pattern(r"[\x00-\x7f]+(?![^\x00-\x7f])|\X")
# A number goes on past a decimal mark or a thousands separator, but not past a comma in a list.
_NOT_INSIDE_NUMBER = (
    r"(?<!(?<!\w)[-−]|\d[.:]|\d[,'’\u00a0\u202f](?=\d{3})|(?<![\d,])\d+,(?=\d\d?(?![\d,])))"
)
_NUMBER_ENDS = r"(?:(?=[.,:]00?(?!\d))|(?![.:]\d|[,'’\u00a0\u202f]\d{3}|(?<!,\d+),\d\d?(?![\d,])))"
# A program fills these in, so their capitals count: {count}, {{ name }}, %d, %(total).2f or $HOME.
_PLACEHOLDER = lazy_pattern(
    r"\{\{[^{}\n]{1,80}+\}\}|\{\w[^{}\s]*+\}|\{\w++(?=, )|\$[A-Za-z_][A-Za-z0-9_]*+|%%"
    r"|(?<!\d)%(?:\(\w++\)|\d++\$)?[-+#0]?\d*+(?:\.\d++)?[A-Za-z]++"
)


def normalise(text: str) -> str:
    """Normalise a text for `phrase_pattern`: fold its case and drop invisible characters."""
    return _INVISIBLE.sub("", composed(text.casefold()))


@lru_cache(maxsize=1024)
def phrase_pattern(phrase: str) -> regex.Pattern[str]:
    """Compile a pattern that finds the phrase as whole words in a text normalised by `normalise`.

    It allows any white space between the words, and any variant of a punctuation mark.
    """
    phrase = normalise(phrase).strip() or phrase
    # A phrase of one mark, such as a curly quotation mark, means that very mark.
    if len(phrase) > 1:
        phrase = "".join(_to_ascii_mark(character) for character in phrase)
    tokens = regex.findall(rf"{_LETTER}+|\s+|.", phrase, regex.V1)
    body = "".join(_token_pattern(token, phrase) for token in tokens)
    return regex.compile(_start_boundary(phrase[0]) + body + _end_boundary(phrase[-1]), regex.V1)


def _to_ascii_mark(character: str) -> str:
    for variants in _MARK_VARIANTS:
        if character in variants:
            return variants[0]
    return character


def _find_variants(mark: str) -> str:
    """Return every way of writing an ASCII punctuation mark. Any other mark has only itself."""
    for variants in _MARK_VARIANTS:
        if mark == variants[0]:
            return variants
    return mark


def _starts_with_letter(text: str) -> bool:
    """Return whether the text starts with a letter or digit of a script with word boundaries."""
    return bool(regex.match(_LETTER, text, regex.V1))


def _token_pattern(token: str, phrase: str) -> str:
    """Return the pattern for one word, run of white space or punctuation mark of the phrase."""
    if token.isspace() and token != phrase:
        return r"\s+"
    if _starts_with_letter(token):
        return token
    alternatives = "|".join(regex.escape(variant) for variant in _find_variants(token))
    return f"(?:{alternatives})"


def _start_boundary(first_character: str) -> str:
    """Return the pattern that stops a phrase from starting inside a word or a number."""
    if not _starts_with_letter(first_character):
        return ""
    boundary = rf"(?<!{_LETTER}_?)"
    if first_character.isdigit():
        boundary += _NOT_INSIDE_NUMBER
    return boundary


def _end_boundary(last_character: str) -> str:
    """Return the pattern that stops a phrase from ending inside a word or a number."""
    if not _starts_with_letter(last_character):
        return ""
    # "can" is not found in "can't", nor "C" in "C++" or "C#".
    boundary = rf"(?!_?{_LETTER}|['’]t\b|\+\+|#(?!\w))"
    if last_character.isdigit():
        boundary += _NUMBER_ENDS
    return boundary


def count_occurrences(phrase: str, text: str) -> int:
    return len(find_spans(phrase, text))


def find_spans(phrase: str, text: str, *, overlapped: bool = False) -> list[tuple[int, int]]:
    """Return the start and end of each of the phrase's uses in the text."""
    matches = phrase_pattern(phrase).finditer(normalise(text), overlapped=overlapped)
    spans = [match.span() for match in matches]
    if spans and not text.isascii():
        spans = _to_original_spans(spans, text)
    wanted = _PLACEHOLDER.findall(phrase)
    if not wanted:
        return spans
    placeholders = list(_PLACEHOLDER.finditer(text))
    return [span for span in spans if _placeholders_at(span, placeholders) == wanted]


def _placeholders_at(span: tuple[int, int], placeholders: list[regex.Match[str]]) -> list[str]:
    start, end = span
    first = bisect_right(placeholders, start, key=lambda match: match.end())
    last = bisect_left(placeholders, end, key=lambda match: match.start())
    return [match[0] for match in placeholders[first:last]]


def _to_original_spans(plain_spans: list[tuple[int, int]], text: str) -> list[tuple[int, int]]:
    """Convert spans of `normalise(text)` to spans of `text`.

    The offsets differ because normalising changes the length of some letters: "ß" becomes "ss".
    """
    parts = _ASCII_OR_GRAPHEME.findall(text)
    plain_lengths = {part: len(normalise(part)) for part in set(parts)}
    # The two lists give the offset of each part in the original and in the normalised text.
    original_offsets = [0, *accumulate(map(len, parts))]
    plain_offsets = [0, *accumulate(plain_lengths[part] for part in parts)]
    original_spans = []
    for start, end in plain_spans:
        first = bisect_right(plain_offsets, start) - 1
        after = bisect_left(plain_offsets, end)
        into_first = start - plain_offsets[first] if parts[first].isascii() else 0
        left_of_last = plain_offsets[after] - end if parts[after - 1].isascii() else 0
        original_spans.append(
            (original_offsets[first] + into_first, original_offsets[after] - left_of_last)
        )
    return original_spans
