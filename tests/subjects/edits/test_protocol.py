"""Search and replace blocks: how they are read, and where they apply."""

import difflib
import random
from pathlib import PurePath

import pytest

from reflection_graph.subjects.edits.protocol import (
    EditError,
    apply_edits,
    parse_edits,
    require_one_file,
)
from tests.scripts import edit

TEXT = "Pier A\nOpen daily.\n\nPier B\n  Open daily. Ask Ann.\nEnd"


def edited(text, reply):
    return apply_edits(text, parse_edits(reply, text))


@pytest.mark.parametrize(
    ("reply", "old", "new"),
    [
        (edit("Pier B", "Pier C\nNew"), "Pier B", "Pier C\nNew"),
        (edit("Open daily.", "Shut."), "A\nOpen daily.", "A\nShut."),  # a whole line beats a part
        (edit("Ann", "Bo"), "Ann", "Bo"),
        (edit("Pier B", ""), "Pier B\n", ""),
        (edit(" Ask Ann.", ""), " Ask Ann.", ""),
        (edit("End", "End\n\nMore"), "End", "End\n\nMore"),
        (edit("Ann.\nEnd", "Bo.\nFin"), "Ann.\nEnd", "Bo.\nFin"),
        (edit("Ann", r"\1 $x {y}"), "Ann", r"\1 $x {y}"),
        (f"Here:\n\n```md\na.md\n{edit('Ann', 'Bo')}```\nDone.", "Ann", "Bo"),
        ("1. This:\n   <<<<<<< SEARCH\n   Ann\n   =======\n   Bo\n   >>>>>>> REPLACE", "Ann", "Bo"),
        (edit("Ann", "Bo").replace("\n", "\r\n"), "Ann", "Bo"),
        (edit("Ann", "Bo") + edit("Ask Bo", "Call Bo"), "Ask Ann", "Call Bo"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_edit_changes_only_what_it_quotes(reply, old, new, line_end):
    expected = TEXT.replace(old, new).replace("\n", line_end)
    assert edited(TEXT.replace("\n", line_end), reply) == expected


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (edit("Open daily. Ask Anne.", "x"), "nearest text is:\n  Open daily. Ask Ann."),
        (edit("Pier", "Quay"), "more than once, as in lines 1 and 4"),
        (edit("Ann", "Bo") + edit("Zoe", "Bo"), "edit 2 is not in the text"),
        (edit("Ask Ann", "x") + edit("Ann.\nEnd", "y"), "overlaps"),
        (edit("", "New"), "is empty"),
        (edit("Ann", "Bo").replace("=======\n", ""), "lacks one of"),
        (edit("Ann", "Bo").replace(">>>>>>> REPLACE", ""), "lacks one of"),
        (edit("Ann", "Bo").replace("<<<<<<< SEARCH", ""), "lacks one of"),
        (edit("Ann", "Bo").replace(">>>>>>> REPLACE", "") + edit("End", "x"), "lacks one of"),
    ],
)
def test_edit_that_does_not_apply_says_why(reply, reason):
    with pytest.raises(EditError) as raised:
        edited(TEXT, reply)
    assert reason in str(raised.value)


def test_search_that_overlaps_itself_is_not_unique():
    with pytest.raises(EditError, match="more than once"):
        edited("a\na\na", edit("a\na", "b"))


@pytest.mark.parametrize(
    ("search", "replacement"),
    [("Install\n=======", "Setup\n====="), ("Run it.", "Running\n======="), ("Install", "Upgrade")],
)
def test_underline_is_not_taken_for_the_divider(search, replacement):
    text = "Install\n=======\n\nRun it."
    assert edited(text, edit(search, replacement)) == text.replace(search, replacement)


def test_text_that_shows_the_protocol_can_be_written_whole():
    text = f"Reply like this:\n\n{edit('old', 'new')}"
    assert parse_edits(text.replace("Reply", "Answer"), text) == []


@pytest.mark.parametrize(
    "line",
    ["cart.py", "`shop/cart.py`:", "**File: shop\\cart.py**", "Done.", "### `Cart.total`", ""],
)
def test_line_above_may_name_this_file_or_none(line):
    (only,) = parse_edits(f"{line}\n```python\n{edit('a', 'b')}```")
    require_one_file([only], PurePath("shop/cart.py"))
    assert only.headings == ([line] if line else [])


def test_edit_of_another_file_is_refused():
    with pytest.raises(EditError, match="only cart"):
        require_one_file(parse_edits(f"tests/test_cart.py\n{edit('a', 'b')}"), PurePath("cart.py"))


LINES = ["", "a", "a", "  a", "b c", "\tb", "é😀", "=====", "```", "x = [1]", "# t", "a.py"]


def edits_for(old, new):
    """A block for each change of the diff, with as much around it as makes it unique."""
    for context in range(1, len(old) + 2):
        groups = difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(
            context
        )
        pairs = [(old[x[0][1] : x[-1][2]], new[x[0][3] : x[-1][4]]) for x in groups]
        counts = [sum(old[n : n + len(x)] == x for n in range(len(old))) for x, _ in pairs]
        if all(count == 1 for count in counts) and all("".join(x).strip() for x, _ in pairs):
            break
    blocks = (["<<<<<<< SEARCH", *x, "=======", *y, ">>>>>>> REPLACE"] for x, y in pairs)
    return "\n".join(line for block in blocks for line in block)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_edits_made_from_a_random_diff_give_exactly_the_new_text(line_end):
    for seed in range(500):
        chance = random.Random(seed)
        old = ["first", *chance.choices(LINES, k=chance.randrange(30)), "last"]
        new = old.copy()
        for _ in range(chance.randrange(1, 5)):
            at = chance.randrange(len(new) + 1)
            new[at : at + chance.randrange(3)] = chance.choices(LINES, k=chance.randrange(3))
        reply = edits_for(old, new)
        text = "".join(line + line_end for line in old)
        assert edited(text, reply) == "".join(line + line_end for line in new), seed
