"""Rules that read English demands. A missed demand costs less than an invented one."""

from collections.abc import Iterator

import regex

_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty"""
_VALUES = {word: value for value, word in enumerate(_NUMBERS.split())}
_VALUES |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "a single": 1}
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh"]
_N = rf"(?:\d{{1,3}}(?:,\d{{3}})+|\d{{1,6}}|{'|'.join(_VALUES)})"
_BEFORE = {  # wording -> bound, and what to add to the number
    r"(?:no|not|n't|never)(?: \w+){0,3}? (?:more than|longer than|exceed(?:ing)?|over)|at most|up to"
    r"|within|max(?:imum)?(?: of)?|limit(?:ed)?(?: \w+){0,4} to": ("max", 0),
    r"(?:no|not|n't)(?: \w+){0,2}? (?:less|fewer|shorter) than|at least|min(?:imum)?(?: of)?": (
        "min",
        0,
    ),
    r"(?:less|fewer|shorter) than|under|below": ("max", -1),
    r"(?:more|longer) than|over": ("min", 1),
    r"exactly|only|just|precisely": ("", 0),
    r"about|around|roughly|approximately|first|last|these|those|following|top|every": ("about", 0),
}
_AMOUNT = (
    rf"(?:(?<![a-mo-z])(?P<before>{'|'.join(_BEFORE)}) (?:a total of )?)?(?<![\w.,$-])(?P<n>{_N})"
    rf"(?:(?:-|–| to | or |(?<=between \S+) and )(?P<to>{_N}))?(?P<plus>\+| or more| or (?:less|fewer))?"
)
_AFTER = r"(?P<after> or (?:more|longer|less|fewer)| at (?:most|least)| max(?:imum)?| minimum)?"
_UNITS = {
    "capital-words": r"(?:words? (?:\w+ ){0,3}?(?:all[- ]cap|capital|uppercase)\w*|(?:all[- ]caps|capitalized) words)",
    "words": r"words?",
    "chars": r"(?:characters?|chars)",
    "sentences": r"sentences?",
    "paragraphs": r"paragraphs?",
    "bullets": r"(?:markdown )?bullet(?:s|[- ]points?)?",
    "lines": r"lines?",
    "placeholders": r"(?:\w+ )?placeholders?",
}
_QUOTE = r"""(?:"(?P<q>[^"\n]+)"|“(?P<q>[^”\n]+)”|(?<!\w)['‘](?P<q>[^\n]+?)['’](?!\w))"""
_NOT = r"(?:\b(?:no|not|never|without|avoid\w*|refrain\w*|exclud\w+|cannot|forbid\w*)\b|n['’]t\b)"
_WHOLE = r"(?:response|answer|reply|output|text|it|email|letter|poem|essay|story|post)"
_MARKS = {
    "commas?": ",",
    "exclamation (?:marks?|points?)": "!",
    "semicolons?": ";",
    "em[- ]dash(?:es)?": "—",
}


def _find(pattern: str, text: str) -> regex.Match[str] | None:
    return regex.search(pattern, text, regex.I)


def _value(number: str) -> int:
    return _VALUES[number.lower()] if number.lower() in _VALUES else int(number.replace(",", ""))


def _bounds(found: regex.Match[str], unit: str, bare: str | None, target: str = "") -> list[str]:
    """Specs for an amount. `bare` is the bound that a number without a qualifier stands for."""
    number, suffix = _value(found["n"]), f":{target}" if target else ""
    trailing = f"{found['plus'] or ''}{found.groupdict().get('after') or ''}"
    before = found["before"] or ""
    rules = (rule for words, rule in _BEFORE.items() if regex.fullmatch(words, before, regex.I))
    bound, shift = next(rules, (bare, 0))
    if bound == "about":
        return []
    if found["to"]:
        return [f"min-{unit}={number}{suffix}", f"max-{unit}={_value(found['to'])}{suffix}"]
    if trailing:
        bound, shift = "min" if _find(r"\+|more|longer|least|min", trailing) else "max", 0
    name = f"{bound}-{unit}" if bound else unit
    return [] if bound is None else [f"{name}={number + shift}{suffix}"]


