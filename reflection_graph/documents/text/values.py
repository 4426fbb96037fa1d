"""Find numbers and quotations, and compare them by what they say and not by how they are written."""

import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import regex

from reflection_graph.documents import text
from reflection_graph.documents.patterns import lazy_pattern

# A reading is one thing that a written number may mean. A string is used where only the same
# digits mean the same, as in "version 3.10".
Reading = Decimal | str

# A word this close to a number can make it negative.
CONTEXT_CHARS_BEFORE = 40
CONTEXT_CHARS_AFTER = 20

_BELOW_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_ONE_TO_NINE = _BELOW_TWENTY[1:10]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORD_VALUES = {word: value for value, word in enumerate(_BELOW_TWENTY)}
_WORD_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS, start=2)}
# These give the power of ten by which a word or a suffix multiplies the number before it.
_SCALE_POWERS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALE_POWERS |= {"millions": 6, "millionen": 6, "millones": 6, "mio": 6}
_SCALE_POWERS |= {"milliards": 9, "milliarden": 9, "mrd": 9}
_SUFFIX_POWERS = {"k": 3, "m": 6, "bn": 9}

# This matches a thousands separator that is never a decimal mark, as in "1 000" or "1'000".
_GROUP_SEPARATOR = r"[ \u00a0\u202f\u2009'’٬]"
_NUMBER = lazy_pattern(
    # An optional sign, as in "-3" or "-$3". The hyphen of "2-3" is not one.
    r"(?:(?<![\w)%.,/-])(?P<sign>[-−–+])\p{Sc}?)?"
    # Then digits: "1 000,5", "1,000.5" or ".5".
    rf"(?:(?<![A-Za-z\d])(?P<digits>[1-9]\d{{0,2}}(?:{_GROUP_SEPARATOR}\d{{3}})++(?:[.,٫]\d++)?(?!\d)"
    r"|\d++(?:[.,٫]\d++)*+|(?<![\w.)\]])\.\d++)"
    # Or else words: "twenty-one" or "twelve".
    rf"|\b(?P<words>(?:{'|'.join(_TENS)})[- ](?:{'|'.join(_ONE_TO_NINE)})|\L<number_words>)\b)"
    # Then an optional multiplier, as in "5 million" or "5k".
    r"(?: (?P<scale>\L<scales>)\b|(?P<suffix>\L<suffixes>)\b)?",
    regex.I,
    number_words=_WORD_VALUES,
    scales=_SCALE_POWERS,
    suffixes=_SUFFIX_POWERS,
)
# This matches the position after "version " or "§ ", where 3.10 is a label and differs from 3.1.
_AFTER_LABEL_WORD = lazy_pattern(r"(?i)(?<=(?:version|release|section|clause|§) )")
_COMMON_ENGLISH_WORD = lazy_pattern(r"(?i)\b(?:the|and|it|with|were|this|that|from)\b")
# This matches the start of a word such as "fell", "losses" or "decreased".
_WORD_OF_DECREASE = lazy_pattern(
    r"(?i)\b(?:f[ae]ll|drop|los[set]|declin|decreas|down|minus|negative|below|lower|shr[aiu]nk|deficit)"
)

_QUOTATION = lazy_pattern(
    # Straight double quotes, but not the inches of 5".
    r'(?<!\d)"(?P<text>[^"\s][^"\n]*+)"'
    r"|[“„”](?P<text>[^“”\n]++)[”“]"
    r"|[«»](?P<text>[^«»\n]++)[«»]"
    # A line of a Markdown block quotation.
    r"|(?m:^> ++(?P<text>[^\n]++))"
    r"|[‹›](?P<text>[^‹›\n]++)[‹›]"
    r"|[「『](?P<text>[^」』\n]++)[」』]"
    # Single quotes, between which there may be apostrophes.
    r"|(?<![\w.])['‘‚](?P<text>[\p{L}\p{Sc}](?:[^'‘’\n]|(?<=\w)['’](?=\w))*+)['’‘]"
)
# This matches a hyphen within a word, with the line break after it if there is one.
_HYPHEN = lazy_pattern(r"(?<=\p{L})[-‐‑\u00ad]\s*+(?=\p{L})")
# This matches an ellipsis or an editor's words, such as "[the firm]". "[not]" is not one.
_OMISSION = lazy_pattern(r"\.\.\.|…|\. \. \.|\[(?!(?:not|no|never)\b)[^\[\]]*+\]")
# This matches a letter whose case an editor has changed, as in "[s]taff".
_BRACKETED_LETTER = lazy_pattern(r"\[(\p{L})\](?=\p{L})")
# This matches a negation with at most one word on each side, such as " does not".
_NEGATION = lazy_pattern(r"(?: \w+)? (?:not|no|never)(?: \w+)?")


class Number(NamedTuple):
    """A number in a text. Two numbers may be equal if they share a reading."""

    written: str
    readings: frozenset[Reading]
    in_words: bool
    start: int


class Quotation(NamedTuple):
    """A quotation in a text. `text` is without the quotation marks; `start` and `end` take them in."""

    text: str
    start: int
    end: int


def is_english(passage: str) -> bool:
    """Guess whether the passage is in English, by looking for one of a few common words."""
    return bool(_COMMON_ENGLISH_WORD.search(passage))


def find_numbers(passage: str, english: bool) -> Iterator[Number]:
    """Yield each number in the passage, whether in digits or in English words.

    `english` says how to read 3.125: in English it is a fraction, but elsewhere it may be 3125.
    """
    for match in _NUMBER.finditer(passage):
        readings = _read_number(match, english=english)
        yield Number(match[0], frozenset(readings), bool(match["words"]), match.start())


