"""Recognise a preamble, in which a model announces its draft: "Here is the revised version:"."""

import regex

from reflection_graph.documents.kinds.remarks import (
    CHANGED,
    DETERMINER,
    DRAFT_NOUN,
    I_EDITED,
    REWRITTEN,
    TEXT_NOUN,
    adds_no_information,
    starts_with_any,
    strip_markup,
)
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import folded, sentences

MAX_PREAMBLE_CHARS = 300

_HERE_IS = r"(?:here(?:['’]s| is)|below is)"
# Matches the courtesies that open a reply: "Sure! ", "You're right. Sorry for the mistake. ".
_COURTESIES = lazy_pattern(
    r"(?:(?:sure|certainly|of course|okay|ok|absolutely|understood|got it|no problem"
    r"|you(?:['’]re| are) right|(?:thanks|thank you) for (?:the|your) feedback"
    r"|(?:I apologi[sz]e|sorry|(?:my )?apologies)(?: for (?:the|my) (?:mistake|error|oversight|confusion))?"
    r")[,.!] *)+",
    regex.I,
)
# Matches "revised draft" and "updated sales report".
_CHANGED_TEXT = rf"{CHANGED} (?:\w+ )?{TEXT_NOUN}\b"
# Matches a phrase of up to 60 characters in quotation marks.
_GIVEN_LEAD_IN = lazy_pattern(
    r"""(?i)[:：]\s*+\Z|\w[:：]["'”“’»](?![^\s.?])|\A\W*+translate\b.*+\n\s*+.*[:：]\n"""
)
_SHORT_QUOTATION = lazy_pattern(r"""(?<!\w)["“'‘][^\n"”’]{1,60}["”'’](?!\w)""")
_ELLIPSIS = lazy_pattern(r"(?:\. ?){3,}|…+")

# A reply that opens in one of these ways may be a remark with no answer after it.
_NO_ANSWER_OPENINGS = [
    # "Here is the new version"
    rf"{_HERE_IS} {DETERMINER}(?:version|draft)",
    # "I have revised the text"
    rf"{I_EDITED} {DETERMINER}{DRAFT_NOUN}",
    # "No changes are needed to the draft"
    rf"no (?:\w+ )?(?:changes|edits)\b.*\b{DRAFT_NOUN}",
    # "The draft already meets"
    rf"(?:the|this) (?:\w+ )?{DRAFT_NOUN} (?:already )?(?:meets|satisfies)",
]
# Matches "I'll rewrite the email".
_PROMISE = rf"(?:I will|I['’]ll|let me) (?:re)?(?:write|vise|draft) {DETERMINER}{TEXT_NOUN}"
_WORDS_OF_A_PROMISE = "I'll write rewrite revise"


def is_preamble(
    line: str, body: str, user_text: str, *, revising: bool, any_announcement: bool = False
) -> bool:
    """Return whether a line only announces `body`, so that removing it loses nothing.

    `revising` says that the reply revises an earlier draft. With `any_announcement`, the line need not
    speak of a draft or a revision, so "Here is the JSON:" is enough.
    """
    bare_line = strip_markup(line)
    announcement = _strip_courtesies(bare_line)
    has_courtesy = announcement != bare_line
    ends_in_colon = line.rstrip("*").endswith(":")
    if not (revising or has_courtesy or ends_in_colon):
        return False  # A plain sentence may be the start of a letter, or of a translation.

    line_sentences = sentences(announcement)
    if not line_sentences:
        return False
    openings = _build_revision_openings(revising=revising)
    if has_courtesy or any_announcement or len(line_sentences) > 1:
        openings.append(rf"{_HERE_IS} {DETERMINER}{TEXT_NOUN}")  # "Here is your email"
    if any_announcement:
        openings.append(rf"{_HERE_IS}|{TEXT_NOUN}(?=\W*:)")  # "Here is", "JSON:"
    if not all(starts_with_any(sentence, openings) for sentence in line_sentences):
        return False

    if _names_a_text_of_the_user(line, user_text):
        return False
    remark = _remove_quotations_of(user_text, " ".join(line_sentences))
    return adds_no_information(remark, body, user_text)


def _build_revision_openings(*, revising: bool) -> list[str]:
    """Return patterns for the start of a sentence that announces a draft or a revision."""
    # In a first draft, "Here is the updated report:" may be what the user has to tell somebody.
    adjective = CHANGED if revising else REWRITTEN
    # Matches "Here is a shorter version" and "Below is the revised email".
    here_is_a_revision = rf"{_HERE_IS} {DETERMINER}(?:version|draft|revision|rewrite|attempt|{adjective} (?:\w+ )?{TEXT_NOUN})"
    # Matches "Revised version:".
    label = rf"(?:{adjective} {DRAFT_NOUN}|{REWRITTEN} {TEXT_NOUN})(?=\W*$)"
    # Matches "Based on your feedback, I have shortened the email".
    response_to_feedback = (
        rf"(?:based on \w+ feedback, )?(?:{I_EDITED} {DETERMINER}{TEXT_NOUN}|{here_is_a_revision})"
    )
    if revising:
        return [here_is_a_revision, label, response_to_feedback]
    return [here_is_a_revision, label]


def _names_a_text_of_the_user(line: str, user_text: str) -> bool:
    """Return True if the line says "the revised draft" and the task is to send somebody just that."""
    changed_text = regex.search(_CHANGED_TEXT, line, regex.I)
    if not changed_text:
        return False
    return bool(regex.search(rf"\b(?:the|our|my) {folded(changed_text[0])}", folded(user_text)))


def _remove_quotations_of(user_text: str, remark: str) -> str:
    """Remove from the remark each quotation of the user's own words, since it is no news."""

    def replace(quotation: regex.Match[str]) -> str:
        inside = quotation[0][1:-1]
        return "" if inside in user_text else quotation[0]

    return _SHORT_QUOTATION.sub(replace, remark)


def has_a_lead_in(user_text: str) -> bool:
    """Whether the user's text ends in a colon, or gives one that does to be translated."""
    return bool(_GIVEN_LEAD_IN.search(user_text))


def is_no_answer(reply: str) -> bool:
    """Return whether a reply is an ellipsis, or only says that there is or will be an answer."""
    bare_reply = strip_markup(reply)
    remark = _strip_courtesies(bare_reply)
    if "\n" in remark or len(remark) > MAX_PREAMBLE_CHARS:
        return False
    if _ELLIPSIS.fullmatch(bare_reply):
        return True
    if starts_with_any(remark, [_HERE_IS]) and remark.endswith(":"):
        return True

    openings = list(_NO_ANSWER_OPENINGS)
    has_courtesy = remark != bare_reply
    if has_courtesy:
        openings.append(_PROMISE)
    return starts_with_any(remark, openings) and adds_no_information(remark, _WORDS_OF_A_PROMISE)


def _strip_courtesies(text: str) -> str:
    courtesies = _COURTESIES.match(text)
    return text[courtesies.end() :] if courtesies else text
