import textwrap

import pytest

from reflection_graph.documents.kinds import ReplyContext, code, sql
from tests.scripts import loop

CODE = "def add(a, b):\n    return a + b"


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
        f"```python\n{CODE}\n```\n```python\ndef test_add():\n    assert add(1, 2) == 3 == add(2, 1)\n```",
    ],
)
def test_the_solution_is_what_is_checked_and_returned(reply):
    result, _, _ = loop([reply], checks=[lambda draft: draft == CODE], kind="code")
    assert (result["draft"], result["iterations"]) == (CODE, 1)


@pytest.mark.parametrize(
    "lead", ["If you want the cats instead:", "Example:", "Now, corrected:", ""]
)
@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("sql", "SELECT name FROM dogs", "SELECT name FROM cats"),
        ("sql", "SELECT name FROM pets", "SELECT name FROM pets WHERE is_cat"),
        ("sql", "SELECT name FROM pets WHERE is_dog;", "SELECT name FROM pets"),
        ("code", CODE, "def add(a, b):\n    return a - b"),
        ("code", CODE, f"{CODE} + 1"),
        ("code", "function f() { return 1 }", "function f() { return 2 }"),
    ],
)
def test_writer_is_asked_which_of_two_answers_it_means(kind, first, second, lead):
    reply = f"```\n{first}\n```\n{lead}\n```\n{second}\n```"
    result, writer, _ = loop([reply, f"```\n{first}\n```"], ["APPROVE"], kind=kind)
    assert (result["draft"], result["iterations"]) == (first, 2)
    assert "Which is it?" in writer.prompts[1]


def test_second_query_with_no_fence_is_not_dropped_unseen():
    reply = "SELECT name FROM dogs;\nIf you want the cats instead:\nSELECT name FROM cats;"
    assert sql.to_draft(reply, ReplyContext()).flaw


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [(code, "def add(a, b):\n    return 0", CODE), (sql, "SELECT 1", "SELECT 2")],
)
def test_draft_that_is_quoted_beside_its_correction_is_no_rival(module, old, new):
    for order in ((old, new), (new, old)):
        reply = "\n".join(f"```\n{block}\n```" for block in order)
        assert module.to_draft(reply, ReplyContext(previous_draft=old))[:2] == (new, None)


def test_fence_inside_a_docstring_and_prose_around_a_query():
    source = 'def f():\n    """Use:\n    ```\n    f()\n    ```\n    """'
    assert code.to_draft(source, ReplyContext()).text == source
    assert code.to_draft(f"```python\n{source}\n```", ReplyContext()).text == source
    assert (
        sql.to_draft("Try this:\nSELECT 1;\n\nThis gives one.", ReplyContext()).text == "SELECT 1;"
    )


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
