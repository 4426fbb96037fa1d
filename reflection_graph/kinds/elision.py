"""Notice a revision that says "the rest as before" in place of content, or just drops it."""

import regex

from reflection_graph.kinds.code import DEFINITION
from reflection_graph.kinds.preamble import TEXT
from reflection_graph.text import terms, words

# A doubtful remark is an elision if so much of the earlier draft is gone.
LOST_TERMS, LOST_SHARE = 4, 0.3
LOST_WORDS = 20  # fewer may go from a short file by an honest correction
_SAME = (
    r"(?:unchanged|as (?:before|above)|(?:remains?|stays?|is|are) the same|omitted|no changes?"
    r"|same as (?:before|above|the original)|as in the (?:original|previous \w+))"
)
# Each remark holds one of these. Most drafts hold none, which spares them the slow patterns.
_HINTS = ("(", "[", "...", "…", "change", "same", "omitted", "as before", "as above", "as in the")
_DOTS = r"(?:\.\.\.|…)"
_REST = r"(?:rest|remainder|remaining|previous|existing|other|everything else)"
_PART = (
    rf"(?:(?:{TEXT}|section|chapter|step|part|line|verse|stanza|introduction|conclusion|body)s?)"
)
_FILLER = rf"(?:the|of|all|and|to|is|are|remains?|stays?|continues?|{_REST}|{_PART}|[\d,:–-]++)"
# Words that name a part of the text, and nothing in the world.
_OF_THE_TEXT = rf"(?=(?:\w+ ){{0,2}}(?:rest|remainder|{_PART})\b)(?:{_FILLER} ?){{1,12}}"
_COMMENT = r"(?:#|//|--|/\*|<!--) *+"
_CERTAIN = regex.compile(
    rf"[(\[] *+{_DOTS}? *+{_OF_THE_TEXT}{_SAME}[ .…]*+[)\]]"
    rf"|[(\[] *+{_DOTS}? *+(?:the )?rest of (?:the )?{TEXT}(?: (?:goes )?here| follows)?[ .…]*+[)\]]"
    rf"|^(?:[-*] |\d+[.)] )?[(\[]{_SAME}\.?[)\]]$"
    rf"|(?:^ *+|[(\[]){_DOTS}[^\n]{{0,60}}{_SAME}"
    rf"|{_COMMENT}{_DOTS}[^\n]{{0,60}}(?:{_SAME}|\b{_REST} (?:of|code)\b)"
    rf"|{_COMMENT}{_OF_THE_TEXT}{_SAME}",
    regex.I | regex.M,
)
_KEPT = rf"(?:{_SAME}|\b{_REST} of\b|\bas (?:they are|it is|is)\b|\bcontinues?\b|\boriginal\b)"
_DOUBTFUL = regex.compile(
    rf"^[ *_]*+(?:[(\[](?:[^\n]{{0,80}}{_KEPT}[^\n]{{0,40}}|{_DOTS})[)\]]|{_DOTS})[ *_]*+$(?<!^ +\.\.\.)"
    rf"|\[[^\[\]\n]{{0,80}}{_SAME}\]|\((?:everything|all) else (?:is )?{_SAME}\)"
    rf"|^[*_]*+{_OF_THE_TEXT}\(?{_SAME}[).*_]*+$"
    rf"|{_COMMENT}(?:the )?{_REST}\b[^\n]{{0,40}}{_SAME}",
    regex.I | regex.M,
)


def elision(draft: str, earlier: str, task: str) -> str | None:
    """The words that stand in for content, unless the task or the earlier draft has them."""
    lower = draft.lower()
    if not any(hint in lower for hint in _HINTS):
        return None
    for pattern in (_CERTAIN, _DOUBTFUL):
        remarks = (found[0].strip() for found in pattern.finditer(draft))
        remark = next((x for x in remarks if x not in earlier and x not in task), None)
        if remark and (pattern is _CERTAIN or _shrank(earlier, draft.replace(remark, ""))):
            return remark
    return None


def _shrank(earlier: str, draft: str) -> bool:
    before = set(terms(earlier))
    return len(before - set(terms(draft))) >= max(LOST_TERMS, LOST_SHARE * len(before))


def loss(draft: str, original: str, is_code: bool) -> str | None:
    """What a revision has left out of a file, without a word about it."""
    defined = DEFINITION.findall(original) if is_code else []
    if gone := sorted(set(defined) - set(regex.findall(r"\w+", draft))):
        return f"It has lost {', '.join(gone[:5])}. Keep the rest of the file."
    before = len(words(original))
    if before - len(words(draft)) > max(LOST_WORDS, before / 2):
        return "It has lost more than half of the file. Keep the rest."
    return None
