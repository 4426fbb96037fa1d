"""Find the query in a reply."""

import regex

from reflection_graph.kinds.replies import Known, blocks

_QUERY_START = regex.compile(
    r"^[ \t]*+(?:SELECT\b|WITH (?:RECURSIVE )?\S+ ?(?:AS\b|\())", regex.M | regex.I
)


def to_draft(reply: str, known: Known) -> str:
    if found := blocks(reply):
        queries = [block for block in found if _QUERY_START.search(block.body)]
        return (queries or found)[-1].body
    start = _QUERY_START.search(reply)
    lead = reply[: start.start()].rstrip() if start else ""
    query = reply[start.start() :] if start and lead.endswith((":", ".")) else reply
    return regex.split(r"(?<=;)\s*\n\s*(?=\p{Lu}\p{Ll}+ \p{Ll})", query)[0].strip()
