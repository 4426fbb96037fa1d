"""Queries that run and are wrong, beside right ones that look much the same."""

import random
import sqlite3
from contextlib import closing

import pytest

from reflection_graph.checks.base import CheckInput
from reflection_graph.checks.sql import build_sql_check
from reflection_graph.documents.io.sql.comparing import have_same_rows
from reflection_graph.documents.io.sql.database import QueryResult
from tests.scripts import loop

SHOP = """
CREATE TABLE customers (id INTEGER, name TEXT, land TEXT, born INTEGER);
INSERT INTO customers VALUES (1, 'Ana', 'DE', 1984), (2, 'Ben', 'DE', 1991), (3, 'Ana', 'FR', 1977);
CREATE TABLE orders (id INTEGER, customer INTEGER, total INTEGER, paid INTEGER);
INSERT INTO orders VALUES (1, 1, 30, 10), (2, 1, 50, 50), (3, 2, 21, 7), (4, 3, 12, 0);
CREATE TABLE teas (id INTEGER, price INTEGER, box INTEGER);
INSERT INTO teas VALUES (1, 5, 4), (2, 7, 6);
CREATE TABLE items (of_order INTEGER, tea INTEGER, quantity INTEGER);
INSERT INTO items VALUES (1, 1, 9), (1, 2, 1), (2, 1, 10), (3, 2, 3), (4, 2, 13);
"""
WITH_ITEMS = "FROM orders o JOIN items i ON i.of_order = o.id"
WITH_PAID = "FROM customers c LEFT JOIN orders o ON o.customer = c.id AND o.paid > 0"
PER_CUSTOMER = (
    "SELECT c.id, COUNT(o.id) FROM customers c LEFT JOIN orders o ON o.customer = c.id "
    "WHERE {} GROUP BY c.id"
)
REPEATED = f"SELECT SUM(o.total) {WITH_ITEMS}"


@pytest.fixture(autouse=True)
def database(folder):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(SHOP)


def checked(query, address="shop.db"):
    return build_sql_check("sql", address).run(CheckInput(query))


@pytest.mark.parametrize(
    ("query", "feedback"),
    [
        ("SELECT SUM(paid) / SUM(total) FROM orders", "write SUM(paid) * 1.0 / SUM(total)"),
        ("SELECT SUM(total) / COUNT(*) FROM orders", "divides integers"),
        ("SELECT paid / total * 100 FROM orders", "write paid * 1.0 / total"),
        ("SELECT ROUND(100 * COUNT(*) / (SELECT COUNT(*) FROM customers), 1) FROM teas", "divides"),
        (
            "WITH n AS (SELECT COUNT(*) AS many FROM orders) SELECT total / many FROM orders, n",
            "divides",
        ),
        ("SELECT COUNT(paid > 0) FROM orders", "also counts the rows"),
        ("SELECT COUNT(CASE WHEN paid > 0 THEN 1 ELSE 0 END) FROM orders", "also counts the rows"),
        ("SELECT name FROM customers WHERE land = 'de'", "Write LOWER(land) = LOWER('de')"),
        ("SELECT name FROM customers WHERE land <> 'de'", "only with other capitals"),
        ("SELECT name FROM customers GROUP BY land", "name stands beside GROUP BY"),
        (f"SELECT o.id {WITH_ITEMS}", "The join with items only repeats rows"),
        (f"SELECT total {WITH_ITEMS} WHERE paid > 0 ORDER BY o.id LIMIT 2", "only repeats rows"),
        ("SELECT SUM(total) FROM orders GROUP BY customer", "Add customer to the SELECT list"),
        ("SELECT land, COUNT(*) FROM customers", "land stands beside COUNT(*)"),
        ("SELECT name AS who, COUNT(*) FROM customers GROUP BY land ORDER BY who", "name stands"),
        ("SELECT * FROM (SELECT land, COUNT(*) FROM customers)", "land stands"),
        (REPEATED, "repeats rows of orders"),
        (PER_CUSTOMER.format("o.paid > 0"), "WHERE o.paid > 0 drops groups"),
        (PER_CUSTOMER.format("born > 0 AND (paid > 9 OR o.id IS NULL)"), "drops groups"),
        (f"SELECT c.id, COUNT(*) {WITH_PAID} GROUP BY c.id", "in orders. Write COUNT(o.customer)"),
        (f"SELECT c.id, COUNT(1) AS n {WITH_PAID} GROUP BY c.id ORDER BY n", "no partner"),
        (f"SELECT customer, SUM(total) {WITH_ITEMS} GROUP BY customer", "repeats rows of orders"),
        (
            "SELECT name, SUM(total) FROM customers c JOIN orders ON customer = c.id "
            "JOIN items ON of_order = orders.id GROUP BY c.id",
            "repeats rows of orders",
        ),
        ("SELECT SUM(total) FROM orders, items WHERE of_order = id", "repeats rows of orders"),
    ],
)
def test_wrong_query_that_runs_is_refused_with_its_cure(query, feedback):
    result = checked(query)
    assert not result.passed and feedback in result.feedback
    assert result.distance < checked("SELECT nothing").distance