def _counts(sentence: str, task: str) -> Iterator[str]:
    for unit, noun in _UNITS.items():
        for found in regex.finditer(rf"{_AMOUNT}[- ]{noun}\b{_AFTER}", sentence, regex.I):
            before, after = sentence[: found.start()], sentence[found.end() :]
            part = r"\b(?:each(?! separated)|every|per|title|subject|headline|heading)\b[^,;]*$"
            apiece = r"^ (?:long )?(?:each(?! separated)|per|in each|for each|apiece)\b"
            if _find(part, before) or _find(apiece, after):
                continue
            if unit == "words" and _find(_UNITS["capital-words"], sentence[found.start() :]):
                continue
            if unit == "paragraphs" and "***" in task:
                continue
            given = _find(r"\b(?:the|this|these|following|my|with a|add|by) $", before)
            bare = {"words": None, "chars": None, "placeholders": "min", "capital-words": "min"}
            if unit != "chars" or _value(found["n"]) >= 20:  # fewer are people in a story
                yield from _bounds(found, unit, None if given else bare.get(unit, ""))
    if _find(r"highlight|italic|\bbold", sentence) and _find(r"\*|markdown", task):
        amount = _find(
            rf"{_AMOUNT} (?:\w+ ){{0,2}}(?:section|part|phrase|word|keyword|name|time)", sentence
        )
        yield from _bounds(amount, "highlights", "min") if amount else ["min-highlights=1"]


def _frequencies(sentence: str) -> Iterator[str]:
    times = rf"{_AMOUNT} times?{_AFTER}"
    sentence = regex.sub(r"\bonce\b", "1 time", regex.sub(r"\btwice\b", "2 times", sentence))
    if _find(r"capital|all[- ]caps|uppercase", sentence) and not _find(
        r"\bletter ['\"]?\w\b", sentence
    ):
        amount = _find(times, sentence) or _find(rf"should be {_AMOUNT}", sentence)
        if amount and _find(r"\bwords\b", sentence) and not _find(_QUOTE, sentence):
            yield from _bounds(amount, "capital-words", "min")
            return
    named = rf"\b(?P<what>letter|(?:key)?word|phrase) (?:{_QUOTE}|(?P<q>\w+))"
    gap = r"(?:(?!\b(?:word|letter) )[^\"\d]){0,50}?"
    for found in regex.finditer(rf"{named}{gap}{times}", sentence, regex.I):
        unit = "letter" if found["what"].lower() == "letter" else "count"
        if unit == "count" or len(found["q"]) == 1:
            yield from _bounds(found, unit, "min", found["q"].strip(",."))


def _listed(rest: str) -> list[str]:
    """The words of a list at the start of `rest`: quoted, or bare and joined by commas."""
    if quotes := regex.match(rf"[\[(]?(?:{_QUOTE}[ ,]*(?:(?:and|or|nor) )?(?:the word )?)+", rest):
        return [word.strip(" ,.") for word in quotes.captures("q")]
    ending = r"(?= in\b| anywhere| throughout| should| must| can| does|[.!;]|$)"
    bare = regex.match(rf"(?P<q>[\w-]+)(?:(?:,? (?:and|or) |, )(?P<q>[\w-]+))*{ending}", rest)
    return bare.captures("q") if bare else []


