"""Mistakes in a query that runs.

The parser finds a suspect, and the database confirms it: a variant of the query, which differs in that
one place, has to give other rows. Where a variant cannot be run, nothing is found.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from reflection_graph.documents.io.sql.comparing import ROWS_COMPARED, have_same_rows
from reflection_graph.documents.io.sql.database import Database, QueryRefused, QueryResult

_DIALECTS = {"SQLite": "sqlite", "PostgreSQL": "postgres", "DuckDB": "duckdb"}


class Finding(NamedTuple):
    text: str
    is_fault: bool  # otherwise it may be meant, and the critic is told of it


def parse_query(query: str, database: Database) -> exp.Query | None:
    """The query's tree, or None if the parser does not know its syntax."""
    try:
        tree = sqlglot.parse_one(query, read=_DIALECTS[database.dialect])
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    return tree if isinstance(tree, exp.Query) else None


def probe(database: Database, query: str, result: QueryResult, seconds: float) -> list[Finding]:
    """What is wrong with a query that gave `result`, as far as it is found within `seconds`."""
    tree = parse_query(query, database)
    if tree is None:
        return []
    trial = _Trial(database, tree, result, time.monotonic() + seconds)
    probes = (
        _integer_divisions,
        _counted_conditions,
        _values_in_another_case,
        _unlabelled_groups,
        _bare_columns,
        _repeated_rows,
        _idle_joins,
        _counted_gaps,
        _filtered_gaps,
    )
    return list(dict.fromkeys(finding for find in probes for finding in find(trial)))


class _Trial(NamedTuple):
    """Runs variants of one query."""

    database: Database
    tree: exp.Query
    result: QueryResult
    deadline: float

    def sql(self, node: exp.Expr) -> str:
        return node.sql(_DIALECTS[self.database.dialect])

    def read(self, query: str) -> QueryResult | None:
        seconds = self.deadline - time.monotonic()
        try:
            return self.database.read(query, ROWS_COMPARED, seconds) if seconds > 0 else None
        except QueryRefused:
            return None

    def variant(self, node: exp.Expr, replacement: str) -> exp.Expr:
        variant = self.tree.copy()
        twins = zip(self.tree.walk(), variant.walk(), strict=True)
        twin = next(twin for original, twin in twins if original is node)
        twin.replace(exp.Var(this=replacement))  # a Var is written out as it stands
        return variant

    def differ(self, node: exp.Expr, one: str, other: str) -> bool:
        """Whether the query gives other rows with `one` in the node's place than with `other`."""
        return self.gives_other_rows(self.variant(node, one), self.variant(node, other))

    def gives_other_rows(self, query: exp.Expr, other: exp.Expr) -> bool:
        first = self.read(self.sql(query))
        second = self.read(self.sql(other))
        if first is None or second is None or have_same_rows(first, second):
            return False
        again = self.read(self.sql(query))  # it may draw on the clock, or on chance
        return again is not None and have_same_rows(first, again)


def _integer_divisions(trial: _Trial) -> Iterator[Finding]:
    """A division by a constant, as in `year / 10 * 10`, is taken to be meant."""
    for division in trial.tree.find_all(exp.Div):
        if not division.right.find(exp.Column, exp.AggFunc) or _is_made_whole(division):
            continue
        left = trial.sql(division.left)
        right = trial.sql(division.right)
        truncated = trial.sql(division)
        exact = f"{left} * 1.0 / {right}"
        if not trial.differ(division, truncated, exact):
            continue
        exact_above_one = f"CASE WHEN ABS({left}) > ABS({right}) THEN {exact} ELSE {truncated} END"
        # Other quotients of two columns may count whole things, such as full boxes.
        is_ratio = _is_total(division.right, trial.tree) or not trial.differ(
            division, truncated, exact_above_one
        )
        text = f"{truncated} divides integers, which drops the fraction. To keep it, write {exact}."
        yield Finding(text, is_ratio)


def _is_made_whole(division: exp.Div) -> bool:
    around = division.parent
    while isinstance(around, exp.Paren):
        around = around.parent
    if isinstance(around, exp.Cast):
        return around.is_type(*exp.DataType.INTEGER_TYPES)
    is_multiplied_back = isinstance(around, exp.Mul) and around.right == division.right
    return is_multiplied_back or isinstance(around, exp.Floor)


