"""The words and shapes that the rules share."""

from collections.abc import Iterator

import regex


def pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.I)


def any_of(words: str) -> str:
    """A pattern for one of the words, in which `_` stands for a space."""
    return rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b"


_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty"""
_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_VALUES |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80}
_VALUES |= {"ninety": 90, "a hundred": 100, "one hundred": 100, "two hundred": 200, "single": 1}
_VALUES |= {"a single": 1, "once": 1, "twice": 2}
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6}
ORDINAL = "|".join(_ORDINALS)
NUMBER = rf"(?:[0-9]{{1,3}}(?:,[0-9]{{3}}){{1,2}}|[0-9]{{1,6}}|{'|'.join(_VALUES)})\b"
QUOTE = (
    r'(?:"(?P<q>[^"\n]{1,200})"|“(?P<q>[^”\n]{1,200})”'
    r"|(?<!\w)['‘](?P<q>(?:[^'’\n]|(?<=\w)['’](?=\w)){1,200})['’](?!\w))"
)
_QUOTED = pattern(rf"{QUOTE}|(?<!`)`[^`\n]{{1,200}}`")

# Verbs whose object is the answer, and verbs whose object is what the answer is made from.
MAKE = any_of("""write draft compose create generate produce prepare craft give provide make(?!_(?:sure|it|this)) suggest
    come_up_with put_together brainstorm propose list name output return (?:i|we)_(?:need|want)(?!_(?:it|the|this))
    (?:i|we)(?:['’]d|_would)_like ^need""")
REWORK = any_of("""summari[sz]e sum_up describe explain rewrite reword rephrase paraphrase shorten
    condense cut trim reduce tighten expand simplify edit revise polish improve fix proofread correct
    translate convert turn reply respond answer tell compare review critique extract outline define
    recap announce introduce thank invite ask remind apologi[sz]e decline pitch classify format
    tl;?dr make_this analy[sz]e boil distill? get bring email let congratulate welcome refactor implement""")
_COURTESY = any_of("""please pls kindly hi hey hello ok now also just so and but then first finally
    additionally briefly (?:can|could|would|will)_you help_me(?:_to)? i_(?:need|want)_you_to
    i(?:['’]d|_would)_like_you_to your_(?:task|job)_is_to task""")
POLITE = rf"(?:[\W\d]|{_COURTESY})*+"
REQUEST = pattern(rf"^{POLITE}(?:(?P<make>{MAKE})|{REWORK}|{any_of('what why how who')})")
JOINT = pattern(r"[,:()]|;(?!dr)| [-–—]+ |—|\b(?:and|but|so|then)\b")
WORD = regex.compile(r"\p{L}+(?:['’]\p{L}+)?|\d+")
TEXT_NOUN = any_of("""response answer reply output text summary result rewrite translation version
    draft message email letter note post tweet article essay story poem description ad copy bio
    announcement report review memo notice caption blurb abstract update comment explanation
    resume song speech proposal paper""")
PART = any_of("""each(?!_separated) every per apiece them intro introduction opening opener closing
    conclusion ending body titles? subtitles? subject headlines? headings? headers? subhead\\w*
    taglines? slogans? captions? sections? items? steps? entries entry fields? columns? cells? rows?
    keys? values? labels? tags? hashtags? greeting sign-?off signature cta call_to_action hook
    preview preheader teaser footer docstrings? comments? variables? tl;?dr bullets? paragraphs?
    sentences? lines? stanzas? slides? options? examples? questions? first last part rest words?_in""")


def value(number: str) -> int:
    """Of a NUMBER or an ORDINAL. Patterns fold case otherwise than `lower` does, so they compare."""
    for word, meant in (*_VALUES.items(), *_ORDINALS.items()):
        if regex.fullmatch(word, number, regex.I):
            return meant
    return int(number.replace(",", ""))


def requests(sentence: str) -> Iterator[regex.Match[str]]:
    """Each clause that opens with a request. A match's `string` runs to the sentence's end."""
    for start in (0, *(joint.end() for joint in JOINT.finditer(sentence))):
        opening = JOINT.split(sentence[start:], maxsplit=1)[0]
        if REQUEST.search(opening) and (found := REQUEST.search(sentence[start:])):
            yield found


def masked(text: str) -> str:
    """The text, as long as before, with what stands in quotation marks blotted out."""
    return _QUOTED.sub(lambda found: f'"{"_" * (len(found[0]) - 2)}"', text)
