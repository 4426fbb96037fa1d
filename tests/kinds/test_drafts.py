import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.stub import Say
from reflection_graph import build_graph
from reflection_graph.kinds import ReplyContext, code, sql
from reflection_graph.testing import ScriptedModel
from reflection_graph.text import composed, sentences, words
from reflection_graph.text.diff import change_ratio, word_diff
from tests.scripts import TASK, loop, verdict

LONG = " ".join(f"old{n}" for n in range(60))
OTHER = " ".join(f"new{n}" for n in range(60))
CODE = "def add(a, b):\n    return a + b"


def test_worse_revision_is_not_returned():
    verdicts = [verdict("critical"), verdict("moderate", note="second"), verdict("critical")]
    result, _, _ = loop(["one", "two", "three"], verdicts)
    assert (result["draft"], result["critique"], result["iterations"]) == ("two", "- second 0", 3)


def test_repeat_is_not_judged_again_changes_approach_and_then_stalls():
    result, writer, critic = loop(["same draft"], [verdict("moderate")], max_iters=9)
    assert (result["stop_reason"], len(critic.prompts)) == ("stalled", 1)
    assert [r["action"] for r in result["rounds"]] == ["draft", "repair", "restart"]
    assert ["same draft" in prompt for prompt in writer.prompts] == [False, True, False]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "empty"),
        (" \n", "empty"),
        (Say("", extra={"refusal": "No."}), "refused"),
        (Say("Short", finish="length"), "cut off"),
        (Say("Short", finish="content_filter"), "content filter"),
    ],
)
def test_broken_reply_is_named_and_never_preferred(stub, call, reply, cause):
    stub.script("A whole but long draft", reply)
    result = call(build_graph(critic=False, checks=["max-words=2"], max_iters=2), TASK)
    assert (result["draft"], result["approved"]) == ("A whole but long draft", False)
    assert cause in result["rounds"][1]["critique"]


@pytest.mark.parametrize(
    "reply",
    [
        "Here is the revised version:\n\nThe text.",
        "Sure! Here's an improved draft:\nThe text.",
        "<original-1a2b>\nThe text.\n</original-1a2b>",
        "**Revised version:**\n\nThe text.",
        "The text.\n\nChanges made:\n- Shorter\n- Clearer",
        "Here is the revised version:\n---\nThe text.\n\n---\n**Key changes:**\n1. Shorter",
    ],
)
def test_talk_around_a_revision_is_dropped(reply):
    assert loop(["First.", reply], ["No.", "APPROVE"])[0]["draft"] == "The text."


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        ("Rewrite it and list your changes", "The text.\n\nChanges made:\n- Shorter"),
        ("Begin with 'Here is the revised version:'", "Here is the revised version:\nThe text."),
        ("Give tips", "Here are three tips:\n- a\n- b\n- c"),
    ],
)
def test_text_that_was_asked_for_stays(task, reply):
    assert loop(["First.", reply], ["No.", "APPROVE"], {"task": task})[0]["draft"] == reply


@pytest.mark.parametrize(
    "gap",
    [
        "(rest unchanged)",
        "# ... as before",
        "[The rest of the text remains the same]",
        "// ... rest of the code",
    ],
)
def test_revision_that_leaves_content_out_is_rejected(gap):
    result, _, _ = loop(["Whole text.", f"Better start.\n{gap}"], ["No.", "APPROVE"], max_iters=2)
    assert (result["draft"], result["approved"]) == ("Whole text.", False)
    assert result["rounds"][1]["rejected"]


@pytest.mark.parametrize(
    "reply",
    [
        f"Install:\n```bash\npip install a-very-long-package-name-indeed\n```\n```python\n{CODE}\n```\n"
        "Use:\n```python\nprint(add(1, 2), add(3, 4), add(5, 6), add(7, 8))\n```",
        "Code:\n\n" + textwrap.indent(f"```python\n{CODE}\n```", "    "),
        textwrap.indent(f"```python title=add.py\n{CODE}\n```", "> "),
        f"~~~python\n{CODE}\n~~~",
        f"Code:\n```\n{CODE}\n```",
        f"```python\n{CODE}",
        f"Here it is:\n\n{CODE}\n\nThis adds the numbers.",
        f"Was:\n```python\ndef add(a, b):\n    return a - b - 0 - 0\n```\nNow:\n```python\n{CODE}\n```",
        f"```python\n{CODE}\n```\n```python\ndef test_add():\n    assert add(1, 2) == 3 == add(2, 1)\n```",
    ],
)
def test_the_solution_is_what_is_checked_and_returned(reply):
    result, _, _ = loop([reply], checks=[lambda draft: draft == CODE], kind="code")
    assert (result["draft"], result["iterations"]) == (CODE, 1)


def test_fence_inside_a_docstring_and_prose_around_a_query():
    source = 'def f():\n    """Use:\n    ```\n    f()\n    ```\n    """'
    assert code.to_draft(source, ReplyContext()).text == source
    assert code.to_draft(f"```python\n{source}\n```", ReplyContext()).text == source
    assert (
        sql.to_draft("Try this:\nSELECT 1;\n\nThis gives one.", ReplyContext()).text == "SELECT 1;"
    )