def _is_total(node: exp.Expr, tree: exp.Query) -> bool:
    """Whether the node holds a count or a sum, or names one that a subquery has worked out."""
    totals = {alias.alias for alias in tree.find_all(exp.Alias) if alias.find(exp.Count, exp.Sum)}
    names = {column.name for column in node.find_all(exp.Column)}
    return bool(node.find(exp.Count, exp.Sum) or names & totals)


def _counted_conditions(trial: _Trial) -> Iterator[Finding]:
    """COUNT counts all that is not NULL, so also the rows on which a condition is false."""
    for count in trial.tree.find_all(exp.Count):
        counted = count.this
        if isinstance(counted, exp.Predicate):
            condition = trial.sql(counted)
        elif isinstance(counted, exp.Case) and counted.args.get("default") == exp.Literal.number(0):
            condition = f"{trial.sql(counted)} <> 0"
        else:
            continue
        as_written = trial.sql(count)
        if trial.differ(count, as_written, f"COUNT(CASE WHEN {condition} THEN 1 END)"):
            yield Finding(
                f"{as_written} also counts the rows that do not meet the condition. Write "
                "SUM(CASE WHEN ... THEN 1 ELSE 0 END).",
                is_fault=True,
            )


def _values_in_another_case(trial: _Trial) -> Iterator[Finding]:
    """A text that matches nothing, where the data has it with other capitals."""
    for comparison in trial.tree.find_all(exp.EQ, exp.NEQ):
        if not (isinstance(comparison.left, exp.Column) and comparison.right.is_string):
            continue
        column = trial.sql(comparison.left)
        value = trial.sql(comparison.right)
        sign = "=" if isinstance(comparison, exp.EQ) else "<>"
        as_written = trial.sql(comparison)
        in_any_case = f"LOWER({column}) {sign} LOWER({value})"
        matching_nothing = f"({column} <> {column})" if sign == "=" else f"({column} = {column})"
        if not trial.differ(comparison, as_written, in_any_case):
            continue
        if not trial.differ(comparison, as_written, matching_nothing):
            yield Finding(
                f"The data has {value} only with other capitals. Write {in_any_case}.",
                is_fault=True,
            )


def _unlabelled_groups(trial: _Trial) -> Iterator[Finding]:
    select = trial.tree
    if not isinstance(select, exp.Select) or trial.result.row_count < 2:
        return
    keys = _group_keys(select)
    # "The three highest totals" and "the different sizes of group" need no names.
    wants_only_values = select.args.get("limit") or select.args.get("distinct")
    if not keys or wants_only_values or not all(map(_aggregates_in, select.expressions)):
        return
    has_text = any(isinstance(cell, str) for cell in trial.result.first_rows[0])
    if has_text:  # it may name the group, as MAX(name) does
        return
    listed = ", ".join(map(trial.sql, keys))
    yield Finding(
        f"It groups by {listed} but does not return that, so no row says which group it is about. "
        f"Add {listed} to the SELECT list, or drop the GROUP BY if one total is wanted.",
        is_fault=True,
    )


def _bare_columns(trial: _Trial) -> Iterator[Finding]:
    """Only SQLite accepts them. Beside one MIN or MAX, it takes them from the row that has that value."""
    if trial.database.dialect != "SQLite":
        return
    for select in trial.tree.find_all(exp.Select):
        aggregates = [found for item in select.expressions for found in _aggregates_in(item)]
        extremes = {
            found for found in _aggregates_in(select) if isinstance(found, exp.Min | exp.Max)
        }
        keys = _group_keys(select)
        if not (aggregates or keys) or len(extremes) == 1:
            continue
        beside = trial.sql(aggregates[0]) if aggregates else "GROUP BY"
        grouped = {column.name for key in keys for column in key.find_all(exp.Column)}
        for item in select.expressions:
            names = {column.name for column in item.find_all(exp.Column)}
            if names <= grouped or item.is_star or item.find(exp.AggFunc, exp.Window):
                continue
            value = trial.sql(item.unalias())
            name = trial.sql(exp.to_identifier(item.output_name or "value", quoted=True))
            if trial.differ(item, f"MIN({value}) AS {name}", f"MAX({value}) AS {name}"):
                yield Finding(
                    f"{value} stands beside {beside} but is not grouped by, so "
                    f"its value comes from an arbitrary row. Add {value} to GROUP BY, or drop it.",
                    is_fault=True,
                )


