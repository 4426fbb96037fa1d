"""Find the demands in a sentence: the wordings that could be checks, such as "under 50 words".

Whether a demand applies to the answer is decided in `scope`.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

import regex

from reflection_graph.checks.derive.amounts import (
    AMOUNT,
    LIMIT_NOUN,
    NEGATION,
    TRAILING_QUALIFIER,
    Bound,
    CountLimit,
    parse_limits,
)
from reflection_graph.checks.derive.english import (
    MASK,
    QUOTATION,
    TEXT_NOUN,
    any_of,
    compile_pattern,
    mask_quotations,
    parse_number,
)

Category = Literal[
    "size",  # how many words, characters, sentences, paragraphs, lines or bullets there are
    "vocabulary",  # which phrases, letters or punctuation marks are used
    "form",  # the case, the first or last words, or JSON
    "layout",  # a title, sections, highlights, placeholders or words in capitals
]


class Demand(NamedTuple):
    """A check that some words could ask for, and the span of those words in their sentence."""

    spec: str
    category: Category
    start: int
    end: int
    limit: CountLimit | None = None  # the parts of the spec, if it was read from an amount

    @classmethod
    def from_spec(cls, spec: str, category: Category, match: regex.Match[str]) -> Self:
        return cls(spec, category, match.start(), match.end())

    @classmethod
    def from_limit(cls, limit: CountLimit, category: Category, match: regex.Match[str]) -> Self:
        return cls(limit.spec, category, match.start(), match.end(), limit)

    @property
    def is_json(self) -> bool:
        return self.spec == "json"

    @property
    def is_maximum(self) -> bool:
        return self.limit is not None and self.limit.bound == "max"

    @property
    def is_minimum(self) -> bool:
        return self.limit is not None and self.limit.bound == "min"

    @property
    def is_length(self) -> bool:
        """Whether this is a size that any other text in the answer would count towards.

        That is every size but a number of bullets.
        """
        return self.category == "size" and not self.counts("bullets")

    def counts(self, unit: str) -> bool:
        return self.limit is not None and self.limit.unit == unit

    def overlaps(self, other: "Demand") -> bool:
        return self.start < other.end and other.start < self.end


def find_demands(sentence: str) -> list[Demand]:
    """Return the demands of one sentence, apart from those that stand inside a quotation."""
    masked_sentence = mask_quotations(sentence)
    # Where two rules read the same words, the first wins, so the fuller readings come first.
    candidates = [
        *_find_frequencies(sentence),
        *_find_starts_and_ends(sentence),
        *_find_banned_letters(sentence),
        *_find_banned_phrases(sentence),
        *_find_required_phrases(sentence),
        *_find_named_limits(masked_sentence),
        *_find_counts(masked_sentence),
    ]
    demands: list[Demand] = []
    for candidate in candidates:
        is_quoted = masked_sentence[candidate.start] == MASK
        is_already_read = any(_compete_for_words(demand, candidate) for demand in demands)
        if not is_quoted and not is_already_read:
            demands.append(candidate)

    # These may overlap, as two do in "no commas or semicolons".
    for candidate in _find_fixed_demands(masked_sentence):
        if not any(_lies_inside(candidate, demand) for demand in demands):
            demands.append(candidate)
    return demands


def _compete_for_words(first: Demand, second: Demand) -> bool:
    """Return whether two demands overlap without coming from one match, as a range's two do."""
    have_same_span = first.start == second.start and first.end == second.end
    return first.overlaps(second) and not have_same_span


def _lies_inside(inner: Demand, outer: Demand) -> bool:
    return outer.start < inner.start and inner.end <= outer.end


# Sizes


class _Unit(NamedTuple):
    """Something that a counting check counts."""

    name: str  # as it is written in a spec
    noun: str  # a pattern for what a task calls it
    default_bound: Bound  # what a number with no qualifier means
    category: Category = "size"