def _keywords(sentence: str) -> Iterator[str]:
    noun = r"(?:key ?words?|words?|phrases?|terms?)(?: like| such as)?(?: in (?:your|the) \w+)?[:,]?\s+"
    verb = (
        r"\b(?:includ|contain|mention|us(?:e|ing)\b|ha(?:s|ve)\b|say|with\b|avoid|exclud|without)"
    )
    for found in regex.finditer(
        rf"\b{noun}|\b(?:mention(?:ing)?|include|say|use) (?=[\"“'])", sentence, regex.I
    ):
        before, rest = sentence[: found.end()], sentence[found.end() :]
        words = _listed(rest)
        clause = regex.split(r"\bbut\b|;|, and\b|\band (?=includ|us|mention|make)", before)[-1]
        if (
            not words
            or _find(r"\b(?:times?|once|twice)\b", rest)
            or _find(r"start|begin|\bends?\b|replac|such as\W*$(?<!words such as\W*)", clause)
        ):
            continue
        if not _find(_QUOTE, rest) and not _find(
            r"\b(?:the|following|these) (?:\w+ )?(?:key ?)?words?\W*$|keywords?\W*$", clause
        ):
            continue
        if _find(_NOT, clause) or _find(
            r"^\S+(?: \S+){0,4}? (?:should|must|can|do|does) ?n[o']t (?:be|appear)", rest
        ):
            yield from (f"exclude={word}" for word in words)
        elif _find(verb, clause) and not _find(r"\bor\b|one of", f"{clause} {rest}"):
            yield from (f"include={word}" for word in words)


def _letters(sentence: str) -> Iterator[str]:
    found = _find(rf"{_NOT}(?: \w+){{0,2}} the letter ['\"“]?(\p{{L}})\b", sentence)
    if found and not _find(r"\b(?:times?|once|twice|start|begin)", sentence):
        yield f"max-letter=0:{found[1]}"


def _marks(sentence: str) -> Iterator[str]:
    for name, mark in _MARKS.items():
        forbidden = rf"{_NOT}[^.]{{0,45}}\b(?<!oxford |serial ){name}\b|\b{name} (?:are|is) not"
        if _find(forbidden, sentence):
            yield f"exclude={mark}"


def _case(sentence: str) -> Iterator[str]:
    lower, upper = r"lower[- ]?cased?", r"(?:capital letters?|capitals|upper ?case|caps)\b"
    some_words = r"(?<![\d+] )words? (?:in(?! your)|with|that)"
    if _find(rf"\b(?:some|few|{some_words}|titles?|headings?|first letter|number of)\b", sentence):
        return
    if _find(rf"{_NOT}(?: \w+){{0,5}} (?:{upper}|capitaliz)", sentence):
        if not _find(r"all[- ]cap", sentence):
            yield "case=lower"
    elif _find(rf"{_NOT}(?: \w+){{0,4}} {lower}", sentence):
        yield "case=upper"
    elif _find(rf"\b(?:all|only|entire\w*|in)\b[^.]{{0,30}}{lower}", sentence):
        yield "case=lower"
    elif _find(rf"\b(?:all|only)(?: in)?[- ]{upper}|capitalize all|in {upper} only", sentence):
        of_some_words = _find(rf"{_N} \w*\s?words", sentence)
        if not of_some_words:
            yield "case=upper"


def _wrapping(sentence: str) -> Iterator[str]:
    wrap = r"(?:wrap|put|enclos|surround)[^.]{0,60}double quot|double quot[^.]{0,30}(?:around|wrap)"
    if _find(wrap, sentence) and _find(rf"entire|whole|your {_WHOLE}", sentence):
        yield "quoted"
    as_json = r"\b(?:in|as|into|use|using|only)(?: an?| one| valid| single)* JSON\b"
    if _find(as_json, sentence) and not _find(rf"{_NOT}|function|script|explain|how ", sentence):
        yield "json"


