"""The judge that is read by its token probabilities, through a server on loopback."""

import json

import pytest

from benchmarks.stub import Fail, Say, prompt_of
from reflection_graph import Prompts, build_graph
from tests.scripts import chance, small_judge

POLICY = "Unused items get a refund within 30 days. After that we give store credit only."
WRONG = "Your tent arrived. We will issue a full refund."
RIGHT = "Your tent arrived. We give store credit."
GIVEN = {"task": "Reply to the customer.", "documents": [POLICY]}


def run(given=GIVEN, **options):
    return build_graph(**{"model": "small", "small_model": True} | options).invoke(given)


def asked(stub, phrase):
    return [prompt for prompt in map(prompt_of, stub.requests) if phrase in prompt]


def test_an_unsupported_sentence_is_named_with_its_evidence_and_mended(stub, call):
    stub.script(small_judge(WRONG, RIGHT, doubts=["full refund"]))
    graph = build_graph(model="small", small_model=True, critic=False)
    result = call(graph, GIVEN | {"checks": ["grounded"]})
    assert (result["draft"], result["approved_by"]) == (RIGHT, ["checks"])
    fine, doubted = result["rounds"][0]["judgements"]
    assert fine["passed"] and not doubted["passed"] and doubted["probability"] < 0.05
    assert WRONG[slice(*doubted["span"])] == "We will issue a full refund."
    assert doubted["evidence"] == "Unused items get a refund within 30 days."
    assert asked(stub, 'refund." is not supported. The source says: "Unused items get a refund')
    assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize("checks", [["grounded"], []])
def test_a_sentence_is_judged_once_and_keeps_its_place(stub, checks):
    stub.script(small_judge(WRONG, "We give store credit. Your tent arrived.", doubts=["full"]))
    result = run(checks=checks)
    assert len([p for p in asked(stub, "Yes or No") if p.endswith(": Your tent arrived.")]) == 1
    kept = result["rounds"][1]["judgements"][1]
    assert result["approved"] and result["draft"][slice(*kept["span"])] == "Your tent arrived."


@pytest.mark.parametrize(
    ("first", "second", "stop_reason", "times_asked"),
    [
        (0.4, {"Acc": 0.95, "Error": 0.05}, "approved", 1),
        (0.6, {"Acc": 0.05, "Error": 0.95}, "doubted", 1),
        (0.05, {"Acc": 0.001, "Error": 0.999}, "max_iters", 1),
        (0.6, {"Fehler": 0.99, "Error": 0.01}, "approved", 1),
        (0.9, {"Acc": 0.05, "Error": 0.95}, "approved", 0),
    ],
)
def test_only_a_doubtful_claim_is_asked_about_in_a_second_way(
    stub, first, second, stop_reason, times_asked
):
    def reply(body):
        if "Accurate or Error" in prompt_of(body):
            return Say("Acc", finish="length", odds=second)
        if "polite phrase" in prompt_of(body):
            return chance(0.001)
        return chance(first) if body.get("logprobs") else "We give store credit."

    stub.script(reply)
    result = run(checks=["grounded"], critic=False, max_iters=1)
    assert result["stop_reason"] == stop_reason
    assert len(asked(stub, "Accurate or Error")) == times_asked