@pytest.mark.parametrize(
    "query",
    [
        "SELECT SUM(paid) * 1.0 / SUM(total) FROM orders",
        "SELECT COUNT(CASE WHEN paid > 0 THEN 1 END) FROM orders",
        "SELECT COUNT(total > 0) FROM orders",
        "SELECT name FROM customers WHERE land = 'DE' OR land = 'IT'",
        "SELECT name FROM customers GROUP BY id",
        "SELECT land AS country FROM customers GROUP BY country",
        "SELECT land FROM customers GROUP BY 1",
        f"SELECT DISTINCT o.id {WITH_ITEMS}",
        f"SELECT o.id, quantity {WITH_ITEMS}",
        f"SELECT o.id {WITH_ITEMS} WHERE i.quantity > 0",
        f"SELECT o.id, COUNT(*) {WITH_ITEMS} GROUP BY o.id",
        f"SELECT o.id, COUNT(*) OVER (PARTITION BY o.id) {WITH_ITEMS}",
        f"SELECT * {WITH_ITEMS}",
        "SELECT o.id FROM orders o JOIN customers c ON c.id = o.customer AND c.land = 'DE'",
        "SELECT CAST(SUM(paid) AS REAL) / NULLIF(SUM(total), 0) FROM orders",
        "SELECT born / 10 * 10 AS decade, COUNT(*) FROM customers GROUP BY decade",
        "SELECT SUM(quantity) / 12 FROM items",
        "SELECT quantity / box FROM items JOIN teas ON tea = id",
        "SELECT CAST(SUM(total) / COUNT(*) AS INTEGER) FROM orders",
        "SELECT ABS(RANDOM()) / COUNT(*) FROM orders",
        "SELECT name, SUM(total) FROM customers c JOIN orders ON customer = c.id GROUP BY c.id",
        "SELECT SUM(total) FROM orders GROUP BY customer ORDER BY 1 DESC LIMIT 2",
        "SELECT MAX(land), COUNT(*) FROM customers GROUP BY land",
        "SELECT AVG(spent) FROM (SELECT SUM(total) AS spent FROM orders GROUP BY customer)",
        "SELECT id, MAX(total) FROM orders",
        "SELECT id, MAX(total, paid) FROM orders",
        "SELECT land, COUNT(*) FROM customers WHERE land = 'DE'",
        "SELECT land, COUNT(*) FROM customers GROUP BY 1",
        "SELECT id, SUM(total) OVER (), (SELECT COUNT(*) FROM items) FROM orders",
        f"SELECT SUM(i.quantity) {WITH_ITEMS}",
        f"SELECT tea, SUM(o.total) {WITH_ITEMS} GROUP BY tea",
        f"SELECT SUM(CASE WHEN o.id > 1 THEN o.total ELSE 0 END) {WITH_ITEMS}",
        f"SELECT SUM(CASE WHEN o.paid > 0 THEN 1 ELSE 0 END) {WITH_ITEMS}",
        "SELECT SUM(price * quantity) FROM teas JOIN items ON tea = id",
        "SELECT SUM(price) FROM items JOIN teas ON tea = id",
        "SELECT id FROM orders UNION SELECT COUNT(*) FROM teas",
        "VALUES (1), (2)",
        f"SELECT c.id, COUNT(o.id) {WITH_PAID} GROUP BY c.id",
        f"SELECT land, COUNT(*) {WITH_PAID} WHERE o.id IS NULL GROUP BY land",
        PER_CUSTOMER.format("total > 0"),
        PER_CUSTOMER.format("born > 1980"),
        PER_CUSTOMER.format("paid > 0").replace("LEFT ", ""),
        "SELECT land, COUNT(*) FROM orders LEFT JOIN customers c ON c.id = customer "
        "AND land = 'DE' GROUP BY land",
    ],
)
def test_right_query_passes(query):
    assert checked(query).passed


def test_what_may_be_meant_is_told_to_the_critic():
    query = "SELECT SUM(total) FROM items JOIN orders ON of_order = id"
    result, _, critic = loop([query], ["APPROVE"], checks=["sql=shop.db"])
    assert result["approved"] and "The join repeats rows of orders" in critic.prompts[0]


def test_finding_goes_to_the_writer():
    result, writer, _ = loop(
        [REPEATED, "SELECT SUM(total) AS n FROM orders"], checks=["sql=shop.db"]
    )
    assert result["query_rows"] == [{"n": 113}] and "repeats rows" in writer.prompts[1]


def test_duckdb_divides_exactly_but_repeats_rows_too():
    import duckdb

    with duckdb.connect("shop.duckdb") as db:
        db.execute(SHOP)
    assert checked("SELECT SUM(paid) / SUM(total) FROM orders", "shop.duckdb").passed
    assert "repeats rows" in checked(REPEATED, "shop.duckdb").feedback
    assert "no partner" in checked(f"SELECT COUNT(*) {WITH_PAID}", "shop.duckdb").feedback


@pytest.mark.parametrize("seed", range(30))
def test_rows_are_the_same_in_any_order_and_differ_by_any_cell(seed):
    rng = random.Random(seed)
    rows = [(n, f"name {rng.randrange(3)}", rng.random()) for n in range(rng.randrange(2, 9))]
    columns = rng.sample(range(3), 3)
    moved = [tuple((float(row[0]), *row[1:])[x] for x in columns) for row in reversed(rows)]
    changed = [(*rows[0][:2], None), *rows[1:]]
    one, same, other = (QueryResult(["a", "b", "c"], x, len(x)) for x in (rows, moved, changed))
    assert have_same_rows(one, same) and not have_same_rows(one, same, in_order=True)
    assert not have_same_rows(one, other)
