"""The judge and the writer are heard, and no pattern speaks in their place."""

import sqlite3
from contextlib import closing

import pytest
from pydantic import BaseModel, model_validator

from tests.scripts import loop, verdict

FINE = verdict(satisfied=True)
POLICY = {"documents": ["Goods go back within 30 days. We give store credit only."]}


@pytest.mark.parametrize(
    ("draft", "stop_reason"),
    [
        ("Thank you for writing to the Support Team.", "approved"),
        ("Thanks for your 45 euros.", "doubted"),
    ],
)
def test_a_name_does_not_overrule_no_claim_and_a_number_raises_a_doubt(draft, stop_reason):
    reply = {"claims": [{"number": 1, "verdict": "no claim"}]}
    result, _, _ = loop([draft, reply], given=POLICY, checks=["grounded"])
    assert result["stop_reason"] == stop_reason


def test_a_paraphrase_blames_no_sentence_and_ends_with_its_draft():
    drafts = [
        "Goods go back within 30 days. You get cash.",
        "Goods go back within 30 days. You get credit.",
    ]
    objection = {"draft": "returned goods are paid out in money", "source": "store credit only"}
    replies = [{"contradictions": [objection], **FINE}, FINE]
    result, _, _ = loop(drafts, replies, POLICY)
    assert [x["span"] for x in result["rounds"][0]["judgements"] if not x["passed"]] == [None]
    assert (result["draft"], result["approved"]) == (drafts[1], True)


class Invoice(BaseModel):
    lines: list[int]
    total: int

    @model_validator(mode="after")
    def adds_up(self):
        if sum(self.lines) != self.total:
            raise ValueError("The lines must add up to the total.")
        return self


def test_the_writer_may_say_that_true_data_cannot_pass():
    replies = [{"lines": [4, 5], "total": 10}, "CANNOT The invoice's own lines give 9, not 10."]
    given = {"task": "Extract the invoice", "documents": ["Pen 4, ink 5. Total 10."]}
    result, writer, _ = loop(replies, given=given, checks=[Invoice])
    assert "CANNOT" in writer.prompts[1]
    assert (result["stop_reason"], result["usage"]["calls"]) == ("doubted", 2)
    assert "own lines give 9" in result["critique"]


def test_a_query_that_rests_on_an_assumption_is_in_doubt(folder):
    with closing(sqlite3.connect("shop.db")) as db, db:
        db.executescript(
            "CREATE TABLE sale (customer, gross, net); INSERT INTO sale VALUES (1, 9, 2), (2, 5, 4)"
        )
    query = "SELECT customer FROM sale ORDER BY gross DESC LIMIT 1"
    reply = {"assumption": "Best means gross, not net.", **FINE}
    result, _, critic = loop(
        [query], [reply], {"task": "Who is our best customer?"}, checks=["sql=shop.db"]
    )
    assert '"assumption"' in critic.prompts[0]
    assert result["stop_reason"] == "doubted" and "gross, not net" in result["doubts"][0]["reason"]


@pytest.mark.parametrize(
    ("task", "is_approved"),
    [
        ('Translate "Hier ist Ihre Zusammenfassung:"', True),
        ("Translate:\n\nHier ist Ihre Zusammenfassung:\n\nKeep it short.", True),
        ("Summarise the news", False),
        ('Summarise: {"name":"kettle"}', False),
    ],
)
def test_a_lead_in_may_be_the_answer(task, is_approved):
    result, _, _ = loop(["Here is your summary:"], [FINE], {"task": task}, max_iters=1)
    assert result["approved"] is is_approved


def test_a_heading_is_not_blamed_for_a_sentence_that_has_its_word():
    objection = {"draft": "Goods go back within 60 days", "source": "within 30 days"}
    draft = "# Goods\n\nGoods go back within 60 days."
    result, _, _ = loop([draft], [{"contradictions": [objection], **FINE}], POLICY, max_iters=1)
    refused = [x["text"] for x in result["rounds"][0]["judgements"] if not x["passed"]]
    assert refused == ["Goods go back within 60 days."]
