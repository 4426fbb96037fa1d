"""Find the draft in a prose reply, between the model's preamble and its closing remark."""

from reflection_graph.documents.kinds import preamble
from reflection_graph.documents.kinds.closing import is_closing_remark
from reflection_graph.documents.kinds.replies import Draft, ReplyContext
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import folded

MAX_CLOSING_REMARK_CHARS = 2000
# Matches a tag that our prompts put around quoted text and a model may copy: "<original-1a2b>".
_PROMPT_TAG = lazy_pattern(r"</?(?:source|document|original)-[0-9a-f]{4,64}> ?")
# Captures the first line, up to a colon if it has one: "Here is the revised version:".
# The match includes the blank lines and any rule (---) that follow.
_OPENING = lazy_pattern(r"(?P<opening>[^\n:]{1,300}+(?::\**(?=\s|\Z)|(?=\n|\Z)))\s*(?:-{3,}\s+)?")
# Matches the gap between two paragraphs: a rule (---), or blank lines that follow no colon.
_PARAGRAPH_BREAK = lazy_pattern(r"(?<!:\**)\n(?:[ \t]*+\n)++(?:-{3,}\s++)?|\n-{3,}\n\s*+")
_BLANK_LINES = lazy_pattern(r"\n\s*\n")


def to_draft(reply: str, context: ReplyContext) -> Draft:
    """Extract the draft from a reply, and record any preamble and closing remark as `removed`.

    A line that stands in the user's text or in the previous draft is never taken for either.
    """
    text = _PROMPT_TAG.sub("", reply).strip()
    known_text = folded(f"{context.user_text}\n{context.previous_draft}")
    draft = _remove_preamble(text, context, known_text)
    if not context.previous_draft:  # Only a revision has changes to remark on.
        return draft
    return _remove_closing_remark(draft, context, known_text)


def _remove_preamble(text: str, context: ReplyContext, known_text: str) -> Draft:
    match = _OPENING.match(text)
    if not match or _is_known(match["opening"], known_text):
        return Draft(text)
    opening = match["opening"]
    body = text[match.end() :]
    if preamble.is_preamble(
        opening, body, context.user_text, revising=bool(context.previous_draft)
    ):
        return Draft(body, removed=(opening,))
    return Draft(text)


def _remove_closing_remark(draft: Draft, context: ReplyContext, known_text: str) -> Draft:
    """Cut the draft at the first paragraph break after which there is only a closing remark."""
    search_start = max(0, len(draft.text) - MAX_CLOSING_REMARK_CHARS)
    for paragraph_break in _PARAGRAPH_BREAK.finditer(draft.text, search_start):
        body = draft.text[: paragraph_break.start()]
        ending = draft.text[paragraph_break.end() :]
        ending_as_one_paragraph = _BLANK_LINES.sub("\n", ending)
        if _is_known(ending_as_one_paragraph, known_text):
            continue
        if is_closing_remark(ending_as_one_paragraph, body, context):
            return Draft(body.strip(), removed=(*draft.removed, ending))
    return draft


def _is_known(passage: str, known_text: str) -> bool:
    """Return whether the first line of the passage stands in `known_text`, which is case-folded."""
    first_line, _, _ = passage.partition("\n")
    return folded(first_line.strip(" *#:")) in known_text