def test_a_pass_is_one_call_with_all_its_tokens(stub):
    stub.script(small_judge(RIGHT))
    usage = run(criteria=["Kind", "Brief"], max_calls=2)["usage"]
    assert usage["calls"] == 2 and len(stub.requests) == 10
    assert usage["input_tokens"] == sum(len(prompt_of(body)) // 4 for body in stub.requests)


def test_the_token_budget_holds_within_a_pass(stub):
    stub.script(small_judge(" ".join(f"It is {letter}at." for letter in "bcefhmprsv")))
    result = run(max_total_tokens=700)
    assert (result["stop_reason"], result["approved"]) == ("budget", False)
    assert result["usage"]["input_tokens"] + result["usage"]["output_tokens"] <= 700


def test_writer_and_judge_share_the_documents_as_a_prefix(stub):
    stub.script(small_judge(RIGHT))
    run(checks=["grounded"])
    prompts = [prompt for prompt in map(prompt_of, stub.requests) if POLICY in prompt]
    openings = {prompt[: prompt.index(POLICY)] for prompt in prompts}
    assert len(prompts) > 2 and len(openings) == 1


def test_questions_never_stream(stub):
    stub.script(small_judge(RIGHT))
    events = build_graph(model="small", small_model=True).stream(GIVEN, stream_mode="messages")
    assert "".join(message.text for message, _ in events) == RIGHT


def test_each_criterion_and_the_task_get_a_verdict(stub):
    stub.script(small_judge("Hello there, world.", doubts=["Names a price"]))
    result = run({"task": "Write"}, criteria=["Is kind", "Names a price"], max_iters=1)
    verdicts = {x["text"]: x["passed"] for x in result["rounds"][0]["judgements"]}
    assert verdicts == {"Does what the task asks": True, "Is kind": True, "Names a price": False}
    assert result["critique"] == "- Not met: Names a price."


def test_a_broad_criterion_is_split_once_and_with_no_draft_in_view(stub):
    questions = "1. Does the answer rhyme?\n2. Does the answer name the sea?"
    judge = small_judge("A first poem.", "A second poem.", doubts=["rhyme", "the sea"])
    stub.script(lambda body: questions if "yes/no questions" in prompt_of(body) else judge(body))
    result = run({"task": "Rhyme"}, criteria=["Follows the instructions"], max_iters=2)
    (drawn,) = asked(stub, "yes/no questions")
    assert "poem" not in drawn and "Does the answer rhyme? No." in result["critique"]
    for round_ in result["rounds"]:
        assert len(round_["judgements"][1]["questions"]) == 2


@pytest.mark.parametrize(("worked_out", "approved"), [("350", True), ("380", False)])
def test_a_new_number_passes_only_if_the_judge_finds_it_too(stub, worked_out, approved):
    stub.script(small_judge("You owe 350 EUR.", values=worked_out))
    given = {"task": "Bill it", "documents": ["Design, 200 EUR. Print, 150 EUR."]}
    result = run(given, checks=["grounded"], critic=False, max_iters=1)
    assert result["approved"] is approved
    assert ("No source has 350." in result["critique"]) is not approved
    assert "350" not in asked(stub, "Work out X")[0]


def test_a_name_that_no_source_has_is_caught_however_sure_the_judge_is(stub):
    stub.script(small_judge("We send the credit to Zanzibar."))
    assert "No source has Zanzibar." in run(checks=["grounded"], max_iters=1)["critique"]


def test_a_new_number_does_not_contradict_a_style_guide(stub):
    stub.script(small_judge("We open on 5 May."))
    assert run({"task": "Write", "documents": ["We write plainly."]})["approved"]


def test_a_courtesy_needs_no_source(stub):
    stub.script(small_judge("Thank you for writing. We give credit.", doubts=["Thank"]))
    assert run(checks=["grounded"])["approved"]


def test_facts_in_the_task_count(stub):
    stub.script(small_judge("The mug weighs 62 g."))
    assert run({"task": "Describe the mug: 62 g"}, checks=["grounded"], critic=False)["approved"]
    assert "Describe the mug: 62 g" in asked(stub, "Claim:")[0]


@pytest.mark.parametrize(
    ("task", "options", "drafts"),
    [("Shorten it", {}, 1), ("Tell them", {}, 0), ("Tell them", {"revise": True}, 1)],
)
def test_an_untouched_draft_is_no_finished_job(stub, task, options, drafts):
    stub.script(small_judge("We are late."))
    result = run({"task": task, "initial_draft": "We are, alas, late."}, **options)
    assert (result["stop_reason"], result["iterations"]) == ("doubted", drafts)
    assert len(asked(stub, "We are, alas, late.\n</original")) == 3 * drafts


@pytest.mark.parametrize("checks", [["grounded"], []])
def test_a_wrong_original_does_not_vouch_for_itself(stub, checks):
    stub.script(small_judge("You get a full refund.", doubts=["full refund"]))
    result = run(GIVEN | {"initial_draft": WRONG}, checks=checks, max_iters=1)
    questions = [prompt for prompt in asked(stub, "Yes or No") if prompt.endswith("full refund.")]
    assert not result["approved"] and questions
    assert all(prompt.count("full refund") == 1 for prompt in questions)


def test_grounded_does_not_read_the_original_as_a_source(stub):
    stub.script(small_judge("We only give store credit.", doubts=["full refund"]))
    own = "We give credit. We will issue a full refund."
    assert run(GIVEN | {"initial_draft": own}, checks=["grounded"])["approved"]
    last = asked(stub, "Claim:")[-1]
    assert "We give credit." not in last


@pytest.mark.parametrize(("threshold", "approved"), [(0.5, True), (0.99, False)])
def test_the_threshold_decides(stub, threshold, approved):
    stub.script(lambda body: chance(0.9) if body.get("logprobs") else "It costs 30.")
    assert run(checks=["grounded"], threshold=threshold, max_iters=1)["approved"] is approved


@pytest.mark.parametrize("checks", [["grounded"], []])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Say("Yes"), "no token probabilities"),
        (Say("Hm", odds={"<think>": 0.98, "Yes": 0.02}), "neither yes nor no"),
        (Fail(400, "logprobs is not supported"), "logprobs is not supported"),
    ],
)
def test_a_judge_that_fails_never_approves(stub, checks, reply, cause):
    stub.script(RIGHT, reply)
    result = run(checks=checks)
    assert (result["approved"], result["stop_reason"], result["draft"]) == (False, "error", RIGHT)
    assert "could not be judged" in result["error"] and cause in result["error"]


