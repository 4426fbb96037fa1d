"""Which values of a database a model is sent."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from reflection_graph.documents.privacy.rows import MASK, columns_to_sample, mask_row
from tests.scripts import loop

USERS = [
    ("Ada Byron", "1 Elm Street", "asthma", "ada@example.org", "hunter2", 4821, "DE"),
    ("Bob Stone", "1 Elm Street", "asthma", "bob@example.org", "letmein", 7733, "DE"),
    ("Ada Byron", "1 Elm Street", "gout", "cy@example.org", "qwerty1", 9102, "DE"),
    ("Di Lowell", "9 Oak Avenue", "gout", "di@example.org", "dragon9", 5566, "FR"),
]
SECRETS = ["@example.org", "hunter2", "letmein", "4821"]


@pytest.fixture(autouse=True)
def database(folder):
    with closing(sqlite3.connect("shop.db")) as db, db:
        db.execute("CREATE TABLE users (name, address, diagnosis, contact, password, pin, land)")
        db.executemany("INSERT INTO users VALUES (?, ?, ?, ?, ?, ?, ?)", USERS)
        db.execute("CREATE TABLE orders (state, total)")
        db.execute("INSERT INTO orders VALUES ('paid', 5), ('paid', 7), ('open', 1), ('open', 2)")
        db.execute("CREATE TABLE settings (name, value)")
        db.execute("INSERT INTO settings VALUES ('smtp_password', 'hunter2'), ('theme', 'dark')")


def prompts_for(*queries, **options):
    result, writer, critic = loop(queries, ["APPROVE"], **{"checks": ["sql=shop.db"]} | options)
    return result, "".join(writer.prompts), "".join(critic.prompts)


@pytest.mark.parametrize(
    "name", ["cc_number", "social_security_number", "tel", "mfa_seed", "pword"]
)
def test_private_column_under_another_name_is_masked(name):
    row = mask_row([name, "keyword", "card_type"], ["0123", "sql", "visa"], "", [])
    assert row == [MASK, "sql", "visa"]


def test_people_and_settings_give_no_samples():
    assert columns_to_sample(["customer", "ship_to", "condition", "customer_type"]) == [
        "customer_type"
    ]
    assert columns_to_sample(["option_name", "option_value"]) == columns_to_sample(["k", "v"]) == []


def test_sample_values_are_categories_only():
    _, to_writer, _ = prompts_for("SELECT SUM(total) FROM orders")
    values = [line for line in to_writer.splitlines() if ": '" in line]
    assert values == ["users.land: 'DE', …", "orders.state: 'paid', 'open'"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM users",
        "SELECT password AS p FROM users",
        "SELECT name || ':' || password AS login FROM users",
        "SELECT pin AS n FROM users",
        "WITH u(a) AS (SELECT password FROM users) SELECT a FROM u",
        "SELECT p FROM (SELECT lower(password) p FROM users)",
        "SELECT state FROM orders WHERE 0 UNION SELECT password FROM users",
        "SELECT * FROM settings",
        "SELECT value FROM settings WHERE name = 'smtp_password'",
    ],
)
def test_critic_gets_no_private_value_and_the_user_gets_all(query):
    result, _, to_critic = prompts_for(query)
    assert "[private]" in to_critic and not any(secret in to_critic for secret in SECRETS)
    assert any(secret in str(result["query_rows"]) for secret in SECRETS)


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("SELECT * FROM users", "Ada Byron"),
        ("SELECT land, COUNT(password) AS passwords FROM users GROUP BY land", "DE | 3"),
        ("SELECT name FROM users WHERE password = 'dragon9'", "Di Lowell"),
    ],
)
def test_critic_still_gets_the_rest(query, shown):
    assert shown in prompts_for(query)[2]


def test_error_of_the_database_quotes_no_private_value():
    with duckdb.connect("shop.duckdb") as db:
        db.execute("CREATE TABLE users AS SELECT 'hunter2' AS password")
    _, to_writer, _ = prompts_for("SELECT password::INT FROM users", checks=["sql=shop.duckdb"])
    assert "Could not convert" in to_writer and "hunter2" not in to_writer
