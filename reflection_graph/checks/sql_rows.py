"""A query's rows as a model is shown them."""

import regex
from sqlglot import exp

from reflection_graph.checks.sql_probes import parse_query
from reflection_graph.documents.io.sql.database import Database, QueryResult
from reflection_graph.documents.privacy.rows import is_private_column, mask_row
from reflection_graph.documents.text import clip

ROWS_SHOWN = 5
MAX_CELL_CHARS = 60
MAX_ROW_CHARS = 400


def format_rows(result: QueryResult, query: str, database: Database) -> list[str]:
    """Return a line with the names of the columns, and one for each of the first few rows."""
    hidden = _columns_in_disguise(query, database)
    rows = [mask_row(result.columns, row, query, hidden) for row in result.first_rows[:ROWS_SHOWN]]
    lines = []
    for row in [result.columns, *rows]:
        cells = [clip(str(cell), MAX_CELL_CHARS) for cell in row]
        lines.append(clip(" | ".join(cells), MAX_ROW_CHARS))
    return lines


def _columns_in_disguise(query: str, database: Database) -> list[str]:
    """The private columns that may come out under another name, as in `password AS p` or a UNION."""
    tree = parse_query(query, database)
    if tree is None:
        return _private_columns(query, database, of_whole_rows="*" in query)
    renames = any(alias.columns for alias in tree.find_all(exp.TableAlias))
    goes_by_position = renames or tree.find(exp.SetOperation, exp.Pivot) is not None
    tables = {table.alias_or_name.lower() for table in tree.find_all(exp.Table, exp.Subquery)}
    names = []
    packs_whole_rows = False
    for output in (x for select in tree.find_all(exp.Select) for x in select.expressions):
        packs_whole_rows |= goes_by_position and output.is_star
        for column in output.find_all(exp.Column):
            if column.find_ancestor(exp.Count):
                continue
            is_table = not column.table and column.name.lower() in tables
            packs_whole_rows |= is_table or (column.is_star and column is not output)
            if goes_by_position or not is_private_column(output.output_name):
                names.append(column.name)
    if packs_whole_rows:
        return _private_columns(query, database, of_whole_rows=True)
    return list(filter(is_private_column, names))


def _private_columns(query: str, database: Database, *, of_whole_rows: bool) -> list[str]:
    """Those that the query names; or also all those of the tables that it names."""
    words = regex.findall(r"\w+", query.lower())
    if of_whole_rows:
        for table in database.tables():
            if table.name.lower().rpartition(".")[2].strip('"') in query.lower():
                words += regex.findall(r"\w+", table.definition.lower().replace(" key", ""))
    return list(filter(is_private_column, words))