def test_sources_that_overflow_are_excerpted_and_the_round_says_so(stub, caplog):
    filler = " ".join(f"Shelf {n} holds boxes." for n in range(400))
    judge, too_long = small_judge(RIGHT), Fail(400, "maximum context length is 512 tokens")
    stub.script(lambda body: too_long if len(prompt_of(body)) > 2000 else judge(body))
    given = {"task": "Reply", "documents": [f"{filler} {POLICY} {filler}"]}
    result = run(given | {"initial_draft": "We give store credit."}, checks=["grounded"])
    assert result["approved"] and "nearest passages" in caplog.text
    assert "nearest passages" in result["rounds"][0]["judgements"][0]["note"]
    assert "store credit only" in asked(stub, "Claim:")[-1]


def test_ollama_gives_probabilities_too(stub, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", stub.host)
    stub.script(small_judge(WRONG, RIGHT, doubts=["full refund"]))
    result = run(model="ollama:tiny", checks=["grounded"])
    assert result["approved"] and result["rounds"][0]["judgements"][1]["probability"] < 0.05


def test_a_replaced_critic_prompt_is_asked_as_it_stands(stub):
    stub.script(RIGHT, "APPROVE")
    result = run(prompts=Prompts(critic="Say APPROVE if it is fine."), checks=["include=tent"])
    assert result["approved"] and len(stub.requests) == 2
    assert stub.requests[1]["messages"][0]["content"] == "Say APPROVE if it is fine."


OWN = "We give store credit. Credit lasts a year."


def unsure_judge(*drafts, **options):
    """It is unsure of the year."""
    usual = small_judge(*drafts, **options)

    def reply(body):
        asked = body["messages"][-1]["content"]
        is_claim = asked.endswith("Claim: Credit lasts a year.")
        return chance(0.15) if is_claim and body.get("logprobs") else usual(body)

    return reply


@pytest.mark.parametrize("critic", [None, False])
@pytest.mark.parametrize("more", ["", " We will issue a full refund."])
def test_doubt_bars_approval_but_changes_no_word_of_the_user(stub, more, critic):
    stub.script(unsure_judge("DROP", doubts=["full refund"]))
    result = run(GIVEN | {"initial_draft": OWN + more}, checks=["grounded"], critic=critic)
    assert (result["draft"], result["approved"], result["stop_reason"]) == (OWN, False, "doubted")
    assert "Credit lasts a year." in result["critique"] and result["iterations"] == bool(more)


def test_doubt_does_not_hide_an_order(stub):
    stub.script(unsure_judge("We give store credit."))
    result = run(GIVEN | {"task": "Shorten it", "initial_draft": OWN}, checks=["grounded"])
    assert (result["draft"], result["approved"]) == ("We give store credit.", True)


def test_unsure_claim_with_a_number_that_no_source_has_is_a_fault(stub):
    stub.script(lambda body: chance(0.1) if body.get("logprobs") else "DROP")
    own = "We give store credit. Refunds take 99 days."
    result = run(GIVEN | {"initial_draft": own}, checks=["grounded"], critic=False)
    assert (result["draft"], result["stop_reason"]) == ("We give store credit.", "doubted")


@pytest.mark.parametrize(
    ("doubted", "criteria", "approved"),
    [
        ("Criterion: Agrees", [], True),
        ("Statement: The sources", [], False),
        ("Criterion: Agrees", ["Agrees with the sources"], False),
    ],
)
def test_research_asks_each_claim_whether_it_agrees_and_not_the_whole_again(
    stub, doubted, criteria, approved
):
    stub.script(small_judge("The sources do not say.", doubts=[doubted]))
    given = {"task": "When was the shop founded?", "criteria": criteria}
    result = run(given, sources=lambda query: [POLICY], max_iters=1)
    assert result["approved"] is approved


@pytest.mark.parametrize(
    ("draft", "stop_reason"),
    [("The sources do not say.", "doubted"), ("We give store credit [1].", "max_iters")],
)
def test_answer_that_the_sources_lack_is_in_doubt_and_not_rewritten(stub, draft, stop_reason):
    stub.script(small_judge(draft, doubts=[Prompts.is_done]))
    result = run({"task": "When was the shop founded?"}, sources=lambda _: [POLICY], max_iters=1)
    assert result["stop_reason"] == stop_reason


@pytest.mark.parametrize(
    ("task", "is_told"),
    [
        ("Can I get a refund? Answer briefly.", True),
        ("I bought a tent. Isn't it too late for a refund?", True),
        ('Reply to: "I bought a tent. Can I get a refund?"', False),
        ("When do I get a refund?", False),
        ("Do a summary.", False),
    ],
)
def test_the_judge_is_told_not_to_answer_the_tasks_own_question(stub, task, is_told):
    stub.script(small_judge(RIGHT))
    assert run(GIVEN | {"task": task})["approved"]
    (prompt,) = asked(stub, "do what the task asks")
    assert (Prompts.not_the_task in prompt) == is_told
