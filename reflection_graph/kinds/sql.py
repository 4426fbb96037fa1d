"""Find the query in a reply."""

import regex

from reflection_graph.kinds.markdown import blocks
from reflection_graph.kinds.replies import Draft, Known, taken_from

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


def to_draft(reply: str, known: Known) -> Draft:
    """The last query, with all the fences that it is spread over."""
    queries: list[str] = []
    latest = ""
    for block in blocks(reply):
        goes_on = _CLAUSE.match(block.body) and not latest.endswith(";")
        # An explanation quotes the clauses of the whole query again.
        if queries and block.body not in queries[-1] and (goes_on or _leads_on(latest)):
            queries[-1] += f"\n{block.body}"
        elif not (queries and block.body in queries[-1]):
            queries.append(block.body)
        latest = block.body
    if queries:
        return taken_from(reply, ([*filter(_QUERY_START.search, queries)] or queries)[-1])
    start = _QUERY_START.search(reply)
    lead = reply[: start.start()].rstrip() if start else ""
    query = reply[start.start() :] if start and lead.endswith((":", ".")) else reply
    query = regex.split(r"(?<=;)\s*\n\s*(?=\p{Lu}\p{Ll}+ \p{Ll})", query)[0]
    return taken_from(reply, query.strip())
