"""The vocabulary of a model's remarks about its own draft, which `preamble` and `closing` share.

A pattern only proposes that a passage is such a remark. The passage is removed only if it also
tells a reader nothing, by `adds_no_information`. So a wrong guess costs little.
"""

from collections.abc import Sequence

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import STOP_WORDS, folded, words

# These nouns name the model's own output, whatever kind of text it is.
DRAFT_NOUN = r"(?:version|draft|revision|rewrite|attempt|text|answer|response)"
# These nouns name any text.
TEXT_NOUN = (
    rf"(?:{DRAFT_NOUN}|reply|note|e-?mail|message|letter|summary|description|paragraph|sentence|essay"
    r"|story|poem|post|article|translation|notice|announcement|copy|tweet|caption|abstract|bio"
    r"|memo|guide|report|document|content|code|function|query|json)"
)
# These adjectives say that a text was rewritten.
REWRITTEN = r"(?:revised|rewritten|improved|corrected|edited|shortened|shorter|reworked|polished)"
# These adjectives add those that also describe other things, such as a price or a plan.
CHANGED = rf"(?:{REWRITTEN}|updated|fixed|new|final|expanded|longer|concise|modified|adjusted)"
_EDITED = (
    rf"(?:{CHANGED}|rewrote|added|removed|changed|replaced|made|kept|cut|trimmed|condensed|included"
    r"|reduced|addressed|incorporated|rephrased|reworded|simplified|tightened|used|avoided)"
)
# Matches "I shortened" and "I've also removed".
I_EDITED = rf"I(?:['’]ve| have)?(?: also| now)? {_EDITED}"
# Matches a determiner with up to three words after it: "the ", "a shorter, clearer ".
DETERMINER = r"(?:the|an?|my|your|this) (?:[\w-]+,? ){0,3}"
# These nouns name what a revision responds to.
FEEDBACK_NOUN = (
    r"(?:feedback|reviewer|critic|critique|word (?:count|limit)|requirements?|constraints?)"
)

_EDITING_WORDS = """above according add adjust address again all also any appropriate ask avoid base
    been below better both brief bullet but capital change character clarity clear closing comma comment
    concise concision condense consistency constraint correct count criteria criterion cut detail direct
    edit ensure error essential even exact exactly exclamation expand extract feedback fewer filler fit fix
    flow follow formal format friendlier friendly further given grammar heading help here hope improve
    include incorporate information instead instruction intact issue just keep kept key know length less
    let like limit line list long made main maintain make mark meaning meet mention minor missing more
    necessary need no note now object only opening original other overall per phrase phrasing point polite
    preserve previous problem professional provide punctuation read readability readable reduce redundancy
    redundant remove repetition rephrase replace request require requirement retain reword same satisfy second already short
    simplified simple simplify slightly some specified spelling stay still structure style suggest
    suggestion tighten tone trim typo under unnecessary use valid want warm while within without word
    wording would i've i'd it's here's you'd"""
_ANY_LISTED_WORD = "|".join([*_EDITING_WORDS.split(), *STOP_WORDS])
# Matches a stop word or a word for discussing texts, with any common ending: "typos", "clearer".
_REMARK_WORD = lazy_pattern(
    rf"(?:{_ANY_LISTED_WORD}|{TEXT_NOUN}|{_EDITED}|{FEEDBACK_NOUN})(?:e?[sdr]|ing)?"
)
# Matches the size of a text: "50 words", "three-sentence".
_SIZE = lazy_pattern(r"[\w,]+[- ](?:word|character|sentence|paragraph|bullet|line)s?\b")
# Matches the number of a list item: "1. ", "2) ".
_LIST_NUMBER = lazy_pattern(r"(?m)^\s*\d+[.)] ")


def adds_no_information(remark: str, known_text: str = "", user_text: str = "") -> bool:
    """Return whether a reader loses nothing if the remark is removed.

    That is so if each word is one for discussing texts, stands in `known_text`, or is a lower-case
    word of `user_text`. A name or a number that only the user gave does count as information.
    """
    known_words = {word for word in words(user_text) if word.isalpha() and word.islower()}
    for word in words(folded(known_text)):
        known_words.add(word)
        known_words.update(word.split("-"))

    remark = _LIST_NUMBER.sub("", remark)
    remark = _SIZE.sub("", remark)
    for word in words(folded(remark)):
        if word in known_words:
            continue
        parts = word.removesuffix("'s").split("-")
        if not all(part in known_words or _is_remark_word(part) for part in parts):
            return False
    return True


def _is_remark_word(word: str) -> bool:
    if _REMARK_WORD.fullmatch(word):
        return True
    # A verb such as "remove" loses its last letter in "removing".
    return word.endswith("ing") and bool(_REMARK_WORD.fullmatch(word.removesuffix("ing") + "e"))


def starts_with_any(text: str, patterns: Sequence[str]) -> bool:
    """Return whether one of the patterns matches whole words at the start of the text, in any case."""
    alternatives = "|".join(patterns)
    return bool(regex.match(rf"(?:{alternatives})\b", text, regex.I))


def strip_markup(text: str) -> str:
    """Remove Markdown's emphasis and heading marks, brackets and spaces from both ends."""
    return text.strip(" \n*_#()[]")
