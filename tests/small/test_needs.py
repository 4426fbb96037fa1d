"""How a small judge finds what the task needs, and seeks it."""

import pytest

from benchmarks.stub import Say, prompt_of
from reflection_graph import build_graph
from reflection_graph.small.needs import MOST_PASSAGES
from tests.scripts import chance, small_judge

BADGE = "Collect a new badge by Friday."
NOTICE = f"We move on Monday. {BADGE} The canteen serves breakfast."
MOVE = "We move on Monday."


def run(stub, reply, document=NOTICE, **options):
    stub.script(reply)
    graph = build_graph(model="small", small_model=True, documents=[document], **options)
    return graph.invoke({"task": "Summarise the notice."})


def count(stub, words):
    return sum(words in prompt_of(body) for body in stub.requests)


def needs_in(result):
    return [x["text"] for x in result["rounds"][-1]["judgements"] if x["about"] == "need"]


@pytest.mark.parametrize("checks", [[], ["complete"]])
def test_a_sure_miss_goes_to_the_writer_and_the_list_is_made_once(stub, checks):
    result = run(stub, small_judge(MOVE, f"{MOVE} {BADGE}", needs=["badge"]), checks=checks)
    assert result["approved"] and needs_in(result) == [BADGE]
    assert f'Missing. The source says: "{BADGE}"' in result["rounds"][0]["critique"]
    assert count(stub, "essential for the task") == 3


def test_any_other_miss_is_a_doubt(stub):
    result = run(stub, small_judge(MOVE, needs=["badge"], miss=0.1))
    assert (result["stop_reason"], result["iterations"]) == ("doubted", 1)
    assert [doubt["evidence"] for doubt in result["doubts"]] == [BADGE]


@pytest.mark.parametrize(
    ("draft", "is_covered"), [("We move on Friday.", False), ("Collect new one: Friday.", True)]
)
def test_a_few_shared_words_do_not_overrule_the_judges_no(stub, draft, is_covered):
    result = run(stub, small_judge(draft, needs=["badge"], miss=0.2), max_iters=1)
    assert result["approved"] == is_covered


def test_an_empty_list_is_made_once_too(stub):
    result = run(stub, small_judge("We move on Sunday.", MOVE, doubts=["Sunday"]))
    assert (result["approved"], result["iterations"]) == (True, 2)
    assert count(stub, "essential for the task") == 3


def test_an_empty_list_vouches_for_nothing(stub):
    result = run(stub, small_judge(MOVE), checks=["complete"], critic=False)
    assert (result["approved"], result["iterations"]) == (False, 1)


@pytest.mark.parametrize(("title", "needs"), [("House style", 0), ("Entry form", 1)])
def test_an_order_is_excused_only_as_a_rule_of_a_style_guide(stub, title, needs):
    document = f"{title}\n{MOVE} Check the spelling of your name."
    result = run(stub, small_judge(MOVE, needs=["spelling"]), document, max_iters=1)
    assert (result["approved"], len(needs_in(result))) == (not needs, needs)


@pytest.mark.parametrize(
    ("draft", "reasons"),
    [
        ("Report it to us, unless it is urgent.", ["The draft does not give desk@example.org."]),
        (
            "Report it to desk@example.org.",
            ['The judge cannot find "unless it is urgent" in the draft.'],
        ),
        ("Report it to desk@example.org if it is not urgent.", []),
    ],
)
def test_a_need_is_not_covered_without_its_details(stub, draft, reasons):
    source = "Report it to desk@example.org, unless it is urgent."
    result = run(stub, small_judge(draft, needs=["Report", "urgent"]), source, max_iters=1)
    assert [doubt["reason"] for doubt in result["doubts"]] == reasons
    assert result["approved"] == (not reasons)


@pytest.mark.parametrize("only_reports", [True, False])
def test_a_date_is_asked_for_unless_its_sentence_only_reports(stub, only_reports):
    doubts = ["give an instruction"] * only_reports
    judge = small_judge("We check the roof.", needs=["roof"], doubts=doubts)
    result = run(stub, judge, "We check the roof on 17 January.", max_iters=1)
    assert result["approved"] == only_reports


def shorten(stub, reply, words, **given):
    stub.script(reply)
    own = {"task": "Trim it.", "initial_draft": NOTICE, "checks": [f"max-words={words}"]}
    return build_graph(model="small", small_model=True).invoke(own | given)


def test_shortening_the_users_text_keeps_what_its_task_needs(stub):
    result = shorten(stub, small_judge(MOVE, needs=["canteen"]), 6)
    assert (result["draft"], result["approved"]) == ("The canteen serves breakfast.", True)
    assert count(stub, "essential for the task") == 3


def test_a_shorter_rewrite_that_loses_a_need_is_not_approved(stub):
    judge = small_judge(MOVE, needs=["badge"], miss=0.1)
    result = shorten(stub, judge, 12, task="Make it a friendly text message.")
    assert (result["draft"], result["approved"]) == (MOVE, False)
    assert [doubt["evidence"] for doubt in result["doubts"]] == [BADGE]


def test_a_users_text_that_fits_is_not_searched_for_needs(stub):
    shorten(stub, small_judge(NOTICE, needs=["badge"]), 50)
    assert stub.requests and not count(stub, "essential for the task")


def test_the_list_fits_the_length_that_is_allowed(stub):
    judge = small_judge(MOVE, needs=["move", "badge", "canteen"])
    assert needs_in(run(stub, judge, checks=["max-words=12"])) == [MOVE]


@pytest.mark.parametrize(("letter", "needs"), [("A", []), ("C", ["Any fever? No."])])
def test_only_a_record_needs_what_has_no_consequence(stub, letter, needs):
    usual = small_judge("No fever.", needs=["fever"])

    def reply(body):
        if "A formal record" in prompt_of(body):
            return Say(letter, finish="length", odds={letter: 0.99})
        return chance(0.0001) if "somebody must do" in prompt_of(body) else usual(body)

    assert needs_in(run(stub, reply, "Any fever?\nNo.\nGoodbye.")) == needs


def test_of_a_long_document_the_passages_on_the_task_are_read_first(stub):
    filler = " ".join(f"Desk {number} is blue." for number in range(500))
    run(stub, small_judge(MOVE), f"{MOVE} {filler} The notice period is a week.")
    assert count(stub, "essential for the task") == MOST_PASSAGES
    assert count(stub, "Sentence: The notice period") == 1


def test_a_passage_that_sets_the_judge_writing_stays_a_candidate(stub):
    judge = small_judge(MOVE, needs=["badge"])

    def reply(body):
        prompt = prompt_of(body)
        if "essential for the task" in prompt and prompt.endswith(BADGE):
            return Say("The", finish="length", odds={"The": 0.9, "Yes": 0.05})
        return judge(body)

    result = run(stub, reply, max_iters=1)
    assert (result["stop_reason"], needs_in(result)) == ("max_iters", [BADGE])
