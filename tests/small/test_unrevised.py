"""A text with a few words mended has not had the rewrite that its task may ask for."""

from benchmarks.stub import Say, prompt_of
from reflection_graph import build_graph
from tests.scripts import small_judge

NOTE = "Label your food. Simply wash your mugs. The fridge is emptied on Friday."
MENDED = "Label your food. Wash your mugs. The fridge is emptied on Friday."
FRIENDLY = "Please label your food, and wash your mugs. We empty the fridge on Friday."


def run(stub, letter, *, doubts=(), **settings):
    others = small_judge("Wash your mugs.", FRIENDLY, doubts=doubts)

    def reply(body):
        if "Answer with the letter" in prompt_of(body):
            return Say(letter, finish="length", odds={letter: 0.99, "C": 0.01})
        return others(body)

    stub.script(reply)
    graph = build_graph(model="small", small_model=True, checks=["avoid=simply"], **settings)
    return graph.invoke({"task": "See to this note.", "initial_draft": NOTE})


def actions(result):
    return [round_["action"] for round_ in result["rounds"]]


def test_another_tone_takes_a_whole_draft(stub):
    result = run(stub, "D")
    assert actions(result) == ["initial", "mend", "draft"]
    assert (result["draft"], result["approved"]) == (FRIENDLY, True)


def test_where_only_words_must_go_the_mended_text_is_enough(stub):
    result = run(stub, "A")
    assert (result["draft"], result["approved"]) == (MENDED, True)


def test_with_no_round_left_the_mended_text_is_returned_and_not_approved(stub):
    result = run(stub, "D", max_iters=1)
    assert (result["draft"], result["approved"]) == (MENDED, False)


def test_a_rewrite_with_a_fault_is_better_than_none(stub):
    result = run(stub, "D", doubts=["We empty"], max_iters=2)
    assert (result["draft"], result["approved"]) == (FRIENDLY, False)
