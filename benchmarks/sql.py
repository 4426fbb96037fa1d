"""Questions on SQLite databases from sql-eval. The loop never sees the reference queries.

The arm `probes` asks no model: it counts the reference queries that the check refuses.
"""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from itertools import permutations
from pathlib import Path

from benchmarks.rows import arguments, measured, read, spent
from reflection_graph.apps.evaluation.cache import open_cache, with_cache
from reflection_graph.checks.base import CheckInput
from reflection_graph.checks.sql import build_sql_check
from reflection_graph.documents.io.sql.database import QueryRefused
from reflection_graph.documents.io.sql.sqlite import SQLite
from reflection_graph.graph import assemble
from reflection_graph.settings.resolved import Settings

ARMS = {
    "single": {"max_iters": 1, "critic": False},
    "reflect": {},
    "samples": {"samples": 3},
}


def build_database(row, folder):
    file = Path(folder, f"{row['database']}.db")
    if not file.exists():
        with closing(sqlite3.connect(file)) as db:
            db.executescript(row["script"])
    return file


def rows_of(query, file):
    result = SQLite(file).read(query, 10_000, 10)
    return [
        tuple(round(float(x), 4) if isinstance(x, int | float) else x for x in row)
        for row in result.first_rows
    ]


def is_right(query, row, file):
    """Whether some of the query's columns give the rows of one of the reference queries."""
    try:
        given = rows_of(query, file)
    except QueryRefused:
        return False
    arrange = list if row["category"] == "order_by" else partial(sorted, key=repr)
    for answer in row["answers"]:
        wanted = rows_of(answer, file)
        if not given or not wanted:
            if given == wanted:
                return True
            continue
        for columns in permutations(range(len(given[0])), len(wanted[0])):
            if arrange(tuple(cells[x] for x in columns) for cells in given) == arrange(wanted):
                return True
    return False


async def measure(row, file, arm, args):
    settings = Settings.of(model=args.model, checks=[f"sql={file}"], **ARMS[arm])
    with closing(open_cache(args.cache)) as db:
        cached, _ = await with_cache(settings, db)
        result = await assemble(cached).ainvoke({"task": row["task"]})
    right = is_right(result["draft"], row, file)
    return {"arm": arm, "right": right, "stop_reason": result["stop_reason"], **spent(result)}


def try_probes(rows, folder):
    refused = 0
    for row in rows:
        check = build_sql_check("sql", str(build_database(row, folder)))
        for answer in row["answers"]:
            result = check.run(CheckInput(answer))
            if not result.passed:
                refused += 1
                print(f"{row['id']}: {result.feedback}")
    print(
        f"probes: {refused} of {sum(len(row['answers']) for row in rows)} reference queries refused"
    )


def show(arm, rows):
    approved = [row for row in rows if row["approved"]]
    print(
        f"{arm}: {sum(row['right'] for row in rows)} of {len(rows)} right; {len(approved)} approved, "
        f"of which {sum(not row['right'] for row in approved)} wrong; "
        f"{sum(row['calls'] for row in rows) / len(rows):.1f} calls a question"
    )


def main():
    parser = arguments(__doc__, "sql", 60)
    parser.add_argument("--databases", default="geography,academic")
    parser.add_argument("--arms", default="single,reflect,samples", help="or probes")
    parser.add_argument("--cache", type=Path, help="the arms share their first drafts through it")
    args = parser.parse_args()
    rows = [row for row in read(args.data) if row["database"] in args.databases.split(",")]
    rows = rows[: args.rows]
    arms = args.arms.split(",")
    with tempfile.TemporaryDirectory() as folder:
        if arms == ["probes"]:
            try_probes(rows, folder)
            return

        def job(row, arm):
            return asyncio.run(measure(row, build_database(row, folder), arm, args))

        jobs = {f"{row['id']} {arm}": partial(job, row, arm) for row in rows for arm in arms}
        results = measured(args.out, jobs)
    for arm in arms:
        show(arm, [result for result in results if result["arm"] == arm])


if __name__ == "__main__":
    main()