def _edges(task: str) -> Iterator[str]:
    of_a_part = r"\b(?:each|every|paragraph|section|not|n't|postscript)\b[^.\n]*$"
    ending = (
        r"(?<!\b(?:each|every|not|n't) (?:\w+ ){0,3}|\b(?:start|begin)s? and )"
        r"\b(?:end|finish|close|conclude|last sentence)s?\b(?: (?!each|every)\w+){0,6}? "
        r"(?:with|read|be)\b[^\"“:\n.]{0,45}"
    )
    found = _find(rf"{ending}(?::?\s*{_QUOTE}|:\s*(?P<q>[^\n]{{3,100}}?[.!?])(?=\s|$))", task)
    if found and not _find(r"P\.(?:P\.)?S|postscript", found[0]):
        yield f"end={found['q']}"
    opening = rf"\b(?:start|begin) (?:(?:your|the) )?(?:{_WHOLE} )?with (?:the \w+ )?{_QUOTE}"
    if (found := _find(opening, task)) and not _find(of_a_part, task[: found.start()]):
        yield f"start={found['q']}"
    found = regex.search(r"\bP\.(?:P\.)?S\b\.?", task)
    if found and _find(r"post ?script|(?:add|with|include) a P\.", task):
        yield f"include={found[0]}"
    if found := _find(r"\brepeat\b[^.\n]{0,50}\b(?:request|prompt|question|sentence|line)", task):
        above = task[: task.rfind("\n", 0, found.start()) + 1].strip()
        request = above or task[found.end() :].partition("\n\n")[2].strip()
        if request and _find(r"word (?:for|by) word|without (?:any )?change|exact|verbatim", task):
            yield f"start={request}"


def _layout(task: str) -> Iterator[str]:
    if _find(r"<<[^<>\n]+>>|double angular", task) and _find("title", task):
        yield "regex=<<[^<>\\n]+>>"
    parts = _find(rf"\b(?P<n>{_N})[- ](?:paragraph|section|part|stanza|step)", task)
    if _find(r"\*{6}|(?:six|6) asterisk", task):
        found = _find(rf"\b(?P<n>{_N}) (?:\w+ )?(?:different|responses|answers|versions)", task)
        yield f"parts={_value(found['n']) if found else 2}:******"
    elif parts and "***" in task:
        yield f"parts={_value(parts['n'])}:***"
    if parts and (label := regex.search(r"\b(\p{Lu}\p{L}+) X\b", task)):
        yield from (f"include={label[1]} {n + 1}" for n in range(min(10, _value(parts["n"]))))
    label = regex.search(r"\b(\p{Lu}\p{L}+) 1\W* (?:and )\W?\1 2", task)
    if label and _find(r"\b(?:sections|mark)\b", task):
        yield from (f"include={label[1]} {n}" for n in (1, 2))
    nth = rf"paragraph (?P<n>\d)|(?P<n>{'|'.join(_ORDINALS)}|\d(?:st|nd|rd|th)) paragraph"
    word = rf"(?:the )?(?:word )?(?:{_QUOTE}|(?<=word )(?P<q>\w+))"
    if found := _find(rf"(?:{nth})[^.\"]{{0,25}}(?:start|begin)s? with {word}", task):
        place = found["n"].lower()
        number = _ORDINALS.index(place) + 1 if place in _ORDINALS else place[0]
        yield f"paragraph-start={number}:{found['q'].strip('.,')}"


def demands(task: str) -> Iterator[str]:
    # Code and long quotations are material to work on: what they say is not asked of the answer.
    own = regex.sub(r"(?s)```.*?```", " ", task)
    own = regex.sub(r'"[^"\n]*"', lambda found: found[0] if len(found[0]) < 120 else " ", own)
    boundary = r"(?<=[.!?][\"”]?)(?<!\b(?:i\.e|e\.g|etc)\.)\s+(?=\p{Lu})|(?<!:)\n+"
    for sentence in regex.split(boundary, own):
        unquoted = regex.sub(r'"[^"\n]*"|“[^”\n]*”', '""', sentence)
        yield from _counts(unquoted, own)
        for rule in (_frequencies, _keywords, _letters):
            yield from rule(sentence)
        for rule in (_marks, _case, _wrapping):
            yield from rule(unquoted)
    yield from _edges(task)
    yield from _layout(task)
