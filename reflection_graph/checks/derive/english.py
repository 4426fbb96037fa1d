"""The English vocabulary that the rules share, and the functions that take a sentence apart.

A request is a clause that asks for work, such as "Write an email" or "Please shorten this".
"""

from typing import NamedTuple

import regex

from reflection_graph.documents.patterns import lazy_pattern


def compile_pattern(source: str) -> regex.Pattern[str]:
    """Compile a pattern that ignores case."""
    return regex.compile(source, regex.I)


def any_of(words: str) -> str:
    """Build a pattern for any one of the whitespace-separated words. `_` stands for a space."""
    alternatives = "|".join(words.split()).replace("_", " ")
    return rf"\b(?:{alternatives})\b"


_ZERO_TO_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty"""
_NUMBER_WORDS = {word: number for number, word in enumerate(_ZERO_TO_TWENTY.split())} | {
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "sixty": 60,
    "seventy": 70,
    "eighty": 80,
    "ninety": 90,
    "a hundred": 100,
    "one hundred": 100,
    "two hundred": 200,
    "single": 1,
    "a single": 1,
    "once": 1,
    "twice": 2,
}
_ORDINAL_WORDS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6}
ORDINAL = "|".join(_ORDINAL_WORDS)
# Matches "1,000", "250" and "twelve".
NUMBER = rf"(?:[0-9]{{1,3}}(?:,[0-9]{{3}}){{1,2}}|[0-9]{{1,6}}|{'|'.join(_NUMBER_WORDS)})\b"
# Matches "tea", "don't" and "42".
WORD = lazy_pattern(r"\p{L}+(?:['’]\p{L}+)?|\d+")

# Matches text in double or single quotation marks, and captures it as `phrase`.
QUOTATION = (
    r'(?:"(?P<phrase>[^"\n]{1,200})"|“(?P<phrase>[^”\n]{1,200})”'
    r"|(?<!\w)['‘](?P<phrase>(?:[^'’\n]|(?<=\w)['’](?=\w)){1,200})['’](?!\w))"
)
_QUOTATION_OR_CODE = compile_pattern(rf"{QUOTATION}|(?<!`)`[^`\n]{{1,200}}`")
MASK = "_"  # replaces each character inside a quotation

# The object of these verbs is the answer: "write an email".
CREATE_VERB = any_of("""write draft compose create generate produce prepare craft give provide
    make(?!_(?:sure|it|this)) suggest come_up_with put_together brainstorm propose list name output
    return (?:i|we)_(?:need|want)(?!_(?:it|the|this)) (?:i|we)(?:['’]d|_would)_like ^need""")
# The object of these verbs is what the answer is made from: "summarise the email".
REWORK_VERB = any_of("""summari[sz]e sum_up describe explain rewrite reword rephrase paraphrase shorten
    condense cut trim reduce tighten expand simplify edit revise polish improve fix proofread correct
    translate convert turn reply respond answer tell compare review critique extract outline define
    recap announce introduce thank invite ask remind apologi[sz]e decline pitch classify format
    tl;?dr make_this analy[sz]e boil distill? get bring email let congratulate welcome refactor implement""")
_COURTESY = any_of("""please pls kindly hi hey hello ok now also just so and but then first finally
    additionally briefly (?:can|could|would|will)_you help_me(?:_to)? i_(?:need|want)_you_to
    i(?:['’]d|_would)_like_you_to your_(?:task|job)_is_to task""")
# Matches what may stand before the verb of a request, such as "1. Could you please ".
BEFORE_THE_VERB = rf"(?:[\W\d]|{_COURTESY})*+"
# Matches a request up to its verb or question word: "Please write", "Summarise", "Why".
REQUEST_OPENING = compile_pattern(
    rf"^{BEFORE_THE_VERB}(?:(?P<create>{CREATE_VERB})|{REWORK_VERB}|{any_of('what why how who')})"
)
# Matches the punctuation or conjunction between two clauses: ",", " - ", "but".
_CLAUSE_BREAK = compile_pattern(r"[,:()]|;(?!dr)| [-–—]+ |—|\b(?:and|but|so|then)\b")

# These nouns name a whole text.
TEXT_NOUN = any_of("""response answer reply output text summary result rewrite translation version
    draft message email letter note post tweet article essay story poem description ad copy bio
    announcement report review memo notice caption blurb abstract update comment explanation
    resume song speech proposal paper""")
# These words name a part of a text, or pick out its items one by one.
PART_WORD = any_of("""each(?!_separated) every per apiece them intro introduction opening opener closing
    conclusion ending body titles? subtitles? subject headlines? headings? headers? subhead\\w*
    taglines? slogans? captions? sections? items? steps? entries entry fields? columns? cells? rows?
    keys? values? labels? tags? hashtags? greeting sign-?off signature cta call_to_action hook
    preview preheader teaser footer docstrings? comments? variables? tl;?dr bullets? paragraphs?
    sentences? lines? stanzas? slides? options? examples? questions? first last part rest words?_in""")


class RequestClause(NamedTuple):
    """A request, cut in two after its verb: "Please write" and " an email to Sam"."""

    opening: str
    rest: str  # runs to the end of the text that was searched, through any later clauses
    creates: bool  # the verb is a CREATE_VERB

    @property
    def text(self) -> str:
        return self.opening + self.rest


def find_requests(text: str) -> list[RequestClause]:
    """Return a request for each clause of the text that opens with one."""
    requests = []
    clause_starts = [0, *(match.end() for match in _CLAUSE_BREAK.finditer(text))]
    for start in clause_starts:
        remainder = text[start:]
        # The pattern skips "and" and punctuation, so it could find the verb of a later clause.
        if not REQUEST_OPENING.search(first_clause(remainder)):
            continue
        if match := REQUEST_OPENING.search(remainder):
            rest = remainder[match.end() :]
            requests.append(RequestClause(match[0], rest, creates=bool(match["create"])))
    return requests


def split_clauses(text: str) -> list[str]:
    """Split the text at punctuation and conjunctions. The list is never empty, but a clause may be."""
    return _CLAUSE_BREAK.split(text)


def first_clause(text: str) -> str:
    return _CLAUSE_BREAK.split(text, maxsplit=1)[0]


def parse_number(text: str) -> int:
    """Return the value of a text that matches NUMBER or ORDINAL."""
    for word, number in (_NUMBER_WORDS | _ORDINAL_WORDS).items():
        # Looking up `text.lower()` could fail, because patterns ignore case by different rules.
        if regex.fullmatch(word, text, regex.I):
            return number
    return int(text.replace(",", ""))


def mask_quotations(text: str) -> str:
    """Hide quotations and inline code from the rules: `say 'no'` becomes `say "__"`.

    The length does not change, so a position in the result is the same position in the text.
    """

    def mask(quotation: regex.Match[str]) -> str:
        inside = quotation[0][1:-1]
        return f'"{MASK * len(inside)}"'

    return _QUOTATION_OR_CODE.sub(mask, text)
