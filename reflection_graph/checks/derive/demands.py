"""Wordings that could be checks. Whether one is asked of the answer is for `scope` to say."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from reflection_graph.checks.derive.english import (
    NUMBER,
    QUOTE,
    TEXT_NOUN,
    any_of,
    masked,
    pattern,
    value,
)

Sort = Literal["size", "wording", "form", "layout"]


class Demand(NamedTuple):
    spec: str
    sort: Sort
    start: int
    end: int


_NOT = r"(?:\b(?:(?:do|does|must|should|can|may) ?)?(?:not|n['’]?t)\b(?<=not|n['’]t|dont)|\bnever\b|\bcan['’]t|\bno\b)"
_GO = r"(?: (?:to|be|go|going|use|using|write|run|make it|any))*"
_LIMIT = r"(?:limit|cap|max(?:imum)?|budget)"
_BOUNDS = {  # a wording, its bound, and what to add to the number
    rf"(?:{_NOT}|without){_GO} (?:more than|longer than|exceed(?:ing)?|over|above|beyond|past)"
    rf"|at (?:the )?most|up to|within|{_LIMIT}\.?(?: length)?(?: of| is|:)?|<=|≤"
    r"|(?:keep|kept|limit(?:ed)?|restrict|stick|cap(?:ped)?)(?= (?:to|at) ) (?:to|at)": ("max", 0),
    rf"{_NOT}{_GO} (?:less|fewer|shorter) than|at least|min(?:imum)?\.?(?: of|:)?|>=|≥": ("min", 0),
    r"(?:less|fewer|shorter) than|under|below|<": ("max", -1),
    r"(?:more|longer) than|over": ("min", 1),
    r"exactly|only|just|precisely": ("", 0),
    r"about|around|roughly|approx(?:imately|\.)?|~": ("loose", 0),
}
_QUALIFIERS = [(pattern(wording), rule) for wording, rule in _BOUNDS.items()]
AMOUNT = (
    rf"(?:(?<!\w)(?:(?P<before>{'|'.join(_BOUNDS)})|between) ?(?:a total of )?)?"
    rf"(?<![\w.,$#/-])(?P<n>{NUMBER})(?:(?: ?[-–] ?| to | or |(?<=between \S+) and )(?P<to>{NUMBER}))?"
    r"(?P<after>\+| or (?:more|less|fewer))?"
)
_AFTER = (
    r"(?:,? (?P<bracket>\()?(?P<after>or (?:more|longer|less|fewer|under|shorter)|at (?:the )?(?:most|least)"
    r"|max(?:imum)?|min(?:imum)?|tops|limit|cap)\b(?![.:]? (?:of )?\d)(?(bracket)\)))?"
)
_UPWARD = pattern(r"\+|more|longer|least|min\b|minimum")
_CAPITALS = r"(?:all[- ])?(?:capital letters|capitals|upper[- ]?case(?: letters)?|caps)\b"
_CAPITAL_WORDS = rf"(?:words? (?:\w+ ){{1,3}}?{_CAPITALS}|(?:all[- ]caps|capitalized) words)"
_UNITS = {  # a unit's name, and the bound that a bare number stands for
    "capital-words": (_CAPITAL_WORDS, "min"),
    "words": (rf"(?!{_CAPITAL_WORDS})words?", "loose"),
    "chars": (r"(?:characters?|chars?)", "loose"),
    "sentences": (r"sentences?", ""),
    "paragraphs": (r"paragraphs?", ""),
    "bullets": (r"(?:markdown )?bullet(?:s|[- ]points?)?", ""),
    "lines": (r"lines?(?! (?:items?|breaks?|charts?|managers?))", ""),
    "placeholders": (r"placeholders?", "min"),
}
_ADJECTIVE = any_of("short brief concise clear plain simple full complete crisp punchy tight key")
_COUNTS = {
    unit: pattern(rf"{AMOUNT}(?:,? {_ADJECTIVE}){{0,2}}[- ]{noun}\b{_AFTER}")
    for unit, (noun, _) in _UNITS.items()
}
_NAMED_LIMIT = pattern(  # "Word limit: 300", "max characters: 160", "the word count under 90"
    rf"\b(?:(?P<most>max(?:imum)?)\.? )?(?P<unit>word|char(?:acter)?)"
    rf"(?: (?P<most>{_LIMIT})| count|s(?=:))(?: ?[:=]| of| is| (?:should|must) be)? "
    rf"{AMOUNT}(?: words| characters)?{_AFTER}"
)
_CEILING = pattern(
    r"\b(?:keep|limit|restrict|cap|hold|cut|trim|shorten|reduce|condense)\b[^,;]{0,60} (?:to|at) $|\bfits? in(?:to)? $"
)
FEWEST_CHARS = 20  # fewer characters are the people of a story

_TIMES = rf"{AMOUNT}(?: times?|(?<=once|twice)){_AFTER}"
_OCCURS = (
    r"(?: (?:should|must|to|needs|has|can|appears?|occurs?|shows? up|be|is|used|included|for))*"
)
_FREQUENCY = pattern(
    rf"(?:(?P<denied>{_NOT}|avoid) )?(?:\b(?:use|using|include|mention|repeat|say) )?"
    rf"(?:\b(?:the )?(?:(?P<letter>letter)|(?:key)?word|phrase|term) (?:{QUOTE}|(?P<q>\w+))|{QUOTE}"
    rf"|\b{_CAPITAL_WORDS}){_OCCURS}(?: in (?:your|the) (?:entire )?\w+)?{_OCCURS} {_TIMES}"
)

_USE = any_of("""us(?:e|es|ing) includ(?:e|es|ing) contain(?:s|ing)? mention(?:s|ing)? work_in
    incorporate""")
_BAN = (
    rf"(?:(?:{_NOT}|{any_of('without avoid(?:s|ing)? exclude omit skip refrain_from leave_out zero')})"
    rf"(?: (?:{_USE}|{any_of('to ever any say saying write have add put the_use_of use_of of')}))*"
    r" (?:(?!and\b)[\w-]+(?: [\w-]+)?(?:,? (?:or|nor|and)|,) ){0,3}?(?:any )?)"  # "no emojis or …"
)
_NAMED = (
    r"(?:(?:the|these|this|both) )?(?:(?:exact|following|seo|target|key) ){0,2}"
    r"(?:key ?words?|words?|phrases?|terms?)(?: like| such as)?(?: in (?:your|the) response)?[:,]? "
)
_QUOTES = rf"\[?{QUOTE}(?:,? (?:(?:and|or|nor) )?(?:the (?:word|phrase) )?{QUOTE}){{0,30}}\]?"
_NO_WORD = any_of("""the a an that which from in of to and or i you we it is are below above count
    limit no with without use keep avoid do don make include under max end""")
_BARE = (
    rf"(?<=(?:the|these|following) (?:key ?)?words?:? |keywords?:? |: )(?!{_NO_WORD})(?P<q>[\w-]+)"
    rf"(?:(?:,? (?:and|or) |, )(?!{_NO_WORD})(?P<q>[\w-]+)){{0,30}}"
    r"(?= (?:in|anywhere|somewhere|throughout|and|should|must)\b|[.!;,)]|$)"
)
_TOKEN = r"(?:the )?(?:(?:hashtag )?(?P<q>#\w+)|(?:\w+ )?code (?P<q>(?-i:[A-Z][A-Z\d]{3,}))\b)"
_LIST = rf"(?:{_NAMED}(?:{_QUOTES}|{_BARE})|(?:the (?:hashtag|name|(?:\w+ )?code) )?{_QUOTES})"
_APPEAR = r"(?:appear|be (?:used|included|mentioned))\b"
_EXCLUDE = pattern(
    rf"{_BAN}(?:\w+ (?=words (?:like|such as)))?{_LIST}|{_LIST} (?:should|must|can) ?(?:not|never|n['’]t) {_APPEAR}"
)
_INCLUDE = pattern(
    rf"(?:{_USE}:? |\b(?:has|have|with|add|say|and) (?={_NAMED}))(?:{_LIST}|{_TOKEN})"
    rf"|{_LIST} (?:should|must|has to|needs to) {_APPEAR}"
    rf"|(?<=sure (?:that )?){_LIST} (?:appears?|(?:is|are) (?:included|mentioned|used))\b"
)
_CHOICE = pattern(r"\bor\b|\blike\b|such as")
_LETTER = pattern(rf"{_BAN}the letter ['\"“]?(?P<q>\p{{L}})\b['\"”]?")
_EDGE = pattern(
    r"(?<!ing and )\b(?:(?P<start>start|begin|open)|end|finish|close|conclude|sign off)(?:s|ing|ning)?"
    rf"(?: it| (?:your|the) (?:entire |whole )?{TEXT_NOUN})?"
    r"(?: (?:exactly )?with|(?<=response) should read)(?: exactly)?"
    r"(?: (?:the|this)(?: exact| following){0,2} (?:words?|phrase|sentence|question|line|text)(?: of)?)?"
    rf"(?::? {QUOTE}(?!,? or\b)|(?<=exact \w+): (?P<q>[^\n\"]{{3,100}}?[.!?])(?=\s|$))"
)

_LOWER = r"lower[- ]?cased?(?: letters)?"
_MARKS = {
    "commas?": ",",
    "exclamation(?: marks?| points?|s)": "!",
    "question marks?": "?",
    "semi-?colons?": ";",
    "em[- ]?dash(?:es)?": "—",
}
_FORMS = {
    f"exclude={mark}": pattern(rf"{_BAN}{name}\b|\b{name} (?:are|is) not allowed")
    for name, mark in _MARKS.items()
} | {
    "case=lower": pattern(
        rf"\b(?:all|only|entirely|in|use|be)(?: in| all| only| letters)*[- ]{_LOWER}(?: only)?"
        rf"|\b{_LOWER} only|{_BAN}(?:capital letters|capitals|upper[- ]?case letters)\b"
    ),
    "case=upper": pattern(
        rf"\b(?:(?:(?:in|use) )?(?:all|only)(?: in)?[- ]|in )(?<!{_BAN}all.){_CAPITALS}(?: only)?"
        rf"|{_BAN}lower[- ]?case letters"
    ),
    "json": pattern(
        r"(?:\b(?:in|as|into|to|use|using|with|only|return|output|be)\b|\bformat:)"
        r"(?: (?:an?|one|only|valid|single|strict|raw|plain|pure))* JSON\b"
        r"(?: (?:format|object|array|list|block|only))*|\b(?:valid )?JSON only"
    ),
}


def _demand(spec: str, sort: Sort, found: regex.Match[str]) -> Demand:
    return Demand(spec, sort, found.start(), found.end())


def bounded(found: regex.Match[str], unit: str, bare: str, target: str = "") -> list[str]:
    """Specs for an AMOUNT. `bare` is the bound that a number with no qualifier stands for."""
    number, suffix = value(found["n"]), f":{target}" if target else ""
    rules = (rule for wording, rule in _QUALIFIERS if wording.fullmatch(found["before"] or ""))
    bound, shift = next(rules, (bare, 0))
    if found["before"] and bound == "loose":
        return []
    if found["to"]:
        least, most = f"min-{unit}={number}{suffix}", f"max-{unit}={value(found['to'])}{suffix}"
        return (
            {"max": [most], "min": [least]}[bound] if found["before"] and bound else [least, most]
        )
    if found["after"] and not shift:
        bound = "min" if _UPWARD.search(found["after"]) else "max"
    name = f"{bound}-{unit}" if bound else unit
    return [] if bound == "loose" else [f"{name}={number + shift}{suffix}"]


def _sizes(sentence: str) -> Iterator[Demand]:
    for found in _NAMED_LIMIT.finditer(sentence):
        unit = "words" if found["unit"].lower() == "word" else "chars"
        for spec in bounded(found, unit, "max" if found["most"] else "loose"):
            yield _demand(spec, "size", found)
    for unit, count in _COUNTS.items():
        for found in count.finditer(sentence):
            bare = "max" if _CEILING.search(sentence[: found.start()]) else _UNITS[unit][1]
            sort: Sort = "layout" if _UNITS[unit][1] == "min" else "size"
            if unit != "chars" or value(found["n"]) >= FEWEST_CHARS:
                yield from (_demand(spec, sort, found) for spec in bounded(found, unit, bare))


def _frequencies(sentence: str) -> Iterator[Demand]:
    for found in _FREQUENCY.finditer(sentence):
        target = (found["q"] or "").strip(",.")
        unit = "letter" if found["letter"] else "count" if target else "capital-words"
        specs = bounded(found, unit, "min", target)
        if found["denied"]:  # "never use it more than twice"
            too_many = (found["before"] or "").lower() == "more than"
            specs = [f"max-{unit}={value(found['n'])}:{target}"] if too_many else []
        if unit != "letter" or len(target) == 1:
            yield from (_demand(spec, "wording" if target else "layout", found) for spec in specs)


def _wordings(sentence: str) -> Iterator[Demand]:
    for found in _EDGE.finditer(sentence):
        yield _demand(f"{'start' if found['start'] else 'end'}={found['q']}", "form", found)
    for found in _LETTER.finditer(sentence):
        yield _demand(f"max-letter=0:{found['q']}", "wording", found)
    for name, wording in (("exclude", _EXCLUDE), ("include", _INCLUDE)):
        for found in wording.finditer(sentence):
            if name == "exclude" or not _CHOICE.search(masked(found[0])):
                for word in found.captures("q"):
                    yield _demand(f"{name}={word.strip(' ,.') or word}", "wording", found)


def demands(sentence: str) -> list[Demand]:
    plain = masked(sentence)
    found: list[Demand] = []
    for demand in (*_frequencies(sentence), *_wordings(sentence), *_sizes(plain)):
        # Of two readings of the same words, the earlier rule's is the fuller.
        overlap = [old for old in found if old.start < demand.end and demand.start < old.end]
        if plain[demand.start] != "_" and all(old[2:] == demand[2:] for old in overlap):
            found.append(demand)
    for spec, form in _FORMS.items():
        sort: Sort = "wording" if spec.startswith("exclude") else "form"
        for match in form.finditer(plain):
            if not any(old.start < match.start() and match.end() <= old.end for old in found):
                found.append(_demand(spec, sort, match))
    return found