# Matches "capital letters", "all caps" and "uppercase".
_CAPITALS = r"(?:all[- ])?(?:capital letters|capitals|upper[- ]?case(?: letters)?|caps)\b"
# Matches "words in all caps" and "capitalized words".
_CAPITAL_WORDS = rf"(?:words? (?:\w+ ){{1,3}}?{_CAPITALS}|(?:all[- ]caps|capitalized) words)"
_UNITS = [
    _Unit("capital-words", _CAPITAL_WORDS, "min", category="layout"),
    _Unit("words", rf"(?!{_CAPITAL_WORDS})words?", "loose"),
    _Unit("chars", r"(?:characters?|chars?)", "loose"),
    _Unit("sentences", r"sentences?", "exact"),
    _Unit("paragraphs", r"paragraphs?", "exact"),
    _Unit("bullets", r"(?:markdown )?bullet(?:s|[- ]points?)?", "exact"),
    _Unit("lines", r"lines?(?! (?:items?|breaks?|charts?|managers?))", "exact"),
    _Unit("placeholders", r"placeholders?", "min", category="layout"),
]
_ADJECTIVE = any_of("short brief concise clear plain simple full complete crisp punchy tight key")
# Each matches an amount of its unit: "under 50 words", "3 short sentences", "280 characters max".
_COUNT_PATTERNS = {
    unit: compile_pattern(
        rf"{AMOUNT}(?:,? {_ADJECTIVE}){{0,2}}[- ]{unit.noun}\b{TRAILING_QUALIFIER}"
    )
    for unit in _UNITS
}
# Matches a unit before its amount: "Word limit: 300", "max characters: 160", "word count under 90".
_NAMED_LIMIT = compile_pattern(
    rf"\b(?:(?P<maximum>max(?:imum)?)\.? )?(?P<unit>word|char(?:acter)?)"
    rf"(?: (?P<maximum>{LIMIT_NOUN})| count|s(?=:))(?: ?[:=]| of| is| (?:should|must) be)? "
    rf"{AMOUNT}(?: words| characters)?{TRAILING_QUALIFIER}"
)
# Matches words that make the next number a maximum: "shorten the email to ", "fits in ".
_INTRODUCES_A_MAXIMUM = compile_pattern(
    r"\b(?:keep|limit|restrict|cap|hold|cut|trim|shorten|reduce|condense)\b[^,;]{0,60} (?:to|at) $|\bfits? in(?:to)? $"
)
# A lower number of "characters" is taken to count the people in a story.
MIN_CHARS_LIMIT = 20


def _find_named_limits(sentence: str) -> Iterator[Demand]:
    for match in _NAMED_LIMIT.finditer(sentence):
        unit = "words" if match["unit"].lower() == "word" else "chars"
        default_bound: Bound = "max" if match["maximum"] else "loose"
        for limit in parse_limits(match, unit, default_bound=default_bound):
            yield Demand.from_limit(limit, "size", match)


def _find_counts(sentence: str) -> Iterator[Demand]:
    for unit, pattern in _COUNT_PATTERNS.items():
        for match in pattern.finditer(sentence):
            if unit.name == "chars" and parse_number(match["number"]) < MIN_CHARS_LIMIT:
                continue
            default_bound = unit.default_bound
            if _INTRODUCES_A_MAXIMUM.search(sentence[: match.start()]):
                default_bound = "max"
            for limit in parse_limits(match, unit.name, default_bound=default_bound):
                yield Demand.from_limit(limit, unit.category, match)


# How often something is used

# Matches "at least 3 times" and "twice".
_TIMES = rf"{AMOUNT}(?: times?|(?<=once|twice)){TRAILING_QUALIFIER}"
# Matches the words between a phrase and its frequency, such as " should appear".
_SHOULD_APPEAR = (
    r"(?: (?:should|must|to|needs|has|can|appears?|occurs?|shows? up|be|is|used|included|for))*"
)
# Matches "use the word 'tea' at least twice" and "the letter q should appear 3 times".
_FREQUENCY = compile_pattern(
    rf"(?:(?P<negation>{NEGATION}|avoid) )?(?:\b(?:use|using|include|mention|repeat|say) )?"
    rf"(?:\b(?:the )?(?:(?P<letter>letter)|(?:key)?word|phrase|term) (?:{QUOTATION}|(?P<phrase>\w+))"
    rf"|{QUOTATION}|\b{_CAPITAL_WORDS})"
    rf"{_SHOULD_APPEAR}(?: in (?:your|the) (?:entire )?\w+)?{_SHOULD_APPEAR} {_TIMES}"
)


def _find_frequencies(sentence: str) -> Iterator[Demand]:
    """Yield the demands on how often a letter, a phrase or a word in capitals is used."""
    for match in _FREQUENCY.finditer(sentence):
        target = (match["phrase"] or "").strip(",.")
        if match["letter"] and len(target) != 1:
            continue
        category: Category = "vocabulary" if target else "layout"
        for limit in _parse_frequency(match, target):
            yield Demand.from_limit(limit, category, match)


def _parse_frequency(match: regex.Match[str], target: str) -> list[CountLimit]:
    if match["letter"]:
        unit = "letter"
    elif target:
        unit = "count"
    else:
        unit = "capital-words"

    if not match["negation"]:
        return parse_limits(match, unit, default_bound="min", target=target or None)
    # The only negated frequency with a clear meaning is like "never use it more than twice".
    qualifier = match["qualifier"] or ""
    if qualifier.lower() == "more than":
        return [CountLimit("max", unit, parse_number(match["number"]), target)]
    return []


