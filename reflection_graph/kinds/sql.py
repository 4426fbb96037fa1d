"""Find the query in a reply."""

import regex

from reflection_graph.kinds.markdown import blocks
from reflection_graph.kinds.replies import SPREAD, Draft, ReplyContext, taken_from

_QUERY_START = regex.compile(r"(?im)^[ \t]*+(?:SELECT\b|WITH (?:RECURSIVE )?\S+ ?(?:AS\b|\())")
_CLAUSE = regex.compile(
    r"(?i)\s*(?:FROM|WHERE|(?:\w+ ){0,2}JOIN|GROUP BY|HAVING|ORDER BY|LIMIT|UNION|EXCEPT|INTERSECT)\b"
)
_BRACKETED = regex.compile(r"\((?:[^()]++|(?R))*+\)")


def _leads_on(query: str) -> bool:
    """Whether it only defines what a later query reads."""
    if regex.match(r"(?i)\s*CREATE (?:TEMP\w* |VIEW )", query):
        return True
    is_with = regex.match(r"(?i)\s*WITH\b", query)
    return bool(is_with) and not regex.search(r"(?i)\bSELECT\b", _BRACKETED.sub("", query))


def to_draft(reply: str, known: ReplyContext) -> Draft:
    """The query, from all the fences that it is spread over."""
    query, latest, flaw = "", "", None
    for block in (found := blocks(reply)):
        if block.body in query:  # an explanation quotes its clauses again
            continue
        goes_on = _CLAUSE.match(block.body) and not latest.endswith(";")
        if query and (goes_on or _leads_on(latest)):
            query += f"\n{block.body}"
        elif _leads_on(block.body) or _QUERY_START.search(block.body):
            if query and block.is_example:
                continue
            query, flaw = block.body, SPREAD if query and not block.replaces else None
        latest = block.body
    if found:
        return taken_from(reply, query or found[-1].body, flaw)
    start = _QUERY_START.search(reply)
    lead = reply[: start.start()].rstrip() if start else ""
    query = reply[start.start() :] if start and lead.endswith((":", ".")) else reply
    query = regex.split(r"(?<=;)\s*\n\s*(?=\p{Lu}\p{Ll}+ \p{Ll})", query)[0]
    return taken_from(reply, query.strip())
