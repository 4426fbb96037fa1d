"""The reader of reStructuredText."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.documents.markup.rst import FORMAT
from reflection_graph.errors import SetupError
from tests.documents.markup.contract import assert_contract, prose_of

GRID = """\
+-------+--------------+
| Name  | Meaning      |
+=======+==============+
| 茶碗  | A *small     |
|       | bowl* or ``a |
+-------+ b``::        |
| Cup   |              |
|       |    hidden    |
+-------+--------------+
| Both of the | above  |
+----------------------+
"""
SIMPLE = """\
=====  =======
Name   Meaning
=====  =======
Cup    Made by::

         hidden
Plate  Flat, and wider than its column
Both of these
--------------
=====  =======
"""


def read(source):
    blocks = FORMAT.read(source).blocks
    assert_contract(source, blocks)
    return blocks


def spell_pieces(source):
    return [(x.kind, source[x.start : x.end], x.nesting) for x in read(source)[0].pieces]


@pytest.mark.parametrize(
    ("source", "prose"),
    [
        ("One\nline, *two*\n**lines**.", "One line, two lines."),
        ("Use ``a*b``, `c`, :func:`d` or `e`:func:.", "Use `, `, ` or `."),
        ("See name_, a-b__, `two words`_, |sub|_, _`here` and [1]_.", "See `, `, `, `, ` and `."),
        ("At https://a.org/#!/b_(c)/d. Or first.last@a.org!", "At `. Or `!"),
        ("See :ref:`the\nguide <a>` and `a site\n<https://a.org>`__.", "See the guide and a site."),
        ("Not :code:`a <b>`, :py:meth:`c <d>`, `<e>`_ or `f <f>`_.", "Not `, `, ` or `."),
        ("A :dfn:`widget`, and ``\\`` or ``b``.", "A widget, and ` or `."),
        ("\\*Stars\\* and ``list``\\ s, 2 * 3, a*b", "*Stars* and `s, 2 * 3, a*b"),
        ("Both '*' and ``a`` and '*' : fine", "Both '*' and ` and '*' : fine"),
        ("«``é``»、``茶``。😀 *ß*—snake_case", "«`»、`。😀 ß—snake_case"),
        ("A. Smith wrote\nthis.", "A. Smith wrote this."),
    ],
)
def test_inline_prose_is_told_from_code(source, prose):
    assert prose_of(read(source)) == [prose]
    assert not FORMAT.read(source).faults


def test_delimiters_are_marks_and_targets():
    assert spell_pieces("*a* :ref:`b <c>` `d <e>`_::\n\n  f") == [
        *[("mark", "*", 1), ("text", "a", 0), ("mark", "*", -1), ("text", " ", 0)],
        *[("target", ":ref:`", 1), ("text", "b", 0), ("target", " <c>`", -1), ("text", " ", 0)],
        *[("mark", "`", 1), ("text", "d", 0), ("target", " <e>`_", -1), ("target", "::", 0)],
    ]


@pytest.mark.parametrize(
    ("source", "prose"),
    [
        ("===\n A\n===\n\nB\n-\nC\n\n----\n\nD", "A B C D"),
        ("A::\n\n  x\n\n  x\n\nB ::\n\n> x\n> x\n\n::\n\n  x\n\n>>> x\nx\n\nC", "A B C"),
        ("- A\n\n  #. B\n  #. C::\n\n       x\n\n     D", "A B C D"),
        ("A\n  B\n\n    C\n\n| D\n|   E", "A B C D E"),
        (":param x: A\n:type x: x\n:rtype: x\n\n-x FILE, --x=X  B\n--x\n   C", "A B C"),
        (".. _x: x\n   x\n__ x\n.. [#x] A\n.. |x| replace:: B\n.. |x| image:: x", "A B"),
        (".. NOTE:: A\n   :class: x\n\n   B\n\n   .. code-block:: x\n\n      x\n\n   C", "A B C"),
        (".. note:: :class: x\n\n   A\n\n.. tip::\n\tB", "A B"),
        (".. versionadded:: 2.x A\n\n   B\n.. deprecated:: x\n   C", "A B C"),
        (".. topic:: A\n\n   B\n\n.. figure:: x\n   :alt: x\n\n   C", "A B C"),
        (".. only:: x\n\n   .. tabs::\n\n      .. tab:: A\n\n         B", "A B"),
        (".. py:function:: x(x)\n   x()\n\n   A\n\n.. confval:: x\n   :default: x\n\n   B", "A B"),
        (".. glossary::\n   :sorted:\n\n   A\n   B\n      C", "C"),
        (".. toctree::\n\n   x\n\n.. unheard-of:: x\n\n   x\n\n.. x\n\n   x\n\n..\n\n  A", "A"),
        ('.. csv-table:: A\n   :delim: ;\n\n   B; "C"\n   D;``x``', "A B C D `"),
    ],
)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("", " \r")])
def test_blocks_of_prose_are_told_from_code_and_markup(source, prose, start, line_end):
    source = start + source.replace("\n", line_end)
    assert prose_of(read(source)) == prose.split()
    assert not FORMAT.read(source).faults


def test_code_and_comments_are_blocks():
    source = "T\n=\n\n.. reflection-graph: off\n\nA\n\n.. code:: sh\n   :name: n\n\n   ls\n   pwd\n"
    assert [(block.kind, source[block.start : block.end]) for block in read(source)] == [
        ("heading", "T"),
        ("comment", ".. reflection-graph: off"),
        ("paragraph", "A"),
        ("code", "ls\n   pwd"),
    ]


@pytest.mark.parametrize(
    "source",
    [
        "pin\n===\n\nfree",
        "- free\n- pin\n\n  free\n- pin\n\n  .. image:: x\n\n1. pin",
        "pin\n  pin\n\n  free\n\n:x: pin\n\n.. [1] pin",
        ".. note::\n\n   pin\n\n   free\n\npin::\n\n  x",
    ],
)
def test_text_that_markup_needs_is_pinned(source):
    blocks = [block for block in read(source) if block.is_prose]
    assert [block.pinned for block in blocks] == [block.text == "pin" for block in blocks]


def test_only_the_start_of_an_unnumbered_item_is_a_bullet():
    assert [block.text for block in read("- a\n\n  b\n- c\n\n1. d") if block.bullet] == ["a", "c"]


def test_grid_table_gives_a_block_for_each_line_of_a_cell():
    cells = [block for block in read(GRID) if block.is_prose]
    assert list(zip(prose_of(cells), [cell.column_title for cell in cells], strict=True)) == [
        ("Name", ""),
        ("Meaning", ""),
        ("茶碗", "Name"),
        ("A small", "Meaning"),
        ("bowl or `", "Meaning"),
        ("`", "Meaning"),
        ("Cup", "Name"),
        ("Both of the | above", "Name"),
    ]
    assert all(cell.kind == "cell" and not cell.editable for cell in cells)
    assert GRID[slice(*cells[0].row)] == "| Name  | Meaning      |"


def test_simple_table_has_continued_rows_and_joined_columns():
    cells = [block for block in read(SIMPLE + "\nAfter") if not block.editable and block.is_prose]
    assert [(cell.text, cell.column_title) for cell in cells[2:]] == [
        ("Cup", "Name"),
        ("Made by", "Meaning"),
        ("Plate", "Name"),
        ("Flat, and wider than its column", "Meaning"),
        ("Both of these", "Name"),
    ]
    assert SIMPLE[slice(*cells[4].row)] == "Plate  Flat, and wider than its column"


def test_list_table_has_cells_that_may_change_but_not_go():
    source = ".. list-table::\n   :header-rows: 1\n\n   * - A\n     - B\n   * -\n     - c\n"
    cell = read(source)[-1]
    assert (cell.kind, cell.column_title, cell.bullet) == ("cell", "B", False)
    assert cell.editable and cell.pinned
    assert source[slice(*cell.row)] == "-\n     - c"


@pytest.mark.parametrize("table", [GRID, SIMPLE])
def test_malformed_table_is_a_fault_and_keeps_its_words(table):
    source = table.replace("Cup", "Teacups")
    assert not FORMAT.read(table).faults
    assert "a table's cells do not line up with its borders" in FORMAT.read(source).faults
    assert any("Teacups" in block.text and not block.editable for block in read(source))


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("A long title\n=====", "shorter"),
        ("Questions\n===", "shorter"),
        ("日本語\n=====", "shorter"),
        ("=====\nTitle\n======", "differ"),
        ("=====\nTitle", "no underline"),
        ("Two\nlines\n=====", "more than one line"),
        ("An *open star", "opens with * "),
        ("An ``open`literal and *a*", "opens with `` "),
        ("A :ref:`role <x>", "opens with ` "),
        ("Code::\n\nText", "no literal block"),
        ("- An item\nthat lost its indentation", "without a blank line"),
        ("One\ntwo\n  three", "indented"),
        (".. list-table::\n\n   * - a\n     b", "outside its cells"),
    ],
)
def test_careless_revision_has_a_fault(source, fault):
    assert any(fault in message for message in FORMAT.read(source).faults)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("- " * 5000 + "a", "nested"),
        ("".join(" " * depth + "a\n\n" for depth in range(300)), "nested"),
        (".. note:: " * 300 + "a", "nested"),
        (".. list-table::\n\n " + "- " * 300 + "a", "nested"),
        ("*a " * 3000, "inline markup"),
        ("= " * 300 + "\na\n" + "= " * 300, "columns"),
    ],
    ids=["lists", "quotations", "directives", "cells", "openers", "columns"],
)
def test_input_past_a_limit_is_refused(source, message):
    with pytest.raises(SetupError, match=message):
        FORMAT.read(source)


def test_nesting_up_to_the_limit_and_deeply_indented_code_are_read():
    assert prose_of(read(".. note:: " * 100 + "a")) == ["a"]
    assert prose_of(read("a::\n\n" + "".join(" " * n + "x\n" for n in range(1, 300)))) == ["a"]


@pytest.mark.parametrize(
    ("original", "revision", "tidied"),
    [
        ("FAQ\n===\n", "Questions\n===\n", "Questions\n=========\n"),
        ("A long one\r\n----------\r\n", "Short\r\n----------\r\n", "Short\r\n-----\r\n"),
        ("###\n A\n###\n", "###\n Abc\n###\n", "#####\n Abc\n#####\n"),
        ("Tea\n~~~\n", "お茶e\u0301\n~~~\n", "お茶e\u0301\n~~~~~\n"),
        ("A\n=====\n\nB\n=\n", "A\n=====\n\nBc\n=\n", "A\n=====\n\nBc\n==\n"),
        ("Use\n===\n\nUsage\n=====", "Usage\n===\n\nUsage\n=====", "Usage\n=====\n\nUsage\n====="),
        ("--\nAb\n--\n", "--\nA\n--\n", "----\nA\n----\n"),
    ],
)
def test_tidy_fits_the_lines_of_a_changed_title(original, revision, tidied):
    assert FORMAT.tidy(revision, original) == tidied


@pytest.mark.parametrize(
    "original",
    ["::\n\n  old\n  ===\n", "The old\n...\n", "The old\n::\n\n  x", "Title\n====\n\nold"],
)
def test_tidy_touches_nothing_else(original):
    revision = original.replace("old", "newer")
    assert FORMAT.tidy(revision, original) == revision


FRAGMENTS = [
    *["a", "é", "茶", "\ud800", "\0", " ", "  ", "\t", "\n", "\n\n", "\n   ", "\r\n", "\u2028"],
    *["*", "**", "`", "``", "_", "|", "\\", ":", "::", " <b>", "(", '"', ",", ":ref:", "[1]_"],
    *["- ", "1. ", ".. ", "====", "== ==", "+--+--+", "|a |b |", ">>> ", "http://a", "-a"],
    *[".. note::", ".. list-table::", ".. csv-table::", ".. glossary::", ".. deprecated::"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


@given(texts)
def test_any_text_is_read_and_needs_no_tidying(source):
    read(source)
    assert FORMAT.tidy(source, source) == source


@given(st.sampled_from([GRID, SIMPLE]), st.integers(0, 250), st.integers(0, 3), texts)
def test_any_damage_to_a_table_is_read(table, start, length, damage):
    read(table[:start] + damage[:3] + table[start + length :])


@given(texts.map(lambda text: " ".join(text.replace("http://", "").split())).filter(bool))
def test_escaped_phrase_reads_as_itself(phrase):
    for template in ("{}", "Say {} now."):
        source = template.format(FORMAT.escape(phrase))
        assert prose_of(read(source)) == [template.format(phrase)]
        assert not FORMAT.read(source).faults


@given(st.text("ab茶", min_size=1, max_size=12), st.sampled_from("=-~^#*"))
def test_tidied_title_has_no_fault(title, character):
    underline = character * 3
    tidied = FORMAT.tidy(f"{title}\n{underline}\n", f"Old\n{underline}\n")
    assert [block.kind for block in read(tidied)] == ["heading"]
    assert not FORMAT.read(tidied).faults
