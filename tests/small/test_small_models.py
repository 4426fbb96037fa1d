"""What the loop does for a model that copies any draft that it is shown."""

import json

import pytest

from benchmarks.stub import Fail
from reflection_graph import build_graph
from reflection_graph.documents.kinds.code import remove_copied_tests
from reflection_graph.models.base import Model, Reply
from reflection_graph.models.replies import CUT_OFF
from reflection_graph.small.extend import extended
from reflection_graph.small.grammar import with_gaps

TEXT = " ".join(
    f"The kettle number {n} was made of steel." for n in ["one", "two", "three", "four"]
)
LONGEST = "The kettle number three was made of steel."


class Small(Model):
    name, embedded, free = "small", True, True

    def __init__(self, replies):
        self.replies, self.requests = iter(replies), []

    async def ask(self, request):
        self.requests.append(request)
        reply = next(self.replies)
        return reply if isinstance(reply, Reply) else Reply(reply)


def loop(replies, *checks, **options):
    model = Small(replies)
    graph = build_graph(model=model, critic=False, checks=checks, max_iters=len(replies), **options)
    result = graph.invoke({"task": "Describe the kettles."})
    return result, [round_["action"] for round_ in result["rounds"]], model.requests


def test_missing_word_goes_into_one_sentence():
    result, actions, requests = loop([TEXT, "The third made tea."], "include=tea")
    assert actions == ["draft", "patch"]
    assert result["approved"]
    assert result["draft"] == TEXT.replace(LONGEST, "The third made tea.")
    assert requests[1].steering.required_phrases == ["tea"]
    assert "number one" not in requests[1].text
    assert not requests[1].is_draft  # a fragment must not stream as a new draft


def test_third_patch_is_not_tried():
    replies = [TEXT, "It was of tin.", "It was of brass.", "Then came tea."]
    result, actions, _ = loop(replies, "include=tea")
    assert actions == ["draft", "patch", "patch", "extend"]
    assert result["approved"]


def test_json_is_never_patched():
    first = json.dumps({"pro": "It boils water very fast", "con": "Loud"})
    assert loop([first, '{"pro": "tea"}'], "include=tea", "json")[1] == ["draft", "repair"]


def test_patch_keeps_within_the_output_limit():
    assert loop([TEXT, "Tea."], "include=tea", max_output_tokens=20)[2][1].max_tokens == 20


def test_many_missing_words_get_a_paragraph_without_near_copies():
    checks = ["include=tea", "include=milk", "include=sugar"]
    result, actions, _ = loop([TEXT, f"So, {TEXT} Then came tea, milk and sugar."], *checks)
    assert actions == ["draft", "extend"]
    assert result["draft"] == f"{TEXT}\n\nThen came tea, milk and sugar."


def test_other_faults_are_repaired_first_and_revisions_are_steered():
    checks = ["include=tea", "exclude=steel", "exclude=!", "bullets=2"]
    _, actions, (first, second) = loop([TEXT, "- Tin\n- For tea"], *checks)
    assert actions == ["draft", "repair"]
    assert (first.steering.unsaid, first.steering.banned) == ((), "")
    assert (second.steering.unsaid, second.steering.banned) == (("steel",), "!")


def test_json_is_never_extended():
    assert loop([json.dumps({"a": TEXT}), "{}"], "min-words=99")[1] == ["draft", "repair"]


@pytest.mark.parametrize(
    ("end", "closing"),
    [("Any questions?", "any questions?"), ("Best regards,\nAda", ""), ("P.S. It is hot.", "")],
)
def test_addition_goes_before_the_closing_words(end, closing):
    assert extended(f"{TEXT}\n\n{end}", "Tea helps.", closing) == f"{TEXT}\n\nTea helps.\n\n{end}"


@pytest.mark.parametrize(
    "layout", ["- {}\n- Loud.", "1. {}", "> {}", "# Kettles\n\n{}", "<p>{}</p>"]
)
def test_patch_touches_one_sentence_and_no_markup(layout):
    result, _, _ = loop([layout.format(LONGEST), "It made tea."], "include=tea")
    assert result["draft"] == layout.format("It made tea.")


def test_copies_of_the_shown_tests_are_dropped():
    own = "def test_mode():\n    return 1"
    code = f"{own}\n\n@mark\ndef test_1():\n    assert test_mode()\n\ndef test_2():\n    pass"
    assert remove_copied_tests(code, "def test_1():\ndef test_2():") == own
    assert remove_copied_tests(code, "") == code
    assert remove_copied_tests("def test_1(:", "def test_1():") == "def test_1(:"


def test_cut_off_addition_gives_its_finished_paragraphs():
    addition = Reply(
        "Here is more:\n\nIt boils fast. It boils fast. This meets the word count.\n\nAnd th",
        CUT_OFF,
        cut_off=True,
    )
    result, actions, requests = loop([TEXT, addition], "min-words=34")
    assert (actions[1], result["approved"]) == ("extend", True)
    assert result["draft"] == f"{TEXT}\n\nIt boils fast."
    assert requests[1].max_tokens == 400


def test_repair_that_was_a_copy_is_not_tried_on_the_same_fault_again():
    other, third = TEXT.replace("steel", "tin"), TEXT.replace("steel", "brass")
    _, actions, _ = loop([TEXT, TEXT, other, third], "bullets=2")
    assert actions == ["draft", "repair", "restart", "restart"]