# Phrases to use and to avoid

_USE_VERB = any_of("""us(?:e|es|ing) includ(?:e|es|ing) contain(?:s|ing)? mention(?:s|ing)? work_in
    incorporate""")
_AVOID_WORD = any_of("without avoid(?:s|ing)? exclude omit skip refrain_from leave_out zero")
_AFTER_AVOID_WORD = any_of("to ever any say saying write have add put the_use_of use_of of")
# Matches the words before something that is banned: "do not use ", "avoid any ", "no emojis or ".
_BAN = (
    rf"(?:(?:{NEGATION}|{_AVOID_WORD})(?: (?:{_USE_VERB}|{_AFTER_AVOID_WORD}))*"
    r" (?:(?!and\b)[\w-]+(?: [\w-]+)?(?:,? (?:or|nor|and)|,) ){0,3}?(?:any )?)"
)
# Matches the words before a list of phrases: "the following keywords: ", "words like ".
_LIST_LABEL = (
    r"(?:(?:the|these|this|both) )?(?:(?:exact|following|seo|target|key) ){0,2}"
    r"(?:key ?words?|words?|phrases?|terms?)(?: like| such as)?(?: in (?:your|the) response)?[:,]? "
)
# Matches "'red', 'green' and 'blue'".
_QUOTED_LIST = (
    rf"\[?{QUOTATION}(?:,? (?:(?:and|or|nor) )?(?:the (?:word|phrase) )?{QUOTATION}){{0,30}}\]?"
)
# Without quotation marks, these words belong to the sentence and not to its list.
_NOT_A_KEYWORD = any_of("""the a an that which from in of to and or i you we it is are below above
    count limit no with without use keep avoid do don make include under max end""")
# Matches the list in "the words red, green and blue".
_UNQUOTED_LIST = (
    r"(?<=(?:the|these|following) (?:key ?)?words?:? |keywords?:? |: )"
    rf"(?!{_NOT_A_KEYWORD})(?P<phrase>[\w-]+)"
    rf"(?:(?:,? (?:and|or) |, )(?!{_NOT_A_KEYWORD})(?P<phrase>[\w-]+)){{0,30}}"
    r"(?= (?:in|anywhere|somewhere|throughout|and|should|must)\b|[.!;,)]|$)"
)
# Matches either kind of list with its label, and captures each item as `phrase`.
_PHRASE_LIST = (
    rf"(?:{_LIST_LABEL}(?:{_QUOTED_LIST}|{_UNQUOTED_LIST})"
    rf"|(?:the (?:hashtag|name|(?:\w+ )?code) )?{_QUOTED_LIST})"
)
# Matches "the hashtag #MugLife" and "promo code SAVE20".
_HASHTAG_OR_CODE = (
    r"(?:the )?(?:(?:hashtag )?(?P<phrase>#\w+)|(?:\w+ )?code (?P<phrase>(?-i:[A-Z][A-Z\d]{3,}))\b)"
)
_APPEAR = r"(?:appear|be (?:used|included|mentioned))\b"
# Matches "never use the word 'cheap'" and "'cheap' must not appear".
_BANNED_PHRASES = compile_pattern(
    rf"{_BAN}(?:\w+ (?=words (?:like|such as)))?{_PHRASE_LIST}"
    rf"|{_PHRASE_LIST} (?:should|must|can) ?(?:not|never|n['’]t) {_APPEAR}"
)
# Matches "mention 'tea'", "'tea' must appear" and the end of "make sure 'tea' appears".
_REQUIRED_PHRASES = compile_pattern(
    rf"(?:{_USE_VERB}:? |\b(?:has|have|with|add|say|and) (?={_LIST_LABEL}))(?:{_PHRASE_LIST}|{_HASHTAG_OR_CODE})"
    rf"|{_PHRASE_LIST} (?:should|must|has to|needs to) {_APPEAR}"
    rf"|(?<=sure (?:that )?){_PHRASE_LIST} (?:appears?|(?:is|are) (?:included|mentioned|used))\b"
)
_OFFERS_A_CHOICE = compile_pattern(r"\bor\b|\blike\b|such as")
# Matches "without the letter e".
_BANNED_LETTER = compile_pattern(rf"{_BAN}the letter ['\"“]?(?P<letter>\p{{L}})\b['\"”]?")
# Matches "begin with 'Hi'" and "end your reply with the exact phrase: Any questions?".
_START_OR_END = compile_pattern(
    r"(?<!ing and )\b(?:(?P<start>start|begin|open)|end|finish|close|conclude|sign off)(?:s|ing|ning)?"
    rf"(?: it| (?:your|the) (?:entire |whole )?{TEXT_NOUN})?"
    r"(?: (?:exactly )?with|(?<=response) should read)(?: exactly)?"
    r"(?: (?:the|this)(?: exact| following){0,2} (?:words?|phrase|sentence|question|line|text)(?: of)?)?"
    rf"(?::? {QUOTATION}(?!,? or\b)|(?<=exact \w+): (?P<phrase>[^\n\"]{{3,100}}?[.!?])(?=\s|$))"
)


