"""A reply in prose as a draft: without the talk before and after it."""

import regex

from reflection_graph.kinds import preamble
from reflection_graph.kinds.replies import Draft, ReplyContext
from reflection_graph.text import folded

TALK_CHARS = 2000  # at either end of a reply
_OUR_TAGS = regex.compile(r"</?(?:source|document|original)-[0-9a-f]{4,64}> ?")
_OPENING = regex.compile(r"(?P<talk>[^\n:]{1,300}+(?::\**(?=\s|\Z)|(?=\n|\Z)))\s*(?:-{3,}\s+)?")
_BREAK = regex.compile(r"(?<!:\**)\n(?:[ \t]*+\n)++(?:-{3,}\s++)?|\n-{3,}\n\s*+")


def to_draft(reply: str, known: ReplyContext) -> Draft:
    """What the user or the earlier draft says is never taken for talk."""
    draft, removed = _OUR_TAGS.sub("", reply).strip(), []
    said, revising = folded(f"{known.asked}\n{known.earlier}"), bool(known.earlier)

    def is_new(part: str) -> bool:
        return folded(part.partition("\n")[0].strip(" *#:")) not in said

    opening = _OPENING.match(draft)
    if opening and is_new(line := opening["talk"]):
        rest = draft[opening.end() :]
        if preamble.introduces(line, rest, known.asked, revising=revising):
            draft, removed = rest, [line]
    for gap in _BREAK.finditer(draft, max(0, len(draft) - TALK_CHARS)) if revising else ():
        body, ending = draft[: gap.start()], regex.sub(r"\n\s*\n", "\n", draft[gap.end() :])
        if is_new(ending) and preamble.reports_on(ending, body, known.earlier, known.asked):
            return Draft(body.strip(), removed=(*removed, draft[gap.end() :]))
    return Draft(draft, removed=(*removed,))
