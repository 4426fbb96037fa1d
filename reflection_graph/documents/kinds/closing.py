"""Recognise a closing remark, in which a model says after a revision what it has changed."""

import regex

from reflection_graph.documents.kinds.remarks import (
    CHANGED,
    DETERMINER,
    DRAFT_NOUN,
    FEEDBACK_NOUN,
    I_EDITED,
    REWRITTEN,
    adds_no_information,
    starts_with_any,
    strip_markup,
)
from reflection_graph.documents.kinds.replies import ReplyContext
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import words

# A stated word count that is wrong by this factor or more is the count of some other text.
_WORD_COUNT_TOLERANCE = 2
# These words say what was changed without saying to what, as in "Fixed the date".
_KINDS_OF_DETAIL = "date time name price number fact"

_MENTIONS_CHANGES = lazy_pattern(
    r"\b(?:feedback|reviewers?|changes|changelog|edits|revisions)\b", regex.I
)
# Matches the start of a list item: "- ", "1. ".
_LIST_ITEM = lazy_pattern(r"\s*(?:[-*•]|\d+[.)]) ")
# Matches "Word count: 48 words."
_WORD_COUNT = lazy_pattern(r"(?i)word count\W+(?P<count>\d{1,6})(?: words)?\.?")
# Matches a heading that can only be about the revision: "Key changes made", "Edits".
_EDITS_HEADING = (
    r"(?:\w+ ){0,2}(?:(?:changes|edits|revisions) (?:I )?made|what I changed"
    rf"|{I_EDITED} the following|edits|revisions)"
)
# Matches a heading that could also be about a policy or a product: "Key changes", "What changed".
_CHANGES_HEADING = r"(?:\w+ ){0,2}changes|what changed"
_REMARK_OPENINGS = [
    # "I have shortened the text", "This revised version"
    rf"(?:note\W+)?(?:{I_EDITED} {DETERMINER}{DRAFT_NOUN}|(?:this|the) {REWRITTEN} {DRAFT_NOUN})",
    # "I hope this new version"
    rf"I hope (?:this|the) (?:{CHANGED} {DRAFT_NOUN}|revision)",
    # "This version now meets the word limit"
    rf"(?:note\W+)?(?:this|the) {DRAFT_NOUN} (?:now )?(?:meets|addresses|is)\b.*\b(?:{FEEDBACK_NOUN}|words)",
    # "Note: I removed a line to meet the word limit"
    rf"note\W+{I_EDITED}\b.*\b{FEEDBACK_NOUN}",
]


def is_closing_remark(paragraph: str, body: str, context: ReplyContext) -> bool:
    """Return whether the last paragraph of a revision only says how `body` was revised."""
    # The user may have asked for a text that reports on changes.
    if _MENTIONS_CHANGES.search(context.user_text):
        return False
    known_text = f"{body} {context.previous_draft} {_KINDS_OF_DETAIL}"
    remark = strip_markup(paragraph)

    heading, _, items = remark.partition("\n")
    if _is_list(items):
        if starts_with_any(heading, [_EDITS_HEADING]):
            return adds_no_information(items, known_text, context.user_text)
        if starts_with_any(heading, [_CHANGES_HEADING]):
            # The list may be part of the answer, so it is kept if it has any word of the topic.
            return adds_no_information(items)

    if word_count := _WORD_COUNT.fullmatch(remark):
        return _is_roughly_word_count(int(word_count["count"]), body)
    if not starts_with_any(remark, _REMARK_OPENINGS):
        return False
    return adds_no_information(paragraph, known_text, context.user_text)


def _is_list(text: str) -> bool:
    return all(_LIST_ITEM.match(line) for line in text.split("\n"))


def _is_roughly_word_count(stated_count: int, body: str) -> bool:
    actual_count = max(1, len(words(body)))
    ratio = stated_count / actual_count
    return 1 / _WORD_COUNT_TOLERANCE < ratio < _WORD_COUNT_TOLERANCE
