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


@pytest.mark.parametrize(("yes", "stop_reason"), [(0.6, "approved"), (0.45, "doubted")])
def test_the_judge_is_asked_one_question(stub, yes, stop_reason):
    assert run(stub, yes)["stop_reason"] == stop_reason
    assert len(stub.requests) == 2


def test_the_users_criterion_is_judged(stub):
    run(stub, criteria=["Names no tea"])
    assert "Names no tea" in prompt_of(stub.requests[-1])
    assert len(stub.requests) == 3