def read_in_any_language(passage: str) -> set[Reading]:
    """Return all that the passage's numbers may mean, whether or not it is in English."""
    readings: set[Reading] = set()
    for match in _NUMBER.finditer(passage):
        readings |= _read_number(match, english=True)
        has_marks = match["digits"] and not match["digits"].isdigit()
        if has_marks:  # Only "," and "." are read differently.
            readings |= _read_number(match, english=False)
    return readings


def _read_number(match: regex.Match[str], *, english: bool) -> set[Reading]:
    if match["words"]:
        readings: set[Reading] = {_read_words(match["words"])}
    elif _AFTER_LABEL_WORD.match(match.string, match.start()):
        readings = {match["digits"]}
    else:
        readings = _read_digits(match["digits"], english=english)
    return _apply_sign(_apply_multiplier(readings, match), match)


def _read_words(written: str) -> Decimal:
    """Return the value of a number below a hundred that is written in words: "forty-two"."""
    number_words = regex.split("[- ]", written.casefold())
    return Decimal(sum(_WORD_VALUES.get(word, 0) for word in number_words))


def _read_digits(digits: str, *, english: bool) -> set[Reading]:
    """Return what the digits may mean, given that "," and "." each mark thousands or decimals."""
    if digits.isdigit():
        return {Decimal(digits), digits}
    digits = regex.sub(_GROUP_SEPARATOR, "", digits).replace("٫", ".")
    as_fraction = digits.replace(",", ".")

    readings = _read_grouped(digits, separator=",", decimal_mark=".")
    if not english:
        readings |= _read_grouped(digits, separator=".", decimal_mark=",")
    if readings:
        has_one_mark = digits.count(",") + digits.count(".") == 1
        if has_one_mark and not english:
            # 1.200 may be a fraction too. As a string it equals only itself, and never 1.2.
            readings.add(as_fraction)
        return readings

    is_ungrouped = regex.fullmatch(r"\d*[.,]?\d+", digits)
    if is_ungrouped:
        return {Decimal(as_fraction), as_fraction}
    if english:
        # An English text may still hold a number such as 1.200,50.
        return _read_digits(digits, english=False)
    return {digits}


def _read_grouped(digits: str, *, separator: str, decimal_mark: str) -> set[Reading]:
    """Read the digits as grouped in thousands by `separator`. The set is empty if they are not."""
    # With "," and ".", this matches "1,200", "1,200.50" and the Indian "12,34,567".
    grouped = (
        rf"[1-9]\d{{0,2}}(?:[{separator}]\d{{2,3}})*[{separator}]\d{{3}}(?:[{decimal_mark}]\d+)?"
    )
    if not regex.fullmatch(grouped, digits):
        return set()
    return {Decimal(digits.replace(separator, "").replace(decimal_mark, "."))}


def _apply_multiplier(readings: set[Reading], match: regex.Match[str]) -> set[Reading]:
    """Multiply the readings if a word such as "million" or a suffix such as "k" follows the number."""
    amounts = [reading for reading in readings if isinstance(reading, Decimal)]
    scale = (match["scale"] or "").casefold()
    suffix = (match["suffix"] or "").casefold()
    if scale in _SCALE_POWERS:
        return {amount.scaleb(_SCALE_POWERS[scale]) for amount in amounts}
    if suffix in _SUFFIX_POWERS:
        # The plain readings stay, because "5m" may as well be five metres.
        return readings | {amount.scaleb(_SUFFIX_POWERS[suffix]) for amount in amounts}
    return readings


def _apply_sign(readings: set[Reading], match: regex.Match[str]) -> set[Reading]:
    """Negate the readings after a minus sign. If only the context implies one, keep both signs."""
    if match["sign"] == "+":
        return readings
    negated = {_negate(reading) for reading in readings}
    if match["sign"]:
        return negated
    context_start = max(0, match.start() - CONTEXT_CHARS_BEFORE)
    context = match.string[context_start : match.end() + CONTEXT_CHARS_AFTER]
    # "Fell by 3%" says -3%, and so does "(3)" in accounts.
    may_be_negative = _WORD_OF_DECREASE.search(context) or f"({match[0]})" in context
    return readings | negated if may_be_negative else readings


def _negate(reading: Reading) -> Reading:
    return -reading if isinstance(reading, Decimal) else f"-{reading}"


def find_quotations(passage: str) -> Iterator[Quotation]:
    for match in _QUOTATION.finditer(passage):
        yield Quotation(match["text"], match.start(), match.end())


class QuotableText:
    """A text in which to look up quotations. It is normalised once, however many there are."""

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _words(self) -> str:
        return _normalise_words(self._source)

    def has_quotation(self, quotation: str) -> bool:
        """Return whether the text has the quotation's words, ignoring case and punctuation.

        The quotation may leave words out with an ellipsis or brackets. Its parts must then be in
        the text's order, and what it leaves out must not be just a negation.
        """
        quotation = _BRACKETED_LETTER.sub(r"\1", quotation)
        parts = [_normalise_words(part) for part in _OMISSION.split(quotation) if text.words(part)]
        previous_end = 0
        for part in parts:
            start = self._words.find(part, previous_end)
            if start < 0:
                return False
            is_first_part = previous_end == 0
            if not is_first_part and _NEGATION.fullmatch(self._words, previous_end, start):
                return False
            # The space that ends this part may also be the one that starts the next.
            previous_end = start + len(part) - 1
        return True


def _normalise_words(passage: str) -> str:
    """Reduce a passage to its folded words, with a space on both sides of each.

    Hyphens are dropped, so a word that the end of a line has split is whole again.
    """
    folded = text.folded(unicodedata.normalize("NFKC", passage))
    words = text.words(_HYPHEN.sub("", folded))
    return f" {' '.join(words)} "
