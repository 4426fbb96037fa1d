"""Ordinary inputs that a guess could spoil. The rows in `cases/` are model-labelled."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph import Report
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput
from reflection_graph.checks.citations import citation_check
from reflection_graph.checks.fixes import repair_json
from reflection_graph.documents.kinds import KINDS, ReplyContext
from reflection_graph.documents.text import sentences
from tests.scripts import loop


def read_rows(name):
    lines = (Path(__file__).parent / "cases" / f"{name}.jsonl").read_text("utf-8").split("\n")
    return [json.loads(line) for line in lines if line]


def rows(name):
    return pytest.mark.parametrize("row", [row_case(row) for row in read_rows(name)])


def row_case(row):
    needs_sandbox = any(check.startswith("command=") for check in row.get("checks", []))
    return pytest.param(row, marks=[pytest.mark.external] if needs_sandbox else [])


def cites(source, answer):
    check = citation_check([{"id": 1, "title": "", "text": source}], False)
    return check.run(CheckInput(answer)).passed


@rows("drafts")
def test_reply_becomes_the_right_draft(row):
    task = {"task": row["task"], "kind": row.get("kind"), "initial_draft": row.get("earlier")}
    verdicts = ["No.", "APPROVE"] if "earlier" in row else ["APPROVE"]
    checks = row.get("checks", [])
    result, _, _ = loop([row["reply"]], verdicts, task, checks=checks, max_iters=1)
    assert result["approved"] == row.get("approved", result["approved"])
    if result["approved"] or not row.get("or_unapproved"):
        assert result["draft"] == row.get("draft", result["draft"])
        assert all(part in result["draft"] for part in row.get("holds", []))


@rows("checks")
def test_check_reads_as_a_reader_does(row):
    assert parse_check(row["check"]).run(CheckInput(row["text"])).passed == row["passes"]


@rows("citations")
def test_citation_compares_values(row):
    assert cites(row["source"], row["answer"]) == row["passes"]


def test_each_removal_is_on_record_and_in_the_report():
    reply = (
        'Here is the revised version:\n\nJSON:\n```json\n{"a": 1}\n```\n\nChanges made:\n- Fixed'
    )
    result, _, _ = loop(["No JSON.", reply], checks=["json"])
    assert result["draft"] == '{"a": 1}'
    removed = ["Here is the revised version:", "Changes made:\n- Fixed", "JSON:"]
    assert [round_["removed"] for round_ in result["rounds"]] == [[], removed]
    assert "Left out of the draft: Here is the revised version:" in Report(result).html()


FACTS = ["4711", "3.5%", "https://example.com/a?b=1", "Okonkwo"]
PIECES = [
    *(
        "Here is the revised version",
        "Sure! ",
        "I have updated the text",
        "Note: I added ",
        " for ",
    ),
    *("Changes made:\n- ", "Key changes:\n- ", " as the reviewer asked", "Tea.", ":", ". ", "\n\n"),
    *("\n```python\n", "\n```\n", "\ndef f():\n    return ", "\nExample:\n", "\nSELECT ", ";\n"),
]
replies = st.lists(st.sampled_from(PIECES + [f" {fact} " for fact in FACTS]), max_size=12).map(
    "".join
)


@given(replies, st.sampled_from(["text", "code", "sql"]), st.sampled_from(["", "Old."]))
def test_cleaning_drops_no_number_link_or_name_unrecorded(reply, kind, earlier):
    draft = KINDS[kind].extract_draft(reply, ReplyContext("Write for Okonkwo", earlier))
    # Prose keeps them all; of code, the explanation goes on record.
    kept = draft.text if kind == "text" else " ".join([draft.text, *draft.removed])
    assert [fact for fact in FACTS if fact in reply and fact not in kept] == []


scalars = st.none() | st.booleans() | st.integers() | st.text("ab ,:'\"{]\\é", max_size=6)
keys = st.text("ab ,:'\"", max_size=3)
data = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8
)


@given(st.dictionaries(keys, data, min_size=1))
def test_json_fix_keeps_every_key_and_value(value):
    for written in (repr(value), f"```json\n{json.dumps(value)[:-1]},}}\n```"):
        assert json.loads(repair_json(written).text) == value


@given(st.dictionaries(st.text("ab", min_size=1), st.sampled_from(["Li, Jo", '24", red', "a: b"])))
def test_json_fix_never_guesses_where_a_value_ends(value):
    for quote in ("", '"'):
        pairs = ", ".join(f"{key}: {quote}{text}{quote}" for key, text in value.items())
        fixed = repair_json(written := f"{{{pairs}}}").text
        assert fixed == written or json.loads(fixed) == value


passing = {
    "json": data.map(lambda value: json.dumps(value, indent=3)),
    "case=lower": st.text("ab .,\n:'ß", min_size=1).map(lambda text: f"a{text}b"),
    "quoted": st.text("aB .\n“", max_size=20).map(lambda text: f'"a{text}"'),
}


@pytest.mark.parametrize("spec", passing)
@given(drawn=st.data())
def test_text_that_passes_is_returned_unchanged(spec, drawn):
    text = drawn.draw(passing[spec])
    result, _, _ = loop([text], checks=[spec])
    assert (result["draft"], result["approved"]) == (text, True)


@given(st.integers(1000, 10**9), st.sampled_from([",", ".", " ", "\u202f", "'"]), st.integers(1, 9))
def test_number_is_the_same_however_it_is_grouped(number, mark, off):
    source = f"Summe: {number:,} Euro".replace(",", mark)
    assert cites(source, f"It is {number} euros [1].")
    assert not cites(source, f"It is {number + off:,} euros [1].")
    assert not cites(source, f"It is -{number:,} euros [1].")


@given(st.text("aB1 .!?\"'(*)\n-。\ud800", max_size=40))
def test_sentences_lose_no_letter(text):
    assert [*filter(str.isalnum, "".join(sentences(text)))] == [*filter(str.isalnum, text)]


def test_earlier_version_of_the_code_is_on_record_in_one_piece():
    old, new = "def f():\n    x = 1\n    return 0", "def f():\n    x = 1\n    return x"
    draft = KINDS["code"].extract_draft(
        f"```python\n{old}\n```\nBetter:\n```python\n{new}\n```", ReplyContext()
    )
    assert (draft.text, draft.removed) == (new, (f"{old}\nBetter:",))


@pytest.mark.external
def test_writer_of_prose_is_not_told_to_pass_a_command():
    _, writer, _ = loop(["Hi."], checks=["command=true"], kind="email")
    assert "command" not in writer.prompts[0]
