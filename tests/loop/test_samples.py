"""`samples`: independent drafts are compared by what they do."""

import ast
import json
import random
import sqlite3
from contextlib import closing

import pytest

from reflection_graph import SetupError, build_graph
from reflection_graph.judge.calls import Call, find_calls, with_neighbours
from reflection_graph.testing import ScriptedModel
from tests.scripts import TASK, loop, verdict

QUERIES = {
    "A": "SELECT name, price FROM teas WHERE price > 3",
    "a": "SELECT price AS p, name FROM teas WHERE price >= 4 ORDER BY name DESC",
    "B": "SELECT name, price FROM teas WHERE price > 6",
    "C": "SELECT name, price FROM teas",
    "0": "SELECT name, price FROM teas WHERE name = 'Matcha'",
    "x": "SELECT nmae FROM teas",
    "u": "SELECT name FROM teas ORDER BY price",
    "d": "SELECT name FROM teas ORDER BY price DESC",
}


@pytest.fixture(autouse=True)
def database(folder):
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE teas (name TEXT, price REAL)")
        db.execute("INSERT INTO teas VALUES ('Sencha', 5), ('Assam', 3), ('Oolong', 8)")
        db.commit()


def sampled(letters, samples=3, verdicts=None, **options):
    drafts = [QUERIES[letter] for letter in letters]
    return loop(drafts, verdicts, checks=["sql=shop.db"], samples=samples, **options)


@pytest.mark.parametrize(
    ("letters", "samples", "winner", "stop", "calls"),
    [
        ("AaB", 3, "A", "approved", 2),
        ("BAa", 3, "A", "doubted", 3),
        ("ABC", 3, "A", "doubted", 3),
        ("AaAaB", 5, "A", "approved", 4),
        ("ABaAA", 5, "A", "approved", 5),
        ("ABCAA", 5, "A", "doubted", 4),
        ("xAa", 3, "A", "approved", 3),
        ("xxAa", 3, "A", "approved", 4),
        ("Axxxx", 3, "A", "doubted", 5),
        ("000", 3, "0", "doubted", 3),
        ("00A", 3, "A", "doubted", 3),
        ("ud", 2, "u", "doubted", 2),
    ],
)
def test_vote_on_queries(letters, samples, winner, stop, calls):
    result, _, _ = sampled(letters, samples)
    assert (result["draft"], result["stop_reason"]) == (QUERIES[winner], stop)
    assert (result["usage"]["calls"], result["iterations"]) == (calls, 1)
    assert bool(result["doubts"]) is (stop == "doubted")
    assert json.loads(json.dumps(result)) == result


def test_disagreement_shows_both_results_and_the_other_draft():
    (doubt,) = sampled("BAB")[0]["doubts"]
    assert "2 of 3 drafts" in doubt["reason"] and doubt["evidence"] == QUERIES["A"]
    assert "1 row (name | price) Oolong | 8.0" in doubt["reason"]
    assert "2 rows (name | price) Sencha | 5.0" in doubt["reason"]


def test_no_sample_sees_another():
    _, writer, _ = sampled("xAa")
    assert writer.prompts[0] == writer.prompts[2]
    assert "no such column" in writer.prompts[1]


def test_revision_has_to_be_confirmed_again():
    result, _, critic = sampled("AaBCB", verdicts=[verdict("critical"), "APPROVE"])
    assert (result["draft"], result["stop_reason"]) == (QUERIES["B"], "doubted")
    assert len(critic.prompts) == 2


def test_budget_keeps_the_draft_but_does_not_approve_it():
    result, _, _ = sampled("Aa", max_calls=1)
    assert (result["draft"], result["approved"]) == (QUERIES["A"], False)
    assert "No more could be drawn" in result["doubts"][0]["reason"]


def test_drafts_that_all_fail_are_a_fault_and_no_doubt():
    result, _, _ = sampled("x", max_iters=1)
    assert (result["approved"], result["doubts"]) == (False, [])
    assert "no such column" in result["critique"]


def test_stronger_model_settles_a_disagreement():
    met = {"criteria": [{"number": 1, "met": True, "quotation": "", "fix": ""}]}
    strong = ScriptedModel([met])
    result, _, _ = sampled("ABA", escalate_to=strong)
    assert result["approved"] and "another gives" in strong.prompts[0]


@pytest.mark.parametrize(
    ("second", "difference"),
    [
        ('{"tags": ["a"], "n": 1.0}', ""),
        ('{"n": 1, "tags": ["b"]}', 'at $.tags[0], this draft gives "a", and another gives "b"'),
        ('{"n": true, "tags": ["a"]}', "at $.n"),
        ('{"n": 1}', "another gives nothing"),
    ],
)
def test_json_is_compared_by_its_values(second, difference):
    result, _, _ = loop(['{"n": 1, "tags": ["a"]}', second], checks=["json"], samples=2)
    assert result["approved"] is (not difference) and difference in result["critique"]


SQUARE = "def square(n):\n    return {}"


@pytest.mark.parametrize(
    ("second", "difference"),
    [
        ("float(n**2)", ""),
        ("n + n", "for square(3), this draft gives 9, and another gives 6"),
        ("{2: 4}[n]", "another gives an exception"),
    ],
)
def test_programs_that_pass_the_tests_are_compared_on_other_calls(folder, second, difference):
    tests = "from solution import square\ndef test_it():\n    assert square(2) == 4"
    (folder / "test_it.py").write_text(tests)
    drafts = [SQUARE.format("n * n"), SQUARE.format(second)]
    result, _, _ = loop(drafts, checks=["pytest=test_it.py"], samples=2, sandbox="none")
    assert result["approved"] is (not difference) and difference in result["critique"]
    assert result["usage"]["calls"] == 2


def test_model_writes_calls_where_nothing_has_any():
    drafts = [SQUARE.format("n * n"), "square(-3)\nsquare(open('x'))", SQUARE.format("n * abs(n)")]
    result, _, _ = loop(drafts, ["APPROVE"], kind="code", samples=2, sandbox="none")
    assert "for square(-3), this draft gives 9, and another gives -9" in result["critique"]


def test_samples_that_could_show_nothing_are_refused_before_any_call():
    with pytest.raises(SetupError, match="temperature 0"):
        build_graph(samples=3, temperature=0)
    model = ScriptedModel(["A note."])
    with pytest.raises(SetupError, match="For prose, leave it out"):
        build_graph(model=model, samples=3).invoke(TASK)
    assert model.prompts == []


def random_value(rng, depth=2):
    kinds = [rng.randint(-9, 9), rng.random(), True, None, "".join(rng.choices("a)'(\"", k=4))]
    if depth:
        items = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        kinds += [items, tuple(items), dict(enumerate(items))]
    return rng.choice(kinds)


@pytest.mark.parametrize("seed", range(60))
def test_calls_are_found_again_and_their_neighbours_keep_types_and_lengths(seed):
    rng = random.Random(seed)
    items = [rng.randrange(9) for _ in range(rng.randrange(20, 30))]
    call = Call("f", (random_value(rng), items, len(items)), {"key": random_value(rng)})
    assert find_calls(f"assert g(1) == sorted({call}), 'f(x)'", {"f"}) == [call]
    for source in with_neighbours([call]):
        first, sequence, length = map(ast.literal_eval, ast.parse(source).body[0].value.args)
        assert (type(first), len(sequence)) == (type(call.arguments[0]), length)
