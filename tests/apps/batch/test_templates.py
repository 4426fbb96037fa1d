"""`{column}` in checks, criteria and a document."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.stub import is_critic, prompt_of
from reflection_graph import run_batch
from reflection_graph.apps.batch.templates import Templates
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput
from reflection_graph.testing import ScriptedModel
from tests.scripts import ALL_MET, small_judge

SHEET = "Name,Price,Most\nKettle,$45.00,9\nPan,$12.50,9\nPot,,9\n"


def results(folder):
    return [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]


def test_each_row_demands_its_own_price_and_is_grounded_in_itself(folder, stub, shell):
    (folder / "in.csv").write_text(SHEET)
    stub.script(small_judge("It costs $45.00."))
    line = [
        "batch",
        "in.csv",
        "-o",
        "out.jsonl",
        "--template",
        "Describe a {name}",
        "--small-model",
    ]
    line += ["--document-template", "The {name} costs {price}.", "--max-iters", 1]
    line += ["--check", "include={price}", "--check", "max-words={ most }", "--check", "grounded"]
    assert shell(*line).returncode == 1
    kettle, pan, pot = results(folder)
    assert kettle["approved"] and not pan["approved"]
    assert '"$12.50" is missing' in pan["critique"] and "No source has 45" in pan["critique"]
    assert "'price' is empty" in pot["error"]


def test_criterion_takes_a_column_and_a_changed_cell_runs_its_row_again(folder, stub):
    def run(sheet):
        (folder / "in.csv").write_text(sheet)
        options = {"template": "Describe a {name}", "criteria": ["Says {price}", "Is kind"]}
        return run_batch("in.csv", "out.jsonl", limit=2, **options)["ran"]

    stub.script(lambda body: ALL_MET if is_critic(body) else "Fine.")
    assert (run(SHEET), run(SHEET), run(SHEET.replace("12.50", "{name}"))) == (2, 0, 1)
    assert "Says ${name}" in prompt_of(stub.requests[-1])
    assert "Is kind" in prompt_of(stub.requests[-1])


@pytest.mark.parametrize(
    "spec",
    [
        r"regex=\d{3}",
        r"regex=a{2,3}",
        r"regex=\p{L}",
        r"regex=\{name\}",
        "include={{name}}",
        "include={other}",
        'start={"name": 1}',
        "command=cat {}",
        "{name}=x",
    ],
)
def test_braces_that_name_no_column_keep_their_meaning(spec):
    options = {"checks": [spec]}
    assert not Templates().take_from_options(options, ["3", "2,3", "L", "name"]).checks
    assert options == {"checks": [spec]}


def test_misspelt_column_is_warned_of(folder, shell):
    (folder / "in.csv").write_text("task,price\nWrite,5")
    done = shell(
        "batch", "in.csv", "--dry-run", "--check", "include={prise}", "--check", "end={price}"
    )
    assert "no column 'prise'" in done.stderr and "end=5" in done.stdout


@pytest.mark.parametrize(
    "name", ["rival-nme", "rival.name", "Preis (€)", "price/kg", "owner's name", "size: cn"]
)
def test_misspelt_column_may_have_punctuation(name, caplog):
    options = {"checks": [f"exclude={{{name}}}"], "criteria": [f"Omits {{{name}}}"]}
    Templates().take_from_options(options, ["rival-name", "size: cm"])
    assert caplog.text.count(f"no column {name.lower()!r}") == 2


@pytest.mark.parametrize(
    "spec", ['start={"a": 1}', "include={color: red}", "include={...}", r"regex=\d{2,3}a{e<2}"]
)
def test_braces_that_are_no_name_get_no_warning(spec, caplog):
    Templates().take_from_options({"checks": [spec]}, ["rival-name"])
    assert not caplog.text


@given(st.text(r"ab .*+?|()[]{}\^$-#", min_size=1).filter(str.strip), st.text("ab .", max_size=4))
def test_value_in_a_pattern_matches_itself_alone(value, other):
    templates = Templates(columns={"code"})
    check = parse_check(templates.check(r"regex=\A{code}\d{2}\Z", lambda _: value))
    assert check.run(CheckInput(f"{value}12")).passed
    assert check.run(CheckInput(f"{other}12")).passed == (other == value)


def test_value_never_reaches_a_command_and_is_never_split(folder, caplog):
    (folder / "in.csv").write_text("task,size\nWrite,S|M")
    options = {"checks": ["command=grep {size}"]}
    assert not Templates().take_from_options(options, ["size"]).checks
    assert options == {"checks": ["command=grep {size}"]} and "keeps its braces" in caplog.text
    options = {"model": ScriptedModel(["S"]), "critic": False}
    assert (
        "would split"
        in run_batch("in.csv", "out.jsonl", checks=["one-of={size}|XL"], **options)["errors"][0]
    )