@pytest.mark.external
def test_failing_code_is_explained_in_the_same_call(folder):
    tests = "def test_f():\n    assert f() == 3"
    (folder / "test_f.py").write_text(f"from solution import f\n{tests}")
    code = "```python\ndef f():\n    return {}\n\n" + tests + "\n```"
    replies = [code.format(1), "Hm.\n" + code.format(1), "It must be 3.\n" + code.format(3)]
    result, actions, requests = loop(replies, "pytest=test_f.py")
    assert actions == ["draft", "repair", "restart"]
    assert [request.reasoned for request in requests] == [False, True, True]
    assert (result["draft"], result["approved"]) == ("def f():\n    return 3", True)


def test_after_a_copied_extension_the_model_sees_one_paragraph():
    first = f"Kettles come first.\n\n{TEXT}"
    _, actions, requests = loop([first, first, "They boil water."], "min-words=37")
    assert actions == ["draft", "extend", "extend"]
    assert [request.messages[2][1] for request in requests[1:]] == [first, TEXT]


def test_missing_words_are_named_in_one_line():
    requests = loop([TEXT, "Tea."], "include=tea", "include=milk", "include=sugar")[2]
    assert "These words are missing: tea, milk, sugar." in requests[1].text


@pytest.mark.parametrize(
    ("reply", "done"), [("For tea. And th", True), ("Hot. For tea and", False)]
)
def test_cut_off_patch_counts_only_up_to_a_whole_sentence(reply, done):
    result, _, _ = loop([TEXT, Reply(reply, CUT_OFF, cut_off=True)], "include=tea")
    assert result["approved"] == done
    assert result["draft"] == (TEXT.replace(LONGEST, "For tea.") if done else TEXT)


def test_word_is_not_barred_where_it_begins_one_that_is_needed():
    checks = ["exclude=steel", "exclude=kettle", "exclude=can", "include=cancel"]
    assert loop([TEXT, "Cancel."], *checks)[2][1].steering.unsaid == ("steel",)


def served(stub, replies, **options):
    stub.script(*replies)
    graph = build_graph(critic=False, checks=["include=tea"], **options)
    return graph.invoke({"task": "Describe the kettles."})


def test_any_server_gets_the_steps_and_a_grammar_on_request(stub):
    assert served(stub, [TEXT, "Tea."])["rounds"][1]["action"] == "repair"
    assert "grammar" not in stub.requests[1]
    assert served(stub, [TEXT, "Tea."], small_model=True)["rounds"][1]["action"] == "patch"
    assert stub.requests[1]["grammar"].startswith("root ::=")
    assert stub.requests[1]["structured_outputs"] == {"grammar": stub.requests[1]["grammar"]}


@pytest.mark.parametrize("refusal", ["Unrecognized request argument: grammar", "Bad request"])
def test_patch_holds_on_a_server_that_takes_no_grammar(stub, refusal):
    talk = 'Here is the sentence:\n\n"The third made tea."\nI hope that helps.'
    replies = [TEXT, lambda body: Fail(400, refusal) if "grammar" in body else talk]
    result = served(stub, replies, small_model=True)
    assert result["draft"] == TEXT.replace(LONGEST, "The third made tea.")


def test_first_rewording_is_held_to_its_sentence_and_the_next_is_free(stub):
    stub.script("Tea.")
    graph = build_graph(critic=False, checks=["avoid=leverage"], small_model=True, max_iters=2)
    graph.invoke({"task": "Fix it.", "initial_draft": "It is hot. We leverage it to boil tea."})
    first, second = (request["grammar"].splitlines()[0] for request in stub.requests)
    spelled = first.encode().decode("unicode_escape")
    assert spelled == 'root ::= "We" (" " word)?  " it to boil tea."'
    assert "boil" not in second.encode().decode("unicode_escape")


@pytest.mark.parametrize(("word", "opening"), [("the", "The"), ("iPhone", "iPhone")])
def test_a_lead_in_is_replaced_with_its_comma_or_dropped_with_it(word, opening):
    grammar = with_gaps(f"Going forward, {word} tea is free.", ["Going forward"], ["forward"])
    spelled = grammar.splitlines()[0].encode().decode("unicode_escape")
    either = f'(word (" " word)? (" " word)? ", {word}" | "{opening}")'
    assert spelled == f'root ::= "" {either} " tea is free."'


def test_steps_can_be_switched_off_for_a_large_local_model():
    _, actions, requests = loop([TEXT, "Tea."], "include=tea", small_model=False)
    assert (actions[1], requests[1].grammar) == ("repair", None)


def test_shell_keeps_the_choice_with_its_thread(stub, shell):
    stub.script(TEXT, "Tea.")
    options = ["--critic", "none", "--check", "include=tea", "--max-calls", 1, "--thread", "t"]
    shell("run", "Describe the kettles.", "--small-model", *options)
    result = json.loads(shell("resume", "t", "--max-calls", 2, "--json").stdout)
    assert result["rounds"][1]["action"] == "patch"


def test_lesson_is_drawn_from_the_draft_that_the_next_step_works_on():
    worse = "Tin and nothing more."
    checks = ["include=tea", "include=steel", "max-words=33"]
    result, actions, _ = loop([f"{TEXT} So it was.", TEXT, "It was of tin.", worse], *checks)
    assert actions == ["draft", "repair", "patch", "patch"]
    assert result["lessons"][2]["evidence"] == '"tea" is missing; add it.'


@pytest.mark.parametrize("check", ["include=tea", "min-words=34"])
def test_no_part_of_a_filtered_reply_is_approved(check):
    filtered = Reply("It makes tea. It is hot.\n\nAnd th", "Stopped by a filter.")
    result, _, _ = loop([TEXT, filtered], check)
    assert (result["draft"], result["approved"]) == (TEXT, False)
