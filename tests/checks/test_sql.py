import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph import SetupError, build_graph
from reflection_graph.checks.base import CheckInput
from reflection_graph.checks.sql import build_sql_check
from tests.scripts import loop


@pytest.fixture(autouse=True)
def database(folder):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE teas (name TEXT); INSERT INTO teas VALUES ('Sencha');")
    return folder / "shop.db"


def test_writer_sees_schema_and_errors_and_critic_sees_rows():
    drafts = ["SELECT nmae FROM teas", "```sql\nSELECT name FROM teas\n```"]
    result, writer, critic = loop(drafts, ["APPROVE"], checks=["sql=shop.db"])
    assert result["draft"] == "SELECT name FROM teas"
    assert "CREATE TABLE teas" in writer.prompts[0]
    assert "no such column: nmae" in writer.prompts[1]
    assert "Sencha" in critic.prompts[0]


@pytest.mark.parametrize(
    "draft",
    [
        "DELETE FROM teas",
        "WITH t AS (SELECT 1) UPDATE teas SET name = 'x' RETURNING name",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA user_version = 3",
        "SELECT 1; DROP TABLE teas",
        "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n",
        "SELECT zeroblob(900000000) || 'x'",
        "-- nothing",
    ],
)
def test_only_one_reading_query_that_ends_passes(database, folder, draft):
    before = database.read_bytes()
    assert not build_sql_check("sql", "shop.db", seconds=0.3).run(CheckInput(draft)).passed
    assert (database.read_bytes(), list(folder.iterdir())) == (before, [database])


def test_table_valued_function_is_reading():
    assert (
        build_sql_check("sql", "shop.db").run(CheckInput("SELECT * FROM json_each('[1]')")).passed
    )


@pytest.mark.parametrize(
    ("draft", "passes"),
    [
        ('SELECT SUM("No Such Column") FROM teas', False),
        ("SELECT 1 FROM teas /* it's */ WHERE \"it's\" > 0", False),
        ('SELECT "name" AS "a`""b" FROM "teas" ORDER BY "a`""b"', True),
        ('SELECT \'say "no"\', 1 AS [a"b"] FROM teas -- "', True),
    ],
)
def test_quoted_name_must_exist(draft, passes):
    result = build_sql_check("sql", "shop.db").run(CheckInput(draft))
    assert (result.passed, "single quotes" in result.feedback) == (passes, not passes)


@given(st.text("a'\"`[]-/* \n", min_size=1))
def test_any_name_and_any_text_survive_quoting(text):
    name, literal = text.replace('"', '""'), text.replace("'", "''")
    draft = f'SELECT "{name}" FROM (SELECT \'{literal}\' AS "{name}")'
    assert (
        build_sql_check("sql", "shop.db")
        .run(CheckInput(draft))
        .evidence.endswith(f"{text}\n{text}")
    )


@pytest.mark.parametrize(
    ("table", "row", "condition"),
    [
        ("fts5(body)", "'green tea'", "t MATCH '\"green tea\"' ORDER BY rank"),
        ("fts4(body)", "'green tea'", "body MATCH 'tea'"),
        ("rtree(id, low, high)", "1, 2, 3", "low < 5"),
    ],
)
def test_virtual_table_can_be_read_and_not_changed(table, row, condition):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(f"CREATE VIRTUAL TABLE t USING {table}; INSERT INTO t VALUES ({row});")
    check = build_sql_check("sql", "shop.db")
    assert "returned 1 rows" in check.run(CheckInput(f"SELECT * FROM t WHERE {condition}")).evidence
    assert not check.run(CheckInput("DELETE FROM t")).passed


def test_missing_database_is_a_setup_error_and_is_not_created(folder):
    with pytest.raises(SetupError, match="Cannot read"):
        build_graph(checks=["sql=missing.db"])
    assert not (folder / "missing.db").exists()


@pytest.mark.parametrize(("name", "told"), [("Assam", True), ("Sencha", False)])
def test_critic_is_told_when_a_sum_is_of_no_rows(name, told):
    draft = f"SELECT sum(length(name)) FROM teas WHERE name = '{name}'"
    _, _, critic = loop([draft], ["APPROVE"], checks=["sql=shop.db"])
    assert ("It found nothing" in critic.prompts[0]) is told
