"""Notice a revision that says "the rest as before" in place of content."""

import regex

from reflection_graph.documents.kinds.remarks import TEXT_NOUN
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import terms

# A doubtful marker counts only if the revision has lost this many of the previous draft's terms,
# and this share of them.
MIN_LOST_TERMS = 4
MIN_LOST_SHARE = 0.3

# Each marker holds one of these. Most drafts hold none, which spares them the slow patterns.
_HINTS = ("(", "[", "...", "…", "change", "same", "omitted", "as before", "as above", "as in the")

# Matches "unchanged", "as before" and "stays the same".
_UNCHANGED = (
    r"(?:unchanged|as (?:before|above)|(?:remains?|stays?|is|are) the same|omitted|no changes?"
    r"|same as (?:before|above|the original)|as in the (?:original|previous \w+))"
)
_ELLIPSIS = r"(?:\.\.\.|…)"
_REST = r"(?:rest|remainder|remaining|previous|existing|other|everything else)"
_PART_NOUN = rf"(?:(?:{TEXT_NOUN}|section|chapter|step|part|line|verse|stanza|introduction|conclusion|body)s?)"
_REFERENCE_WORD = (
    rf"(?:the|of|all|and|to|is|are|remains?|stays?|continues?|{_REST}|{_PART_NOUN}|[\d,:–-]++)"
)
# Matches words that name a part of the text and nothing else: "the rest of the email", "steps 2-5".
_PART_OF_THE_TEXT = (
    rf"(?=(?:\w+ ){{0,2}}(?:rest|remainder|{_PART_NOUN})\b)(?:{_REFERENCE_WORD} ?){{1,12}}"
)
_COMMENT_START = r"(?:#|//|--|/\*|<!--) *+"
# Matches a marker that can only stand in for content.
_CERTAIN_MARKER = lazy_pattern(
    # "(rest of the email unchanged)"
    rf"[(\[] *+{_ELLIPSIS}? *+{_PART_OF_THE_TEXT}{_UNCHANGED}[ .…]*+[)\]]"
    # "[rest of the letter goes here]"
    rf"|[(\[] *+{_ELLIPSIS}? *+(?:the )?rest of (?:the )?{TEXT_NOUN}(?: (?:goes )?here| follows)?[ .…]*+[)\]]"
    # "2. (unchanged)"
    rf"|^(?:[-*] |\d+[.)] )?[(\[]{_UNCHANGED}\.?[)\]]$"
    # "... and so on as before"
    rf"|(?:^ *+|[(\[]){_ELLIPSIS}[^\n]{{0,60}}{_UNCHANGED}"
    # "# ... existing code"
    rf"|{_COMMENT_START}{_ELLIPSIS}[^\n]{{0,60}}(?:{_UNCHANGED}|\b{_REST} (?:of|code)\b)"
    # "// rest of the function unchanged"
    rf"|{_COMMENT_START}{_PART_OF_THE_TEXT}{_UNCHANGED}",
    regex.I | regex.M,
)
# Matches looser ways to say that something was kept: "as they are", "continues", "original".
_KEPT = rf"(?:{_UNCHANGED}|\b{_REST} of\b|\bas (?:they are|it is|is)\b|\bcontinues?\b|\boriginal\b)"
# Matches a marker that could also be real content.
_DOUBTFUL_MARKER = lazy_pattern(
    # "(The list continues)" or "..." on a line of its own. Indented dots are Python's ellipsis.
    rf"^[ *_]*+(?:[(\[](?:[^\n]{{0,80}}{_KEPT}[^\n]{{0,40}}|{_ELLIPSIS})[)\]]|{_ELLIPSIS})[ *_]*+$(?<!^ +\.\.\.)"
    # "[prices unchanged]", "(everything else is unchanged)"
    rf"|\[[^\[\]\n]{{0,80}}{_UNCHANGED}\]|\((?:everything|all) else (?:is )?{_UNCHANGED}\)"
    # "The rest is unchanged." on a line of its own
    rf"|^[*_]*+{_PART_OF_THE_TEXT}\(?{_UNCHANGED}[).*_]*+$"
    # "# other settings unchanged"
    rf"|{_COMMENT_START}(?:the )?{_REST}\b[^\n]{{0,40}}{_UNCHANGED}",
    regex.I | regex.M,
)


def find_elision(draft: str, previous_draft: str, task: str) -> str | None:
    """Return the marker that stands in for content, such as "(rest unchanged)", if there is one.

    Words that the task or the previous draft already has are content, and not a marker.
    """
    lower_case_draft = draft.lower()
    if not any(hint in lower_case_draft for hint in _HINTS):
        return None
    if marker := _find_new_marker(_CERTAIN_MARKER, draft, previous_draft, task):
        return marker
    marker = _find_new_marker(_DOUBTFUL_MARKER, draft, previous_draft, task)
    if marker and _has_lost_many_terms(draft.replace(marker, ""), previous_draft):
        return marker
    return None


def _find_new_marker(
    pattern: regex.Pattern[str], draft: str, previous_draft: str, task: str
) -> str | None:
    for match in pattern.finditer(draft):
        marker = match[0].strip()
        if marker not in previous_draft and marker not in task:
            return marker
    return None


def _has_lost_many_terms(draft: str, previous_draft: str) -> bool:
    previous_terms = set(terms(previous_draft))
    lost_terms = previous_terms - set(terms(draft))
    threshold = max(MIN_LOST_TERMS, MIN_LOST_SHARE * len(previous_terms))
    return len(lost_terms) >= threshold
