"""Find the SQL query in a reply."""

from reflection_graph.documents.kinds.fences import Fence, find_fences
from reflection_graph.documents.kinds.replies import (
    SEVERAL_ANSWERS_FLAW,
    Draft,
    ReplyContext,
    build_draft,
)
from reflection_graph.documents.patterns import lazy_pattern

# Matches a line that starts a query: "SELECT", "WITH totals AS".
_QUERY_START = lazy_pattern(r"(?im)^[ \t]*+(?:SELECT\b|WITH (?:RECURSIVE )?\S+ ?(?:AS\b|\())")
# Matches the start of a clause that continues a query: "WHERE", "LEFT JOIN".
_LATER_CLAUSE = lazy_pattern(
    r"(?i)\s*(?:FROM|WHERE|(?:\w+ ){0,2}JOIN|GROUP BY|HAVING|ORDER BY|LIMIT|UNION|EXCEPT|INTERSECT)\b"
)
_CREATE_TEMPORARY_OR_VIEW = lazy_pattern(r"(?i)\s*CREATE (?:TEMP\w* |VIEW )")
_WITH = lazy_pattern(r"(?i)\s*WITH\b")
_SELECT = lazy_pattern(r"(?i)\bSELECT\b")
# Matches a pair of brackets with all that is nested in them: "(SELECT max(a) FROM t)".
_BRACKETED = lazy_pattern(r"\((?:[^()]++|(?R))*+\)")
# Matches the line break between a semicolon and a sentence, as in ";\nThis gives one row".
_BREAK_BEFORE_PROSE = lazy_pattern(r"(?<=;)\s*\n\s*(?=\p{Lu}\p{Ll}+ \p{Ll})")


def to_draft(reply: str, context: ReplyContext) -> Draft:
    """Extract the query from a reply, whether it is in one code block, in several or in none."""
    code_blocks = find_fences(reply)
    if not code_blocks:
        query = _strip_prose(reply)
    else:
        # A reply may quote the query that it corrects.
        new_blocks = [block for block in code_blocks if block.body != context.previous_draft]
        query = _assemble_query(new_blocks or code_blocks)
    return build_draft(reply, query.text, query.flaw)


def _assemble_query(code_blocks: list[Fence]) -> Draft:
    """Join the blocks that make up the last query, or take the last block if none starts a query.

    The draft has a flaw if that query follows another, whatever the words between them say.
    """
    query = ""
    flaw = None
    previous_body = ""
    for block in code_blocks:
        is_shorter_query = block.body != query and query.startswith(block.body.rstrip(";"))
        if block.body in query and not is_shorter_query:  # An explanation quotes its clauses.
            continue
        if query and _continues_query(block.body, previous_body):
            query += f"\n{block.body}"
        elif _is_setup(block.body) or _QUERY_START.search(block.body):
            flaw = SEVERAL_ANSWERS_FLAW if query else None
            query = block.body
        previous_body = block.body
    return Draft(query or code_blocks[-1].body, flaw)


def _continues_query(body: str, previous_body: str) -> bool:
    adds_a_clause = _LATER_CLAUSE.match(body) and not previous_body.endswith(";")
    return bool(adds_a_clause) or _is_setup(previous_body)


def _is_setup(statement: str) -> bool:
    """Return whether the SQL only defines something for a later query to read."""
    if _CREATE_TEMPORARY_OR_VIEW.match(statement):
        return True
    if not _WITH.match(statement):
        return False
    outside_brackets = _BRACKETED.sub("", statement)
    return not _SELECT.search(outside_brackets)


def _strip_prose(reply: str) -> Draft:
    """Remove the sentences before and after a query that has no code fence."""
    query = reply
    if query_start := _QUERY_START.search(reply):
        preamble = reply[: query_start.start()].rstrip()
        if preamble.endswith((":", ".")):
            query = reply[query_start.start() :]
    query, *after = _BREAK_BEFORE_PROSE.split(query)
    has_another = any(map(_QUERY_START.search, after))
    return Draft(query.strip(), SEVERAL_ANSWERS_FLAW if has_another else None)
