"""Numbers and quotations, compared by what they say and not by how they are written."""

import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import regex

from reflection_graph import text

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NAMED = {word: value for value, word in enumerate(_SMALL.split())}
_NAMED |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALES |= {"millions": 6, "millionen": 6, "millones": 6, "mio": 6}
_SCALES |= {"milliards": 9, "milliarden": 9, "mrd": 9}
_SUFFIXES = {"k": 3, "m": 6, "bn": 9}  # 5m may as well be metres
_GROUPS = r"[ \u00a0\u202f\u2009'’٬]"
_NUMBER = regex.compile(
    r"(?:(?<![\w)%.,/-])(?P<sign>[-−–+])\p{Sc}?)?"
    rf"(?:(?<![A-Za-z\d])(?P<digits>[1-9]\d{{0,2}}(?:{_GROUPS}\d{{3}})++(?:[.,٫]\d++)?(?!\d)"
    r"|\d++(?:[.,٫]\d++)*+|(?<![\w.)\]])\.\d++)"
    rf"|\b(?P<name>(?:{'|'.join(_TENS.split())})[- ](?:{'|'.join(_SMALL.split()[1:10])})|\L<names>)\b)"
    r"(?: (?P<scale>\L<scales>)\b|(?P<suffix>\L<suffixes>)\b)?",
    regex.I,
    names=_NAMED,
    scales=_SCALES,
    suffixes=_SUFFIXES,
)
_ENGLISH = regex.compile(r"(?i)\b(?:the|and|it|with|were|this|that|from)\b")
_FALLING = regex.compile(
    r"(?i)\b(?:f[ae]ll|drop|los[set]|declin|decreas|down|minus|negative|below|lower|shr[aiu]nk|deficit)"
)
_QUOTATION = regex.compile(
    r'(?<!\d)"(?P<q>[^"\s][^"\n]*+)"|[“„”](?P<q>[^“”\n]++)[”“]|[«»](?P<q>[^«»\n]++)[«»]'
    r"|(?m:^> ++(?P<q>[^\n]++))|[‹›](?P<q>[^‹›\n]++)[‹›]|[「『](?P<q>[^」』\n]++)[」』]"
    r"|(?<![\w.])['‘‚](?P<q>[\p{L}\p{Sc}](?:[^'‘’\n]|(?<=\w)['’](?=\w))*+)['’‘]"
)
_HYPHEN = regex.compile(r"(?<=\p{L})[-‐‑\u00ad]\s*+(?=\p{L})")
_GAP = regex.compile(
    r"\.\.\.|…|\. \. \.|\[(?!(?:not|no|never)\b)[^\[\]]*+\]"
)  # or an editor's words
_NEGATION = regex.compile(r"(?: \w+)? (?:not|no|never)(?: \w+)?")
_LABEL = regex.compile(r"(?i)(?<=(?:version|release|section|clause|§) )")  # 3.10 is then not 3.1


class Number(NamedTuple):
    written: str
    readings: frozenset[Decimal | str]  # more than one where the text leaves it open
    in_words: bool


def is_english(passage: str) -> bool:
    return bool(_ENGLISH.search(passage))


def _readings(digits: str, english: bool) -> set[Decimal | str]:
    digits = regex.sub(_GROUPS, "", digits).replace("٫", ".")
    found: set[Decimal | str] = set()
    for group, point in [(",", ".")] if english else [(",", "."), (".", ",")]:
        grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}(?:[{point}]\d+)?"
        if regex.fullmatch(grouped, digits):
            found.add(Decimal(digits.replace(group, "").replace(point, ".")))
    if found and not english and len(digits) - sum(map(str.isdigit, digits)) == 1:
        # 1.200 may be a fraction too. As text it equals only itself, and never 1.2.
        return found | {digits.replace(",", ".")}
    if not found and regex.fullmatch(r"\d*[.,]?\d+", digits):
        return {Decimal(digits.replace(",", ".")), digits.replace(",", ".")}
    return found or (_readings(digits, english=False) if english else {digits})


def numbers(passage: str, english: bool) -> Iterator[Number]:
    """In English, 3.125 is a fraction; elsewhere it may be thousands."""
    for found in _NUMBER.finditer(passage):
        if found["name"]:
            named = regex.split("[- ]", found["name"].casefold())
            readings: set[Decimal | str] = {Decimal(sum(_NAMED.get(word, 0) for word in named))}
        else:
            readings = _readings(found["digits"], english)
        if found["digits"] and _LABEL.match(passage, found.start()):
            readings = {found["digits"]}
        values = {x for x in readings if isinstance(x, Decimal)}
        if power := _SCALES.get((found["scale"] or "").casefold()):
            readings = {value.scaleb(power) for value in values}
        elif power := _SUFFIXES.get((found["suffix"] or "").casefold()):
            readings |= {value.scaleb(power) for value in values}
        negated = {-x if isinstance(x, Decimal) else f"-{x}" for x in readings}
        # "Fell by 3%" says -3%, and so does (3) in accounts.
        near = passage[max(0, found.start() - 40) : found.end() + 20]
        if found["sign"] not in (None, "+"):
            readings = negated
        elif not found["sign"] and (_FALLING.search(near) or f"({found[0]})" in near):
            readings |= negated
        yield Number(found[0], frozenset(readings), bool(found["name"]))


def quotations(passage: str) -> Iterator[regex.Match[str]]:
    """Each with its words in the group `q`."""
    return _QUOTATION.finditer(passage)


def _wording(passage: str) -> str:
    """Words alone, and whole where a line's end has split them."""
    whole = _HYPHEN.sub("", text.folded(unicodedata.normalize("NFKC", passage)))
    return f" {' '.join(text.words(whole))} "


def is_quoted_from(quotation: str, source: str) -> bool:
    """Whether the source has its parts, in their order, and with more than a "not" between them."""
    held, place = _wording(source), 0
    quotation = regex.sub(r"\[(\p{L})\](?=\p{L})", r"\1", quotation)  # "[s]taff"
    for part in map(_wording, filter(text.words, _GAP.split(quotation))):
        found = held.find(part, place)
        if found < 0 or (place and _NEGATION.fullmatch(held, place, found)):
            return False
        place = found + len(part) - 1
    return True
