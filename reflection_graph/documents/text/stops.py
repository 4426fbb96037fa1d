"""Decide which full stops, question marks and exclamation marks end a sentence.

Each decision reads only a few words on both sides of the stop, so time is linear in the text.
"""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import vocabulary

CONTEXT_CHARS = 80  # This much is read before a stop.
MAX_UNIT_LETTERS = 2  # After a number, a word as short as the "in" of "6 in. tall" is a unit.
MAX_DAY_DIGITS = 2
MAX_AMOUNT_DIGITS = 3  # A longer number may be a year: "In 1905 A. Einstein wrote".

# This matches a citation or a footnote after its sentence: "It boils.[1]".
_CITATION = r"\[\^?\d++\]"
# This matches a closing quotation mark, bracket or emphasis, or the spaced " »" of French.
_CLOSING_MARK = rf"""[\p{{Pe}}\p{{Pi}}\p{{Pf}}"'*_~`]|{_CITATION}|\p{{Zs}}»"""
_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_FURTHER_STOP = r"[\p{STerm}…]| \.(?![\w./])"
_STOP = lazy_pattern(
    # A run of stops, such as "?!" or ". . .". The bound saves a long run from quadratic time.
    rf"(?P<stop>[\p{{STerm}}…](?:{_FURTHER_STOP}){{0,9}}+)(?!{_FURTHER_STOP})"
    # It needs a space after it, unlike those of "logging.Formatter" and "../index.md"…
    rf"(?:(?P<closing>(?:{_CLOSING_MARK})*+)(?=\s)"
    # …unless it is of another script, as "。" is, or stands between ideographs.
    rf"|(?:(?<![.!?…])|(?<={_IDEOGRAPH}[.!?]{{1,3}})(?={_IDEOGRAPH}))"
    rf"""(?P<closing>(?:[\p{{Pe}}\p{{Pf}}"*]|{_CITATION})*+))""",
    regex.V1,
)
# This matches the word that a text ends in, such as "e.g" or "SDK", and the word before that.
_LAST_WORDS = lazy_pattern(r"(?r)(?:(?P<previous>\w++)\.?(?:\s|&nbsp;)++)?(?P<last>[\w./'’°º-]*+)")
# This matches the next word, with the marks that open it.
_NEXT_WORD = lazy_pattern(r"\s*+(?P<opening>[^\w\s]{0,9}+)_{0,3}+(?P<next>\w{0,40}+\.?)")
# This matches what stands before the full stop of a list item or a heading: "1", "## 2.1", "b".
_ITEM_NUMBER = lazy_pattern(r"[\s#>*_(-]*+(?:\d{1,3}(?:\.\d{1,3})*+|[A-Za-z]|[IVX]{2,4})")
# This matches an abbreviation with full stops in it, such as "U.S" or "Ph.D", but not "Node.js".
_DOTTED = lazy_pattern(r"(?:\p{L}{1,2}\.)+\p{L}|\p{L}\.\p{Lu}\p{Ll}")
# This matches a name with a capital after its start, such as "macOS" or "iPhone".
_MIXED_CASE_NAME = lazy_pattern(r"\p{Ll}++\p{Lu}")


class _Context(NamedTuple):
    """A stop and what is around it. In `plan B.) "Nobody`, each field has one of those parts."""

    previous: str
    last: str
    stop: str
    closing: str
    opening: str
    next: str  # This keeps its full stop, if it has one.

    @property
    def word(self) -> str:
        """The word before the stop. Of "miles/hr", that is "hr"."""
        return self.last.rpartition("/")[2]

    @property
    def next_is_lower_case(self) -> bool:
        return self.next[:1].islower()

    @property
    def next_is_plainly_a_name(self) -> bool:
        """Whether the next word is a name by its form, as are "macOS" and "`pip`"."""
        return "`" in self.opening or bool(_MIXED_CASE_NAME.match(self.next))

    @property
    def next_is_an_opener(self) -> bool:
        """Whether the next word has a capital that only the start of a sentence explains."""
        return self.next.istitle() and self.next.lower() in vocabulary.OPENERS


def find_sentence_ends(block: str) -> Iterator[int]:
    """Yield where each sentence of a paragraph or a list item ends. The last is the block's end."""
    sentence_start = 0
    # In a text with no capitals, lower case is no sign that a sentence goes on.
    has_capitals = not block.islower()
    for stop in _STOP.finditer(block):
        is_near_start = stop.start() - sentence_start < CONTEXT_CHARS
        may_be_item = is_near_start and stop["stop"] == "."
        if may_be_item and _ITEM_NUMBER.fullmatch(block, sentence_start, stop.start()):
            continue
        if _ends_sentence(_read_context(stop), has_capitals=has_capitals):
            sentence_start = stop.end()
            yield sentence_start
    yield len(block)


def _read_context(stop: regex.Match[str]) -> _Context:
    before = _LAST_WORDS.match(stop.string, max(0, stop.start() - CONTEXT_CHARS), stop.start())
    after = _NEXT_WORD.match(stop.string, stop.end())
    assert before and after
    return _Context(
        previous=before["previous"] or "",
        last=before["last"],
        stop=stop["stop"],
        closing=stop["closing"],
        opening=after["opening"],
        next=after["next"],
    )


