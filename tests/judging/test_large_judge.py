"""The judge that answers in one structured call."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from reflection_graph import Report, build_graph
from reflection_graph.testing import ScriptedModel
from tests.scripts import loop, verdict

POLICY = "Unused items get a refund within 30 days. After that we give store credit only."
GIVEN = {"documents": [POLICY]}
FINE = verdict(satisfied=True)


def support(*pairs):
    items = [{"number": n, "verdict": v, "quotation": q} for n, (v, q) in enumerate(pairs, 1)]
    return {"claims": items}


def itemised(*met, contradictions=()):
    items = [
        {"number": n, "met": x, "quotation": "", "fix": "Add it."} for n, x in enumerate(met, 1)
    ]
    return {"criteria": items, "contradictions": list(contradictions), **FINE}


def grounded(draft, *replies):
    """With no critic, the writer's model answers."""
    return loop([draft, *replies], given=GIVEN, checks=["grounded"], max_iters=1)[0]


@pytest.mark.parametrize(
    ("draft", "said", "quotation", "fault"),
    [
        ("We give credit.", "stated", "we give store credit only", ""),
        ("We give credit.", "stated", "Unused items ... store credit", ""),
        ("We give cash.", "stated", "we give cash", "quotation is in no source"),
        ("We give cash.", "follows", "we", "quotation is in no source"),
        ("We give cash.", "stated", "", "quotation is in no source"),
        ("We give cash.", "unsupported", "we give store credit only", "store credit only"),
        ("We give cash.", "probably", "we give store credit only", "is not supported"),
        ("You have 45 days.", "stated", "within 30 days", "No source has 45."),
        ("From day 31 it is credit.", "follows", "within 30 days", ""),
        ("We hope to see you.", "no claim", "", ""),
    ],
)
def test_a_claim_needs_a_true_quotation(draft, said, quotation, fault):
    result = grounded(draft, support((said, quotation)))
    assert result["approved"] is (not fault) and fault in result["critique"]
    assert result["usage"]["calls"] == 2


@pytest.mark.parametrize("reply", [support(("stated", "store credit")), "APPROVE", FINE, ""])
def test_a_claim_that_the_reply_leaves_out_is_not_approved(reply):
    result = grounded("We give credit. We give cash.", reply)
    assert (result["approved"], result["stop_reason"]) == (False, "error")
    assert "could not be judged" in result["error"]


def test_an_unmet_criterion_outweighs_the_overall_verdict():
    result, _, critic = loop(["A"], [itemised(True, False)], criteria=["Has a price"], max_iters=1)
    assert "1. Does what the task asks\n2. Has a price" in critic.prompts[0]
    assert result["critique"] == "- Not met: Has a price. Add it."
    assert [found["passed"] for found in result["rounds"][0]["judgements"]] == [True, False]


def test_a_criterion_that_the_reply_skips_is_asked_again():
    result, _, critic = loop(["A"], [itemised(True), itemised(True, True)], criteria=["Short"])
    assert result["approved"] and len(critic.prompts) == 2


@pytest.mark.parametrize("quotation", ["Unused items get a refund within 30 days.", "No refunds!"])
def test_a_contradiction_is_placed_and_only_true_words_are_shown(quotation):
    found = {"draft": "a refund is due", "source": quotation}
    draft = "It arrived. <b>A refund is due.</b>"
    result, _, _ = loop([draft], [itemised(True, contradictions=[found])], GIVEN, max_iters=1)
    (doubted,) = (x for x in result["rounds"][0]["judgements"] if not x["passed"])
    assert not result["approved"] and "A refund is due." in draft[slice(*doubted["span"])]
    assert doubted["evidence"] == "Unused items get a refund within 30 days."
    page = Report(result).html()
    assert "<mark>&lt;b&gt;A refund is due." in page and f"<q>{doubted['evidence']}</q>" in page


@pytest.mark.parametrize("reply", [FINE, "APPROVE"])
def test_a_critic_that_answers_in_the_older_forms_takes_one_call(reply):
    result, _, critic = loop(["We give credit."], [reply], GIVEN, criteria=["Short"])
    assert result["approved"] and len(critic.prompts) == 1


def test_the_critic_sees_the_original_and_is_told_when_it_is_untouched():
    _, _, critic = loop(["Short."], [verdict("critical"), FINE], {"initial_draft": "A long one."})
    assert ["own text, unchanged" in prompt for prompt in critic.prompts] == [True, False]
    assert "A long one.\n</original" in critic.prompts[1]


def test_revise_holds_with_checks_alone_and_against_a_writer_that_copies():
    options = {"given": {"initial_draft": "Old."}, "checks": ["max-words=5"], "revise": True}
    assert loop(["New."], **options)[0]["draft"] == "New."
    assert not loop(["Old."], **options)[0]["approved"]


@pytest.mark.parametrize(
    ("draft", "given", "reply"),
    [
        ("# We refund you", GIVEN, itemised(True, contradictions=[{"draft": "We refund you"}])),
        ("We refund you.", {}, itemised(True, contradictions=[{"draft": "We refund you"}])),
        ("We refund you.", GIVEN, {"contradictions": [{"draft": "We refund you"}], **FINE}),
        ("We refund you.", GIVEN, itemised(True) | {"contradictions": {"draft": "We refund you"}}),
    ],
)
def test_a_reported_contradiction_is_never_lost(draft, given, reply):
    result, _, _ = loop([draft], [reply], given, max_iters=1)
    assert not result["approved"] and "We refund you" in result["critique"]
    assert "We refund you" in Report(result).html()


def test_a_contradiction_stands_while_its_sentence_does():
    replies = [itemised(True, contradictions=[{"draft": "We refund you."}]), itemised(True)]
    result, _, _ = loop(["We refund you.", "It came. We refund you."], replies, GIVEN, max_iters=2)
    assert not result["approved"]


def test_the_limit_on_claims_holds_where_each_is_asked_about():
    draft = json.dumps(list(range(5001)))
    assert "Split it up" in grounded(draft)["error"]
    assert loop([draft], [FINE], GIVEN)[0]["approved"]


def test_the_users_draft_does_not_ground_its_own_revision():
    given = {"documents": ["We write plainly."], "initial_draft": "Happily, we open on 5 May."}
    vouches = support(("stated", "we open on 5 May"))
    result, _, _ = loop(
        ["We open on 5 May."], [vouches], given, checks=["grounded", "max-words=5"], max_iters=1
    )
    assert not result["approved"]
    assert [x["name"] for x in result["rounds"][-1]["checks"] if not x["passed"]] == ["grounded"]


def test_new_paragraphs_are_a_revision():
    given = {"initial_draft": "One. Two."}
    assert loop(["One.\n\nTwo."], [FINE], given, revise=True)[0]["approved"]


def test_a_fact_that_a_reviewer_gives_is_a_source():
    replies = ["We give credit.", support(("stated", "store credit"))]
    replies += ["Call 555 0100.", support(("stated", "number, 555 0100"))]
    options = {"critic": False, "checks": ["grounded"], "checkpointer": InMemorySaver()}
    graph = build_graph(model=ScriptedModel(replies), review=True, **options)
    thread = {"configurable": {"thread_id": "1"}}
    graph.invoke({"task": "Reply", **GIVEN}, thread)
    result = graph.invoke(Command(resume={"feedback": "Give our number, 555 0100."}), thread)
    assert result["draft"] == "Call 555 0100." and result["rounds"][-1]["approved"]
