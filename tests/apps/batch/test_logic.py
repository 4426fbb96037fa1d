"""A batch that is run again after one of the user's own checks has changed."""

import csv
from pathlib import Path

import pytest

from reflection_graph import run_batch
from reflection_graph.testing import ScriptedModel


@pytest.fixture
def run(folder):
    Path("in.csv").write_text("task\ntea\ntin")

    def answer(messages):
        return "Yes" if "?" in messages[-1].text else messages[-1].text[:3]

    def run(source, **names):
        exec(source, names)
        options = {"critic": False, "checks": [names["fine"]], "max_iters": 1}
        summary = run_batch("in.csv", "out.csv", model=ScriptedModel([answer]), **options)
        with Path("out.csv").open(encoding="utf-8-sig") as file:
            return summary["ran"], [row["approved"] for row in csv.DictReader(file)]

    return run


def test_changed_function_judges_the_rows_again_and_the_same_one_does_not(run):
    lenient, strict = (
        f"def fine(draft): return draft in {x}" for x in ({"tea", "tin"}, {"tea", "x"})
    )
    assert run(lenient) == (2, ["true", "true"])
    assert run(f"# A comment.\n{lenient}") == (0, ["true", "true"])
    assert run(strict) == (2, ["true", "false"])
    assert run(lenient) == (2, ["true", "true"])


def test_changed_helper_withdraws_the_approvals_that_it_would_not_give(run):
    source = "def fine(draft): return helper(draft)"
    assert run(source, helper=lambda draft: True) == (2, ["true", "true"])
    assert run(source, helper=lambda draft: draft == "tea") == (1, ["true", "false"])


def test_function_that_asks_a_model_is_known_by_its_code_and_its_texts(run):
    source = "def fine(draft, ask): return ask(QUESTION) == 'Yes'"
    assert [run(source, QUESTION=x)[0] for x in ("Kind?", "Kind?", "True?")] == [2, 0, 2]
