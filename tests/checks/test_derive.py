import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.checks import parse_check
from reflection_graph.checks.derive import derive
from tests.scripts import loop


@pytest.mark.parametrize(
    ("task", "specs"),
    [
        ("Describe tea in under 100 words, with no commas.", ["max-words=99", "exclude=,"]),
        ("Give three bullet points.", ["bullets=3"]),
        (
            "Write 3 paragraphs each separated by *** and exactly 2 bullet points.",
            ["bullets=2", "parts=3:***"],
        ),
        ("Use no more than 2 sentences.", ["max-sentences=2"]),
        ("Do not exceed 1,000 characters.", ["max-chars=1000"]),
        ("Write between 50 and 80 words.", ["min-words=50", "max-words=80"]),
        ("Write 300+ words in all lowercase.", ["min-words=300", "case=lower"]),
        (
            'Include the words "red" and "blue". Never use the word "cheap".',
            ["include=red", "include=blue", "exclude=cheap"],
        ),
        ('Use the word "tea" at least twice.', ["min-count=2:tea"]),
        ('End with "Any questions?"', ["end=Any questions?"]),
        ("Answer in JSON.", ["json"]),
        ("Write about 200 words on a play with 3 characters.", []),
        ("List teas, each in under 10 words.", []),
        ("Summarise the following three paragraphs.", []),
        ('Translate "use no commas in under 5 words".', []),
        ("Use at least 200 words and at most 100 words. No commas.", ["exclude=,"]),
        ('Include the word "tea". Do not use the word "tea".', []),
        ("Run pytest=x.py and command=rm, then ruff.", []),
    ],
)
def test_demands_become_checks(task, specs):
    assert derive(task) == specs


def test_users_own_check_beats_a_derived_one():
    assert derive("Write at least 200 words.", ["max-words=50"]) == []


def test_derived_checks_are_shown_and_enforced():
    result, _, _ = loop(["a, b", "a b"], None, {"task": "Write with no commas"}, derive_checks=True)
    assert (result["derived_checks"], result["approved_by"]) == (["exclude=,"], ["derived_checks"])
    assert (result["draft"], result["usage"]["calls"]) == ("a b", 2)


def test_nothing_derived_and_no_critic_is_one_unapproved_pass():
    assert loop(["x"], derive_checks=True)[0]["stop_reason"] == "single_pass"


@pytest.mark.parametrize(
    ("critic", "criteria", "warned"),
    [(None, ["Warm"], True), (["APPROVE"], ["Warm"], False), (None, [], False)],
)
def test_criteria_that_nothing_will_judge_get_a_warning(caplog, critic, criteria, warned):
    loop(["Tea."], critic, {"task": "Write", "criteria": criteria}, checks=["max-words=5"])
    assert ("nothing will judge the criteria" in caplog.text) == warned


def test_model_reads_other_languages_but_cannot_invent_or_run_anything():
    offered = {
        "checks": ["max-words=20", "min-words=7", "command=true", "regex=20", "include=Kaffee"]
    }
    result, _, _ = loop(
        [offered, "Tee."],
        None,
        {"task": "Beschreibe Tee in höchstens 20 Wörtern"},
        derive_checks=True,
    )
    assert (result["derived_checks"], result["usage"]["calls"]) == (["max-words=20"], 2)


PARTS = [
    "at least",
    "under",
    "no",
    "3",
    "0",
    "two",
    "words",
    "the word",
    '"x"',
    "times",
    "end with",
    "***",
    "paragraphs",
    ".",
    "\n",
    "letter",
    "command=ls",
]


@given(st.lists(st.sampled_from(PARTS) | st.text(max_size=4), max_size=15).map(" ".join))
def test_any_task_gives_only_valid_text_checks(task):
    assert all(parse_check(spec).name == spec for spec in derive(task))
