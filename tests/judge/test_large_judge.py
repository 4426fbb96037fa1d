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
    return {"criteria": items, "contradictions": list(contradictions), "needs": [], **FINE}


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
    result, _, critic = loop(["We give credit."], [reply], GIVEN)
    assert result["approved"] and len(critic.prompts) == 1


@pytest.mark.parametrize("reply", [FINE, "APPROVE", FINE | {"contradictions": []}, itemised(True)])
@pytest.mark.parametrize(("then", "stop"), [(itemised(True, True), "approved"), (FINE, "error")])
def test_an_approval_that_passes_over_a_criterion_is_asked_for_again(reply, then, stop):
    result, _, critic = loop(["We give credit."], [reply, then], criteria=["Short"])
    assert (result["stop_reason"], len(critic.prompts)) == (stop, 2)


@pytest.mark.parametrize("document", ["", "The tool track() returned:\n", POLICY])
@pytest.mark.parametrize(
    ("draft", "said", "approved"),
    [
        ("Your parcel is on its way.", "follows", False),
        ("There is no fee for that.", "follows", False),
        ("I could not find it, but it is on its way.", "follows", False),
        ("I could not find it.", "follows", True),
        ("The results do not mention it.", "follows", True),
        ("We do not charge for data roaming.", "follows", False),
        ("You will not see any fee.", "follows", False),
        ("There is no record of a delay, so it is on time.", "follows", False),
        ("They don't mention a discount.", "follows", True),
        ("Dazu habe ich nichts gefunden.", "silent", True),
    ],
)
def test_only_what_the_sources_lack_needs_no_quotation(document, draft, said, approved):
    given = {"documents": [document], "initial_draft": draft}
    result = loop([support((said, ""))], given=given, checks=["grounded"], max_calls=1)[0]
    assert result["approved"] is approved


def test_grounded_vouches_for_no_draft_that_was_its_own_source():
    result = loop(["Unused."], ["APPROVE"], {"initial_draft": "Tea."}, checks=["grounded"])[0]
    assert result["approved_by"] == ["critic"]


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


@pytest.mark.parametrize(
    ("draft", "said", "quotation", "approved"),
    [
        ("I have no information on a nonprofit discount.", "follows", "", True),
        ("We refund 900 euros.", "follows", "", False),
        ("Return shipping: −€4.90", "stated", "4.90 EUR, deducted", True),
        ("Return shipping: −€5.90", "stated", "4.90 EUR, deducted", False),
    ],
)
def test_claim_may_be_about_the_sources_or_give_their_amount_a_sign(
    draft, said, quotation, approved
):
    given = {"documents": ["A return costs 4.90 EUR, deducted from the refund."]}
    replies = [draft, support((said, quotation))]
    result, _, _ = loop(replies, given=given, checks=["grounded"], max_iters=1)
    assert result["approved"] is approved


def test_users_question_is_not_offered_as_evidence():
    given = GIVEN | {"task": "Is there a nonprofit discount?"}
    replies = ["Nonprofits have a discount.", support(("unsupported", ""))]
    result, _, _ = loop(replies, given=given, checks=["grounded"], max_iters=1)
    assert result["rounds"][0]["judgements"][0]["evidence"] == ""


def test_one_call_gives_the_writer_every_fault():
    broken = [
        {
            "criterion": "Style",
            "description": f"Rule {n}.",
            "severity": "moderate",
            "quotation": "We",
        }
        for n in range(5)
    ]
    reply = support(("unsupported", "")) | itemised(True, False) | {"issues": broken}
    options = {"checks": ["grounded", "include=Ann"], "criteria": ["Warm"], "max_iters": 2}
    result, writer, critic = loop(["We give cash."], [reply], GIVEN, **options)
    assert len(critic.prompts) == 1 and "Ann" not in critic.prompts[0]
    for fault in ("is not supported", "Ann", "Not met: Warm", "Rule 0.", "Rule 4."):
        assert fault in writer.prompts[1].partition("Its problems")[2]
    assert not result["approved"]


def test_reply_on_the_claims_alone_is_followed_by_a_call_for_the_verdict():
    replies = [support(("stated", "store credit")), "APPROVE"]
    result, _, critic = loop(["We give credit."], replies, GIVEN, checks=["grounded"])
    assert (result["approved_by"], len(critic.prompts)) == (["checks", "critic"], 2)


def test_quotation_that_occurs_twice_is_passed_on_and_pinned_nowhere():
    item = {"number": 2, "met": False, "quotation": "Set Up", "fix": "Use sentence case."}
    reply = itemised(True)
    reply["criteria"].append(item)
    draft = "| Set Up | a |\n|---|---|\n\n## Set Up"
    result, _, _ = loop([draft], [reply], criteria=["Headings"], max_iters=1)
    assert result["rounds"][0]["judgements"][1]["span"] is None
    assert '"Set Up"' in result["critique"]


def test_judge_sees_the_schema_and_the_diff_and_no_criterion_for_advice(folder):
    (folder / "schema.json").write_text('{"required": ["total"]}')
    given = {"initial_draft": '{\n"sum": 5\n}'}
    _, writer, critic = loop(
        ['{\n"total": 5\n}'], [FINE], given, checks=["json-schema=schema.json"]
    )
    (prompt,) = critic.prompts
    assert '{"required": ["total"]}' in prompt and '-"sum": 5' in prompt and '+"total": 5' in prompt
    assert "Actionable" not in prompt + writer.prompts[0]


@pytest.mark.parametrize(
    ("given", "keys"),
    [
        ({}, ["task"]),
        ({"criteria": ["Short"]}, ["criteria"]),
        (GIVEN, ["needs", "task", "contradictions"]),
        (GIVEN | {"checks": ["grounded"]}, ["needs", "claims", "task"]),
        (GIVEN | {"kind": "code"}, ["ruling", "criteria", "contradictions"]),
    ],
)
def test_it_is_asked_only_what_the_run_needs(stub, given, keys):
    stub.script("Credit.", json.dumps(support(("stated", "store credit")) | itemised(*[True] * 9)))
    assert build_graph().invoke({"task": "Reply", **given})["approved"]
    request = stub.requests[-1]
    schema = request["response_format"]["json_schema"]["schema"]
    assert {*schema["properties"]} == {*keys, "issues", "is_satisfactory"}
    told = [line.partition(":")[0] for line in request["messages"][0]["content"].splitlines()[2:]]
    assert told == [f'"{key}"' for key in keys]


@pytest.mark.parametrize(
    ("answer", "stop_reason"),
    [("yes", "approved"), ("no", "max_iters"), ("unsure", "doubted"), ("mostly", "max_iters")],
)
def test_with_no_criteria_the_task_has_its_own_answer(answer, stop_reason):
    result, _, _ = loop(["A"], [{"task": answer, **FINE}], max_iters=1)
    (judgement,) = result["rounds"][0]["judgements"]
    assert (result["stop_reason"], judgement["is_task"]) == (stop_reason, True)