def _ends_sentence(context: _Context, *, has_capitals: bool) -> bool:
    if context.opening.startswith((",", ";")):
        return False
    if context.stop.endswith(("..", "…", ". .")):
        return context.next[:1].isupper() and context.next != "I"
    if context.stop == ".":
        return _full_stop_ends(context, has_capitals=has_capitals)
    if context.closing.endswith(("」", "』")):
        # A particle after a Japanese quotation carries the sentence on: 「行こう。」と言った。
        return not regex.match(r"\p{Hiragana}", context.next)
    if not context.next_is_lower_case:
        return True
    is_quoted = bool(context.closing.strip("*_"))  # '"Why?" she asked'
    if is_quoted or not context.last:
        return False
    may_end_a_name = context.stop == "!" and context.last[0].isupper()  # "Yahoo! sells"
    if may_end_a_name:
        return context.next_is_plainly_a_name
    return not has_capitals or _may_be_a_name(context)


def _full_stop_ends(context: _Context, *, has_capitals: bool) -> bool:
    word = context.word
    if _always_goes_on(context):
        return False
    if len(word) == 1 and word.isupper():
        return _capital_ends(context)
    if _is_abbreviation(context):
        return _abbreviation_ends(context)
    if not context.next_is_lower_case:
        return True
    if "`" in context.closing:  # The stop is part of some code: "`pip install .` builds it".
        return False
    if context.next_is_plainly_a_name:
        return True
    is_unit = context.previous.isdigit() and len(word) <= MAX_UNIT_LETTERS
    if word.islower() and (is_unit or len(word) == 1):
        return False
    return not has_capitals or _may_be_a_name(context)


def _always_goes_on(context: _Context) -> bool:
    """Whether the full stop is that of a title, of "e.g." or "z. B.", or of a German ordinal."""
    last = context.last
    if last.isalpha() and last.isupper() and len(last) > 1:
        # "MS" and "IE" are acronyms, except where all is in capitals: "MS. SMITH".
        is_shouted = context.next.isupper() and not context.previous.islower()
        return is_shouted and last.title() in vocabulary.TITLES | {"Dr"}
    if last in vocabulary.TITLES or last.lower() in vocabulary.CONNECTIVES:
        return True
    as_second_half = f"{context.previous}.{last}".lower()
    as_first_half = f"{last}.{context.next[:-1]}".lower()
    if as_second_half in vocabulary.CONNECTIVES:
        return True
    if as_first_half in vocabulary.CONNECTIVES and context.next.endswith("."):
        return True
    if last.isdigit() and len(last) <= MAX_DAY_DIGITS:
        is_date = context.next.rstrip(".") in vocabulary.GERMAN_MONTHS
        return is_date or context.previous.lower() in vocabulary.BEFORE_GERMAN_ORDINAL
    return False


def _capital_ends(context: _Context) -> bool:
    """Whether a lone capital is a word, as in "plan B", or else an initial, as in "E. coli"."""
    is_label = context.previous.lower() in vocabulary.BEFORE_LETTER
    is_unit = context.previous.isdigit() and len(context.previous) <= MAX_AMOUNT_DIGITS
    next_is_initial = len(context.next.rstrip(".")) == 1 and context.next.endswith(".")
    if next_is_initial:
        return False
    if is_label or is_unit:
        return not context.next_is_lower_case or _may_be_a_name(context)
    is_language = context.previous == "in" and context.word in ("C", "R")
    if is_language and not context.next_is_lower_case:
        return True
    return context.next_is_an_opener or context.next_is_plainly_a_name


def _is_abbreviation(context: _Context) -> bool:
    word = context.word
    if _DOTTED.fullmatch(word):
        return True
    if word.lower() not in vocabulary.ABBREVIATIONS:
        return False
    may_be_whole = word in vocabulary.ALSO_WORDS or word.isupper()  # "no", or the acronym "SEC"
    return not may_be_whole or context.next[:1].isdigit()


def _abbreviation_ends(context: _Context) -> bool:
    """Whether an abbreviation's full stop also ends the sentence."""
    word = context.word
    if context.next_is_an_opener:
        return True
    next_word = context.next.rstrip(".")
    if word.lower() in vocabulary.TIMES_OF_DAY:
        is_time_zone = next_word.isupper()
        goes_on = is_time_zone or next_word in vocabulary.AFTER_TIME
    elif "." in word:  # "the U.S. Army"
        goes_on = True
    else:
        is_label = word[0].isupper() and next_word.isupper()  # "Vol. II", "Fig. A1"
        goes_on = is_label or word.lower() in vocabulary.BEFORE_CAPITAL
    return next_word[:1].isupper() and not goes_on


def _may_be_a_name(context: _Context) -> bool:
    """Whether the next word, in lower case, may be a name such as "npm", and start a sentence."""
    if context.next_is_plainly_a_name:
        return True
    is_aside = context.opening.startswith("(")
    return context.next.isascii() and not is_aside and context.next not in vocabulary.FUNCTION_WORDS
