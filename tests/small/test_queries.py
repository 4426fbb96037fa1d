"""How a small model is asked for a query, and about one."""

import sqlite3
from contextlib import closing

import pytest

from benchmarks.stub import prompt_of
from reflection_graph import Prompts, build_graph
from tests.scripts import chance

QUESTION = "How many teas are there?"


@pytest.fixture(autouse=True)
def database(folder):
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE teas (name TEXT)")


def run(stub, yes=0.99, **settings):
    stub.script(lambda body: chance(yes) if body.get("logprobs") else "SELECT COUNT(*) FROM teas")
    settings = {"model": "small", "small_model": True, "checks": ["sql=shop.db"]} | settings
    return build_graph(**settings).invoke({"task": QUESTION})


def test_the_examples_and_the_tables_come_before_the_question(stub):
    run(stub)
    prompt = prompt_of(stub.requests[0])
    assert prompt.index("another database") < prompt.index("CREATE TABLE") < prompt.index(QUESTION)


@pytest.mark.parametrize(
    "settings", [{"small_model": False}, {"prompts": Prompts(sql="Write a query.")}]
)
def test_no_examples_for_a_large_model_or_beside_the_users_prompt(stub, settings):
    run(stub, critic=False, **settings)
    assert "another database" not in prompt_of(stub.requests[0])


@pytest.mark.parametrize(("given", "sent"), [(None, 0.3), (0, 0), (0.9, 0.9)])
def test_the_users_temperature_holds(stub, given, sent):
    run(stub, temperature=given)
    assert stub.requests[0]["temperature"] == sent


@pytest.mark.parametrize("more", [{}, {"samples": 3}, {"checks": ["sql=shop.db", "include=COUNT"]}])
def test_small_judge_cannot_confirm_what_a_query_means(stub, more):
    result = run(stub, **more)
    assert (result["stop_reason"], result["query_rows"]) == ("doubted", [{"COUNT(*)": 0}])
    (doubt,) = result["doubts"]
    assert result["draft"] in doubt["evidence"] and "returned 1 rows" in doubt["evidence"]
    assert sum("logprobs" in body for body in stub.requests) == 1


@pytest.mark.parametrize(
    ("more", "approvers"),
    [
        ({"criteria": ["Counts the teas"]}, ["checks", "critic"]),
        ({"checks": ["sql=shop.db", lambda query: "teas" in query]}, ["checks"]),
        ({"critic": False}, ["checks"]),
    ],
)
def test_query_is_approved_on_the_users_own_terms(stub, more, approvers):
    assert run(stub, **more)["approved_by"] == approvers
