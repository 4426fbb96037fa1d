"""What counts as a claim, where its evidence is, and which of its values no source has."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.documents import markup
from reflection_graph.judge import claims
from reflection_graph.judge.evidence import Evidence
from reflection_graph.judge.judgements import probability
from reflection_graph.judge.unsourced import SourceFacts, is_same_value
from reflection_graph.small.logprobs import log_odds


def find_claims(draft):
    return claims.find_claims(markup.parse(draft))


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("# Returns\n\nIt is free. Any questions?", ["Returns", "It is free.", "Any questions?"]),
        ("Dear Ms Roy,\n\nIt ships today.", ["Dear Ms Roy,", "It ships today."]),
        ("Hi Tom, it ships today.", ["Hi Tom, it ships today."]),
        ("The steps:\n\n1. Open it.\n2. Fill it.", ["The steps:", "Open it.", "Fill it."]),
        ("**Price**\n\nIt costs 5 EUR.", ["**Price**", "It costs 5 EUR."]),
        ("Run it:\n\n```sh\nmake\n```", ["Run it:", "make"]),
        (
            "It is made of steel and\nholds two litres.",
            ["It is made of steel and holds two litres."],
        ),
        ("| Item | Price |\n|---|---|\n| Mug | 5 |", ["Item | Price", "Item: Mug; Price: 5"]),
        ("営業は九時からです。日曜は休みです。", ["営業は九時からです。", "日曜は休みです。"]),
        ('{"due_date": "2026-03-16", "note": null}', ["The due date is 2026-03-16."]),
        ('{"a": 1, "a": 2}', ["The a is 1.", "The a is 2."]),
        ('```json\n[{"name": "pen", "n": 2}]\n```', ["The name is pen.", "The n of pen is 2."]),
    ],
)
def test_claims(draft, expected):
    assert [claim.text for claim in find_claims(draft)] == expected


def test_a_claim_is_asked_without_its_link_to_the_others():
    found = find_claims("However, they also deliver. No, you cannot leave yet. Yes, it is.")
    assert [x.alone for x in found] == ["They deliver.", "You cannot leave yet.", "Yes, it is."]


PIECES = ["It is 5.", "Why?", "\n", "\n\n", "\r\n", " ", "- ", "# ", "| a ", "```", "é", "e\u0301"]
PIECES += ["Dear Al,", "Regards,", "。", "{", '"', "> ", "1. ", "word", "\t", "\x0c", "\u2028"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_claims_stand_in_order_and_where_they_say(draft):
    place = 0
    for claim in find_claims(draft):
        assert place <= claim.start < claim.end <= len(draft)
        there = draft[claim.start : claim.end]
        assert claim.text.split() == there.split() or "|" in there or ">" in there
        place = claim.end


LEAVES = st.integers() | st.booleans() | st.text('ab" :,{\\', max_size=4).map("x{}".format)
JSON = st.recursive(
    LEAVES, lambda x: st.lists(x) | st.dictionaries(st.text('k":'), x), max_leaves=8
)


@given(JSON, st.sampled_from([None, 2]))
def test_every_json_value_is_a_claim_at_its_place(value, indent):
    def leaves(x):
        inner = x.values() if isinstance(x, dict) else x if isinstance(x, list) else None
        return [x] if inner is None else [leaf for item in inner for leaf in leaves(item)]

    draft = json.dumps([value], indent=indent)
    assert [json.loads(draft[c.start : c.end]) for c in find_claims(draft)] == leaves(value)


@pytest.mark.parametrize(
    "draft",
    [
        "Of course we will refund you.",
        "Your refund of 500 EUR will be paid as follows:",
        "We will refund you in full:",
        "Thanks!\n\n- Full refund approved",
        "Thank you.\n\nRefund: Approved",
        "**Your full refund has been approved**",
        "Your 500 EUR refund was sent today, did you get it?",
        "We will refund you by Friday.\n---",
    ],
)
def test_a_statement_does_not_hide_in_the_form_of_a_greeting_or_heading(draft):
    assert "refund" in find_claims(draft)[-1].text.lower()


@pytest.mark.parametrize(
    ("source", "claim", "lacking"),
    [
        ("It is five days late.", "It is 5 days late.", []),
        ("It is five days late.", "It is nine days late.", ["nine"]),
        ("It costs 1,200.50 EUR.", "It costs 1200.5 EUR [3].", []),
        ("Sales were 2 million.", "Sales were 2,000,000.", []),
        ("Payable by 16 March 2026.", "The due is 2026-03-16.", []),
        ("Sent on 3 March, due on 16 April.", "It is due on March 16.", ["March 16"]),
        ("Open until 22:00.", "It is open until 10 pm.", []),
        ("It starts at 2 pm.", "Es beginnt um 16 Uhr.", ["16"]),
        ("Results for Q4 2020.", "In 4Q 2020 it rose.", []),
        ("Results for the fourth quarter.", "In 4Q it rose.", []),
        ("SALE ENDS 5 APRİL", "It ends on April 5.", []),
        ("Olga moves to Graz.", "It is in Vienna that Olga works.", ["Vienna"]),
        ("Guests like the soup.", "One guest liked it.", []),
    ],
)
def test_values_and_names_that_no_source_has(source, claim, lacking):
    assert SourceFacts(source).lacks(claim) == lacking


@given(st.text("0123456789 .,:-/%$aMpm", max_size=20).map("It was {} in May.".format))
def test_a_source_lacks_nothing_of_itself(source):
    assert SourceFacts(source).lacks(source) == []


@pytest.mark.parametrize(
    ("written", "answer", "same"),
    [
        ("350", "X = 350", True),
        ("350", "200 + 150 = 350", True),
        ("200", "200 + 150 = 350", False),
        ("seven", "7", True),
        ("2026-03-05", "5 March 2026", True),
        ("2026-03-05", "2026-02-09", False),
        ("California", "X = California", True),
        ("Zanzibar", "Leeds", False),
        ("2", "2", True),
        ("380", "I cannot tell", False),
    ],
)
def test_a_value_that_the_judge_worked_out(written, answer, same):
    assert is_same_value(written, answer) is same


@given(st.permutations(["Shops open at nine.", "Shops close early.", "Shops sell kettles."]))
def test_the_rare_word_picks_the_evidence(sentences):
    assert Evidence([" ".join(sentences)]).nearest("Shops stock a kettle") == "Shops sell kettles."


def test_words_in_a_row_beat_the_same_number_apart():
    evidence = Evidence(["One bag is free. A second bag costs 45 euros."])
    assert evidence.nearest("A second bag is sent for free.") == "A second bag costs 45 euros."


def test_spellings_of_an_answer_add_up_and_an_unlisted_one_is_unlikely():
    assert log_odds({"Yes": 0.3, " yes": 0.3, "No": 0.2, "The": 0.2}) == pytest.approx(math.log(3))
    assert probability(log_odds({"No": 0.99, "The": 0.001})) == pytest.approx(0.001, abs=1e-4)
    assert probability(log_odds({"Yes": 1.0})) > 0.999