def _repeated_rows(trial: _Trial) -> Iterator[Finding]:
    """A row that is looked up for each of several others, as a price is for each sale, may count again.

    So it is a fault only if a table that is joined later repeats it.
    """
    for total in trial.tree.find_all(exp.Sum, exp.Avg):
        select = total.parent_select
        is_plain = total.this.find(exp.Distinct, exp.Select) is None
        if not (select and select.args.get("joins") and is_plain and _is_aggregate(total)):
            continue
        tables = _joined_tables(select)
        columns = list(total.find_all(exp.Column))
        if all(_is_in_condition(column) for column in columns):  # it counts rows
            continue
        summed = {_table_of(column, tables, trial) for column in columns}
        if len(summed) != 1 or None in summed:
            continue
        position = summed.pop()
        assert position is not None
        if not _repeats(total, tables[position : position + 1], trial):
            continue
        is_fault = isinstance(total, exp.Sum) and _repeats(total, tables[: position + 1], trial)
        name = tables[position].name
        yield Finding(
            f"The join repeats rows of {name}, so {trial.sql(total)} counts them more than once. "
            "Drop the join that repeats them, put it in EXISTS, or aggregate before joining. If "
            "they are to count once for each row of another table, name that one first, after FROM.",
            is_fault,
        )


def _idle_joins(trial: _Trial) -> Iterator[Finding]:
    """A join whose table is used nowhere else, and which only makes rows appear more than once."""
    select = trial.tree
    if not isinstance(select, exp.Select) or select.is_star or select.find(exp.AggFunc, exp.Window):
        return
    for join in select.args.get("joins", []):
        condition = join.args.get("on")
        if join.side or not condition or not isinstance(join.this, exp.Table):
            continue
        # Without the join, the query cannot run if it uses the table elsewhere.
        exists = f"EXISTS (SELECT 1 FROM {trial.sql(join.this)} WHERE {trial.sql(condition)})"
        without = select.copy()
        without.args["joins"].pop(join.index)
        without = without.where(exp.Var(this=exists))
        if trial.gives_other_rows(select, without):
            yield Finding(
                f"The join with {join.this.name} only repeats rows, as none of its columns is used. "
                "Drop that join, or put it in EXISTS.",
                is_fault=True,
            )


def _counted_gaps(trial: _Trial) -> Iterator[Finding]:
    """COUNT(*) after a LEFT JOIN gives 1, not 0, for a row that has no partner.

    That is right where the join only looks something up, so it is a fault only if the join also
    repeats rows. Then the count is that of neither side.
    """
    for count in trial.tree.find_all(exp.Count):
        select = count.parent_select
        counts_rows = isinstance(count.this, exp.Star | exp.Literal) and _is_aggregate(count)
        if not (counts_rows and select and select.args.get("joins")):
            continue
        *earlier, last = _joined_tables(select)
        are_stored = all(isinstance(table, exp.Table) for table in (*earlier, last))
        if select.args["joins"][-1].side != "LEFT" or not are_stored:
            continue
        as_written = trial.sql(count)
        partners = f"COUNT({_row_ids([last], trial)})"
        rows_before = f"COUNT(DISTINCT {_row_ids(earlier, trial)})"
        if all(trial.differ(count, as_written, other) for other in (partners, rows_before)):
            yield Finding(
                f"{as_written} also counts the rows that have no partner in {last.name}. "
                f"Write COUNT({_last_join_key(select, trial)}).",
                is_fault=True,
            )


def _last_join_key(select: exp.Select, trial: _Trial) -> str:
    """A column of the last table that is NULL only in the rows that have no partner there."""
    tables = _joined_tables(select)
    for equality in select.args["joins"][-1].find_all(exp.EQ):
        for side in (equality.left, equality.right):
            if isinstance(side, exp.Column) and _table_of(side, tables, trial) == len(tables) - 1:
                return trial.sql(side)
    return f"the key of {tables[-1].name}"