def _find_starts_and_ends(sentence: str) -> Iterator[Demand]:
    for match in _START_OR_END.finditer(sentence):
        check_name = "start" if match["start"] else "end"
        yield Demand.from_spec(f"{check_name}={match['phrase']}", "form", match)


def _find_banned_letters(sentence: str) -> Iterator[Demand]:
    for match in _BANNED_LETTER.finditer(sentence):
        limit = CountLimit("max", "letter", 0, target=match["letter"])
        yield Demand.from_limit(limit, "vocabulary", match)


def _find_banned_phrases(sentence: str) -> Iterator[Demand]:
    for match in _BANNED_PHRASES.finditer(sentence):
        for phrase in _extract_phrases(match):
            yield Demand.from_spec(f"exclude={phrase}", "vocabulary", match)


def _find_required_phrases(sentence: str) -> Iterator[Demand]:
    for match in _REQUIRED_PHRASES.finditer(sentence):
        # "Mention 'tea' or 'coffee'" requires neither of the two.
        if _OFFERS_A_CHOICE.search(mask_quotations(match[0])):
            continue
        for phrase in _extract_phrases(match):
            yield Demand.from_spec(f"include={phrase}", "vocabulary", match)


def _extract_phrases(match: regex.Match[str]) -> list[str]:
    """Return the listed phrases without their outer punctuation, unless that is all they are."""
    return [phrase.strip(" ,.") or phrase for phrase in match.captures("phrase")]


# Demands whose spec is always the same

# These are the marks that a task can ban, each with a pattern for its name.
_PUNCTUATION_NAMES = {
    ",": "commas?",
    "!": "exclamation(?: marks?| points?|s)",
    "?": "question marks?",
    ";": "semi-?colons?",
    "—": "em[- ]?dash(?:es)?",
}
# Each matches a ban on its mark: "no commas", "semicolons are not allowed".
_PUNCTUATION_BANS = {
    mark: compile_pattern(rf"{_BAN}{name}\b|\b{name} (?:are|is) not allowed")
    for mark, name in _PUNCTUATION_NAMES.items()
}
_LOWER_CASE = r"lower[- ]?cased?(?: letters)?"
_FORM_PATTERNS = {
    # Matches "in all lowercase" and "no capital letters".
    "case=lower": compile_pattern(
        rf"\b(?:all|only|entirely|in|use|be)(?: in| all| only| letters)*[- ]{_LOWER_CASE}(?: only)?"
        rf"|\b{_LOWER_CASE} only|{_BAN}(?:capital letters|capitals|upper[- ]?case letters)\b"
    ),
    # Matches "in all caps" and "no lowercase letters".
    "case=upper": compile_pattern(
        rf"\b(?:(?:(?:in|use) )?(?:all|only)(?: in)?[- ]|in )(?<!{_BAN}all.){_CAPITALS}(?: only)?"
        rf"|{_BAN}lower[- ]?case letters"
    ),
    # Matches "as a valid JSON object" and "JSON only".
    "json": compile_pattern(
        r"(?:\b(?:in|as|into|to|use|using|with|only|return|output|be)\b|\bformat:)"
        r"(?: (?:an?|one|only|valid|single|strict|raw|plain|pure))* JSON\b"
        r"(?: (?:format|object|array|list|block|only))*|\b(?:valid )?JSON only"
    ),
}


def _find_fixed_demands(sentence: str) -> Iterator[Demand]:
    """Yield the bans on punctuation marks, and the demands for a case or for JSON."""
    for mark, pattern in _PUNCTUATION_BANS.items():
        for match in pattern.finditer(sentence):
            yield Demand.from_spec(f"exclude={mark}", "vocabulary", match)
    for spec, pattern in _FORM_PATTERNS.items():
        for match in pattern.finditer(sentence):
            yield Demand.from_spec(spec, "form", match)
