"""Whether two queries gave the same answer."""

from collections import Counter
from decimal import Decimal

from reflection_graph.documents.io.sql.database import QueryResult

ROWS_COMPARED = 10_000  # of a longer result, the first so many and the count
SIGNIFICANT_DIGITS = 9  # sums of floats differ in their last digits with the order of the rows


def have_same_rows(one: QueryResult, other: QueryResult, *, in_order: bool = False) -> bool:
    """The names and the order of the columns do not count, nor does the type of a number."""
    if one.row_count != other.row_count:
        return False
    rows = _comparable_rows(one, in_order=in_order)
    other_rows = _comparable_rows(other, in_order=in_order)
    return rows == other_rows if in_order else Counter(rows) == Counter(other_rows)


def _comparable_rows(result: QueryResult, *, in_order: bool) -> list[tuple[str, ...]]:
    """The rows as text, with the columns in an order that depends on their values alone."""
    columns = [list(map(_comparable_value, x)) for x in zip(*result.first_rows, strict=True)]
    columns.sort(key=list if in_order else sorted)
    return list(zip(*columns, strict=True))


def _comparable_value(value: object) -> str:
    if not isinstance(value, int | float | Decimal):
        return repr(value)
    if float(value).is_integer():
        return str(int(value))
    return f"{float(value):.{SIGNIFICANT_DIGITS}g}"