def _filtered_gaps(trial: _Trial) -> Iterator[Finding]:
    """A WHERE on the right side of a LEFT JOIN drops the groups that the join is there to keep."""
    select = trial.tree
    if not isinstance(select, exp.Select) or not _group_keys(select):
        return
    joins, where = select.args.get("joins"), select.args.get("where")
    if not (where and joins and joins[-1].side == "LEFT" and joins[-1].args.get("on")):
        return
    tables = _joined_tables(select)
    conditions = where.this.flatten() if isinstance(where.this, exp.And) else [where.this]
    last = len(tables) - 1
    on_last_table = [
        condition
        for condition in conditions
        if {_table_of(x, tables, trial) for x in condition.find_all(exp.Column)} == {last}
    ]
    if not on_last_table:
        return
    inner = select.copy()
    inner.args["joins"][-1].set("side", None)
    inner.args["joins"][-1].set("kind", None)
    with_partners = trial.read(trial.sql(inner))
    if not (with_partners and with_partners.row_count):  # it looks for the rows with no partner
        return
    for condition in on_last_table:
        moved = trial.variant(condition, "1 = 1")
        moved.args["joins"][-1].on(condition.copy(), copy=False)
        with_all_groups = trial.read(trial.sql(moved))
        if with_all_groups and with_all_groups.row_count > trial.result.row_count:
            yield Finding(
                f"WHERE {trial.sql(condition)} drops groups that the LEFT JOIN would keep. If "
                "the task wants them too, move that condition to ON. If not, write JOIN for LEFT JOIN.",
                is_fault=True,
            )


def _is_in_condition(column: exp.Column) -> bool:
    return isinstance(column.find_ancestor(exp.Predicate, exp.AggFunc), exp.Predicate)


def _repeats(total: exp.Expr, tables: list[exp.Expr], trial: _Trial) -> bool:
    """Whether the same rows of these tables go into the total more than once."""
    # Rows that add nothing, such as those that a CASE leaves out, may repeat.
    counted = f"CASE WHEN ({trial.sql(total.this)}) <> 0 THEN {_row_ids(tables, trial)} END"
    as_written = trial.sql(total)
    unless_repeated = (
        f"CASE WHEN COUNT({counted}) = COUNT(DISTINCT {counted}) THEN {as_written} END"
    )
    return trial.differ(total, as_written, unless_repeated)


def _row_ids(tables: list[exp.Expr], trial: _Trial) -> str:
    """An expression that tells apart the combinations of these tables' rows."""
    row_id = "ctid" if trial.database.dialect == "PostgreSQL" else "rowid"
    names = [trial.sql(x.args["alias"].this if x.alias else x.this) for x in tables]
    return " || ' ' || ".join(f"CAST({name}.{row_id} AS TEXT)" for name in names)


def _joined_tables(select: exp.Select) -> list[exp.Expr]:
    return [select.args["from_"].this, *(join.this for join in select.args["joins"])]


def _table_of(column: exp.Column, tables: list[exp.Expr], trial: _Trial) -> int | None:
    """The position of the stored table that has this column."""
    for position, table in enumerate(tables):
        if not isinstance(table, exp.Table):
            continue
        if column.table:
            if column.table.lower() == table.alias_or_name.lower():
                return position
        elif trial.read(f"SELECT {trial.sql(column)} FROM {trial.sql(table)} LIMIT 0"):
            return position
    return None


def _group_keys(select: exp.Select) -> list[exp.Expr]:
    group = select.args.get("group")
    return list(group.expressions) if group else []


def _aggregates_in(node: exp.Expr) -> list[exp.AggFunc]:
    """The aggregates of the node's own SELECT, and not those of a subquery."""
    select = node if isinstance(node, exp.Select) else node.parent_select
    return [x for x in node.find_all(exp.AggFunc) if x.parent_select is select and _is_aggregate(x)]


def _is_aggregate(function: exp.Expr) -> bool:
    """With OVER, or as MAX(a, b), such a function leaves the rows as they are."""
    call = function.parent if isinstance(function.parent, exp.Filter) else function
    has_two_values = isinstance(function, exp.Min | exp.Max) and bool(function.expressions)
    return not has_two_values and not isinstance(call.parent, exp.Window)
