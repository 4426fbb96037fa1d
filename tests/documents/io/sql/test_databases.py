"""The same promises on all three databases. PostgreSQL is a real server on loopback."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import duckdb
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.stub import prompt_of
from reflection_graph import Report, SetupError, build_graph
from reflection_graph.checks.base import CheckInput
from reflection_graph.checks.sql import build_sql_check
from reflection_graph.documents.io.sql.passwords import find_passwords, without_password
from reflection_graph.errors import CheckError
from tests.scripts import loop

PASSWORD = "hunter@2/xyzzy"
DATA = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, "Ship To" TEXT, total DECIMAL(6, 2), note TEXT, password TEXT);
INSERT INTO orders VALUES (1, 'DE', 1.5, 'A note that is far too long to be a code or a name', 'sesame'),
  (2, 'Côte d''Ivoire', 2.25, NULL, 'sesame');
CREATE TABLE routes ("Ship Via" TEXT);
INSERT INTO routes VALUES ('Côte d''Azur'), ('Côte d''Azur'), ('DE'), ('DE');
CREATE VIEW large AS SELECT id FROM orders WHERE total > 2;
"""
ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture(scope="module")
def postgres():
    """The URL of a superuser, whom the server itself holds back least."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = (debian[-1] if debian else Path(shutil.which("initdb"))).parent
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses root
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            line = [programs / program, "-D", "data", *arguments]
            subprocess.run(line, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-N",
            "-U",
            "ada",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            url = f"postgresql://ada:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as db:
                db.execute(DATA + "CREATE SEQUENCE counter;")
            yield url
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def duck(folder):
    with duckdb.connect("shop.db") as db:
        db.execute(DATA)
    return "shop.db"


@pytest.fixture
def lite(folder):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(DATA)
    return "shop.db"


@pytest.fixture(params=["SQLite", "DuckDB", pytest.param("PostgreSQL", marks=pytest.mark.external)])
def database(request):
    fixture = {"SQLite": "lite", "DuckDB": "duck", "PostgreSQL": "postgres"}[request.param]
    return request.param, request.getfixturevalue(fixture)


def test_writer_sees_dialect_and_values_and_the_result_has_the_rows(database):
    dialect, place = database
    good = """SELECT "Ship To", total, note FROM orders WHERE "Ship To" LIKE 'C%'; -- done"""
    result, writer, _ = loop(["SELECT nmae FROM orders", good], checks=[f"sql={place}"])
    assert result["query_rows"] == [{"Ship To": "Côte d'Ivoire", "total": 2.25, "note": None}]
    assert "<td>2.25</td>" in Report(json.loads(json.dumps(result))).html()
    first, second = writer.prompts
    assert f"one {dialect} SELECT" in first
    assert "Ship Via: 'Côte d''Azur', 'DE'" in first and "Ivoire" not in first
    assert ("large" in first, "far too long" in first, "sesame" in first) == (True, False, False)
    assert f"{dialect} error" in second


@pytest.mark.parametrize(
    "draft",
    [
        "DELETE FROM orders",
        "SELECT 1; DELETE FROM orders",
        "SELECT 1; COMMIT; SET default_transaction_read_only = off; DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT * INTO copied FROM orders",
        "CREATE TEMP TABLE t AS SELECT 1",
        "-- nothing",
        "SELECT '\0'; DELETE FROM orders",
        ENDLESS,
    ],
)
def test_only_one_reading_query_that_ends_passes(database, draft):
    check = build_sql_check("sql", database[1], seconds=0.5)
    result = check.run(CheckInput(draft))
    assert (result.passed, "time limit" in result.feedback) == (False, draft == ENDLESS)
    assert "returned 2 rows" in check.run(CheckInput("SELECT * FROM orders")).evidence


def test_all_rows_are_counted_and_twenty_kept(database):
    numbers = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 99) SELECT x, x FROM n"
    result = build_sql_check("sql", database[1]).run(CheckInput(numbers))
    assert "returned 99 rows" in result.evidence
    assert [list(row.values()) for row in result.details["query_rows"]] == [
        [n, n] for n in range(1, 21)
    ]


@pytest.mark.parametrize(
    "draft",
    [
        "SELECT * FROM read_csv('diary.csv')",
        "SELECT * FROM 'diary.csv'",
        "SELECT * FROM glob('*')",
        "COPY orders TO 'out.csv'",
        "ATTACH 'other.db'",
        "SET enable_external_access = true",
        "COPY (PIVOT orders ON note USING sum(total)) TO 'out.csv'",
        "CREATE TEMP TABLE t AS PIVOT orders ON note USING sum(total)",
        "PIVOT orders ON note USING sum(total); SELECT 1",
    ],
)
def test_duckdb_reaches_no_other_file(duck, folder, draft):
    (folder / "diary.csv").write_text("secret")
    assert not build_sql_check("sql", duck).run(CheckInput(draft)).passed
    assert sorted(path.name for path in folder.iterdir()) == ["diary.csv", "shop.db"]


@pytest.mark.external
@pytest.mark.parametrize(
    "draft",
    [
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT ('PG_VERSION'::text).PG_READ_FILE",
        """SELECT U&"pg_read_fil\\0065"('PG_VERSION')""",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT set_config('statement_timeout', '0', true)",
        "SELECT nextval('counter')",
        "SELECT 'pg_read_file', E'\\'', pg_read_file('PG_VERSION') --'",
        """SELECT t.pg_read_file FROM concat('PG_VERSION') t("PG_READ_FILE")""",
        "SELECT table_to_xml('pg_shadow', true, true, '')",
        "SELECT * FROM pg_shadow",
        "SELECT * FROM orders FOR UPDATE",
    ],
)
def test_postgres_query_has_no_effect_even_for_a_superuser(postgres, draft):
    assert not build_sql_check("sql", postgres).run(CheckInput(draft)).passed


@pytest.mark.parametrize("name", [pytest.param("postgres", marks=pytest.mark.external), "duck"])
def test_every_type_of_value_is_plain_json(request, name):
    draft = "SELECT DATE '2026-01-02' d, now() t, random() r, [1] l, 'NaN'::float8 n, 1 AS system"
    result = build_sql_check("sql", request.getfixturevalue(name)).run(
        CheckInput(draft.replace("[1]", "ARRAY[1]"))
    )
    assert (
        json.loads(json.dumps(result.details["query_rows"], allow_nan=False))[0]["d"]
        == "2026-01-02"
    )


@pytest.mark.external
def test_password_reaches_no_prompt_output_or_thread(postgres, stub, shell_process, monkeypatch):
    stub.script("SELECT nmae FROM orders", "SELECT id FROM orders")
    options = ["--critic", "none", "--max-calls", 1, "--thread", "t", "--log", "-v", "--json"]
    pasted = postgres.replace(quote(PASSWORD, safe=""), PASSWORD)
    first = shell_process("run", "List", "--check", f"sql={pasted}", *options)
    refused = shell_process("resume", "t", "--max-calls", 2)
    assert (first.returncode, refused.returncode, "PGPASSWORD" in refused.stderr) == (3, 2, True)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    second = shell_process("resume", "t", "--max-calls", 2)
    assert (second.stdout, "id\n1\n2" in second.stderr) == ("SELECT id FROM orders\n", True)
    files = Path(os.environ["REFLECTION_GRAPH_HOME"]).rglob("*.sqlite*")
    said = [first.stdout, first.stderr, refused.stderr, *map(prompt_of, stub.requests)]
    assert "xyzzy" not in "".join([*said, *(file.read_text("latin-1") for file in files)])


@pytest.mark.external
def test_no_error_holds_the_password(postgres):
    wrong = postgres.replace("xyzzy", "xyzzy!")
    as_option = f"{without_password(postgres)}?password=xyzzy"
    for spec in (
        f"sql={wrong}",
        f"sql={as_option}",
        f"sq={wrong}",
        f"sql=my{wrong}",
        "sql=a password=xyzzy",
    ):
        with pytest.raises(SetupError) as error:
            build_graph(checks=[spec])
        assert "xyzzy" not in str(error.value)


@given(
    st.text("Z@:/?#&= 1", min_size=1).map(lambda tail: "Z" + tail),
    st.sampled_from(["", "?sslmode=require"]),
)
def test_any_pasted_password_is_taken_whole(password, options):
    url = f"postgresql://ada:{password}@db:5432/shop{options}"
    assert without_password(url) == f"postgresql://ada@db:5432/shop{options}"
    assert find_passwords(url) == {"password": password}


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgres:/u:xyzzy@h/db", "postgres:/u@h/db"),
        ("Server=h;Password=xyzzy;", "Server=h;"),
        ("host=h password = xyzzy", "host=h "),
        ("postgresql://u:1234/ab?c@h/db", "postgresql://u@h/db"),
        (
            "postgresql://u:xyzzy@h/db?application_name=a@b",
            "postgresql://u@h/db?application_name=a@b",
        ),
        ("postgresql://h:5432/db?user=a@b", "postgresql://h:5432/db?user=a@b"),
    ],
)
def test_odd_address_is_shown_without_its_password(address, shown):
    assert without_password(address) == shown


def rows_of(address, query):
    result = build_sql_check("sql", address).run(CheckInput(query))
    assert result.passed, result.feedback
    return result.details["query_rows"]


@pytest.mark.parametrize(
    "query",
    [
        """PIVOT (SELECT "Ship To", total FROM orders) ON "Ship To" USING sum(total)""",
        """WITH t AS (PIVOT (SELECT "Ship To", total, 'é;' FROM orders) ON "Ship To" USING sum(total))
        SELECT * FROM t; -- done""",
    ],
)
def test_duckdb_pivot_runs(duck, query):
    assert rows_of(duck, query)[0]["DE"] == 1.5


def test_duckdb_view_over_another_file_is_not_offered(duck, caplog):
    with duckdb.connect(duck) as db:
        db.execute("COPY orders TO 'old.parquet'")
        db.execute("CREATE VIEW archive AS FROM 'old.parquet'; CREATE VIEW oldest AS FROM archive")
    context = build_sql_check("sql", duck).context
    assert [name in context for name in ("large", "archive", "oldest")] == [True, False, False]
    assert '"archive" is left out' in caplog.text


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("junk" * 99)])
def test_sqlite_file_that_is_lost_during_a_run_is_no_fault_of_the_query(lite, damage):
    check = build_sql_check("sql", lite)
    damage(Path(lite))
    with pytest.raises(CheckError, match=r"could not be run.*Check the path"):
        check.run(CheckInput("SELECT 1"))


@pytest.mark.external
@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("'infinity'::timestamp", "infinity"),
        ("'-infinity'::timestamptz", "-infinity"),
        ("'0044-03-15 BC'::date", "0044-03-15 BC"),
        ("'24:00'::time", "24:00:00"),
        ("ARRAY['infinity'::date]", "['infinity']"),
        ("'nextval'", "nextval"),
        ("$$call SETVAL(1)$$ /* not pg_read_file */", "call SETVAL(1)"),
    ],
)
def test_postgres_returns_unusual_values(postgres, expression, value):
    assert rows_of(postgres, f"SELECT {expression} AS x") == [{"x": value}]


@pytest.mark.external
def test_postgres_names_the_function_that_it_refuses(postgres):
    result = build_sql_check("sql", postgres).run(
        CheckInput("SELECT 'lastval', NEXTVAL('counter')")
    )
    assert result.feedback.startswith("nextval is not allowed")


@pytest.mark.external
def test_postgres_may_have_other_styles_of_date(postgres, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c DateStyle=German -c IntervalStyle=iso_8601 -c TimeZone=UTC")
    query = "SELECT '02.01.2026'::timestamptz AS day, '1 day'::interval AS span"
    assert rows_of(postgres, query) == [{"day": "2026-01-02 00:00:00+00:00", "span": "P1D"}]


@pytest.mark.external
@pytest.mark.parametrize(("encoding", "stray_byte"), [("SQL_ASCII", "\ufffd"), ("LATIN1", "é")])
def test_postgres_may_have_another_encoding(postgres, encoding, stray_byte):
    with psycopg.connect(postgres, autocommit=True) as db:
        db.execute(f"CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' TEMPLATE template0")
    url = postgres.removesuffix("postgres") + encoding
    with psycopg.connect(url, client_encoding="UTF8") as db:
        db.execute("CREATE TABLE towns AS SELECT 'Köln' AS \"größte\", E'\\351' AS odd")
        db.execute("CREATE TABLE twice AS SELECT * FROM towns UNION ALL SELECT * FROM towns")
    assert "'Köln'" in build_sql_check("sql", url).hints
    rows = rows_of(url, "SELECT * FROM towns WHERE größte = 'Köln'")
    assert rows == [{"größte": "Köln", "odd": stray_byte}]