def test_odd_characters_pass_through():
    odd = "{a} {{b}} %s $x \\1 🙂 Привет 你好"
    result, writer, critic = loop(
        [odd, odd + "!"], [verdict("moderate", note=odd), "APPROVE"], {"task": odd}
    )
    assert (result["task"], result["draft"]) == (odd, odd + "!")
    assert (writer.prompts[1].count(odd), critic.prompts[0].count(odd)) == (3, 2)
    assert "task's language" in writer.prompts[0]


def test_unspaced_scripts_and_accents_read_as_a_reader_expects():
    japanese, loose = "今日は晴れです。明日は雨です。", unicodedata.normalize("NFD", "un café")
    assert (len(words(japanese)), len(sentences(japanese))) == (13, 2)
    assert change_ratio(japanese, japanese.replace("雨", "雪")) < 0.1
    assert ("added", "雪") in word_diff(japanese, japanese.replace("雨", "雪"))
    assert change_ratio(loose, "un café") == 0
    assert loop([f"{japanese}{loose}"], checks=["include=晴れ", "include=café", "words=15"])[0][
        "approved"
    ]


def test_second_task_on_a_thread_inherits_nothing():
    writer, critic = ScriptedModel(["first answer", "second"]), ScriptedModel(["No.", "APPROVE"])
    graph = build_graph(model=writer, critic=critic, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    first = {"task": "first", "criteria": ["first"], "checks": ["include=first"], "kind": "email"}
    graph.invoke(
        first | {"documents": ["first"], "initial_draft": "first"}, config, context={"max_calls": 9}
    )
    result = graph.invoke({"task": "second"}, config)
    assert (result["iterations"], result["usage"]["calls"], result["approved"]) == (1, 2, True)
    assert "first" not in writer.prompts[-1] + critic.prompts[-1] + str(
        graph.get_state(config).values
    )
    assert "max_calls" not in graph.get_state(config).values["settings"]


@pytest.mark.parametrize("rounds", [40, 100])
def test_long_runs_neither_meet_the_brake_nor_grow_the_prompt(rounds):
    drafts = [f"{LONG} {n:03}" for n in range(rounds)]
    result, writer, _ = loop(
        drafts, [verdict("moderate", note=f"{n:03}") for n in range(rounds)], max_iters=rounds
    )
    assert (result["iterations"], result["stop_reason"]) == (rounds, "max_iters")
    assert max(map(len, writer.prompts[4:])) <= 1.1 * len(writer.prompts[3])


def test_prompt_does_not_grow_when_a_check_keeps_failing():
    _, writer, _ = loop([f"{LONG} {n}" for n in range(10)], checks=["include=tea"], max_iters=10)
    assert len(writer.prompts[9]) <= 1.1 * len(writer.prompts[3])


@pytest.mark.parametrize(
    ("old", "verdicts", "kept"),
    [
        (LONG, [verdict("moderate")], LONG),
        (LONG, [verdict("moderate"), "APPROVE"], OTHER),
        (LONG, [verdict("critical"), verdict("moderate")], OTHER),
        ("Very short.", [verdict("moderate")], OTHER),
    ],
)
def test_rewrite_must_earn_its_place(old, verdicts, kept):
    assert loop([old, OTHER], verdicts, max_iters=2)[0]["draft"] == kept


def test_rewrite_that_does_better_on_checks_stands():
    assert (
        loop([LONG, OTHER], checks=["include=new1", "include=tea"], max_iters=2)[0]["draft"]
        == OTHER
    )


def test_guard_and_diff_at_a_megabyte():
    old = " ".join(f"w{n}" for n in range(160_000))
    new = old.replace("w5 ", "x ").replace("w159990 ", "y ")
    assert change_ratio(old, new) < 0.01 < 0.9 < change_ratio(old, old.replace("w", "v"))
    assert "".join(text for change, text in word_diff(old, new) if change != "removed") == new


@given(st.text(), st.text())
def test_diff_gives_both_texts_back(old, new):
    spans = word_diff(old, new)
    assert "".join(text for change, text in spans if change != "added") == composed(old)
    assert "".join(text for change, text in spans if change != "removed") == composed(new)


@pytest.mark.parametrize(
    "reply",
    [
        "They put notes between `<think>` and `</think>` tags.",
        "The notes end at </think> and the answer follows.",
        "Cut the text at `</think>`\nand keep the rest.",
        "An example:\n<think>\nnotes\n</think>\nThen the answer.",
        "It ends so:\n```\n</think>\n```",
    ],
)
def test_reasoning_tags_inside_an_answer_are_part_of_it(reply):
    assert loop([reply], ["APPROVE"])[0]["draft"] == reply
    assert loop([f"<think>Hm.</think>\n{reply}"], ["APPROVE"])[0]["draft"] == reply
