"""Markdown and MDX: what is prose, and where it stands."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reflection_graph import SetupError
from reflection_graph.documents import markup
from reflection_graph.documents.markup import markdown, mdx
from tests.documents.markup.contract import assert_contract, prose_of


@pytest.mark.parametrize(
    ("source", "prose"),
    [
        ("# A *title* ##\n\nText\n===", ["A title", "Text"]),
        ("> Wear boots in order\n> to stay **dry**.", ["Wear boots in order to stay dry."]),
        ('Ask [Ann](ann.md "master") or ![a cat](cat.png).', ["Ask Ann or a cat."]),
        ("Run `make`, $x^2$ or <code>ls</code>.", ["Run `, ` or `."]),
        ("See <http://a.b>, https://a.b/c_d. or a@b.org.", ["See `, `. or `."]),
        ("Tea&nbsp;&amp; \\*milk\\*", ["Tea\xa0& *milk*"]),
        ("```sh\nls\n```\n\n    ls\n\n[a]: https://a.b\n[b]: b.md", []),
        ("---\ntitle: Tea\n---\n\nText.", ["Text."]),
        ("---\nDear Ann,\n\nText.\n\n---", ["Dear Ann,", "Text."]),
        ("[Name]: Sam", ["[Name]: Sam"]),
        ("[a]: a.md\n[index]: .\n[b]: guide/b#c", []),
        ("See [it][a] and [that][].\n\n[a]: there\n[that]: x.md", ["See it and that."]),
        ("See [it][in.another.file].", ["See it."]),
        ("| a | `b` |\n|---|---|\n| c | |", ["a", "`", "c"]),
        ("- [x] Done\n  - Inner\n\n1. One", ["Done", "Inner", "One"]),
        ("> [!NOTE]\n> Mind it.[^1]\n\n[^1]: Why.", ["Mind it.", "Why."]),
        ('<div class="a">\n<p>In <b>HTML</b></p>\n<pre>x</pre>\n</div>', ["In HTML"]),
        ("A <!-- remark --><span id='a'>word</span>", ["A word"]),
        ('!!! note "Title"\n    Body.\n\n        code\n\n    More.', ["Title", "Body.", "More."]),
        ('=== "Linux"\n\n    ```sh\n    ls\n    ```\n\n    Done.', ["Linux", "Done."]),
        (":::tip[Title]\nBody.\n:::\n\n::: a.module", ["Title", "Body."]),
        ("Hi {{ name }}. {: .big }", ["Hi `. `"]),
        ("Best wishes,\nAnn", ["Best wishes,\nAnn"]),
    ],
)
def test_prose_of_markdown(source, prose):
    for text in (source, f"{source}\n\né😀".replace("\n", "\r\n")):
        blocks = markdown.read(text).blocks
        assert_contract(text, blocks)
        assert [block for block in prose_of(blocks) if block != "é😀"] == prose


@pytest.mark.parametrize(
    ("source", "prose"),
    [
        ("import A from './a';\nexport const b = {\n  c: 1,\n\n  d: 2,\n};\n\nText.", ["Text."]),
        ("We import tea, and\nexport it.", ["We import tea, and export it."]),
        (
            '<Tabs items={[{a: "}>"}]}\n  on={() => 1}>\n    <Tab>\n        Text.\n    </Tab>\n</Tabs>',
            ["Text."],
        ),
        ("<Tab>\n    ```js\n    let a = <b>{\n    ```\n</Tab>\n\nText.", ["Text."]),
        (
            'A <Badge text="new" /> word, {props.a}, `<b {` and <B>bold</B>.',
            ["A  word, `, ` and bold."],
        ),
        ("{/* It's a remark */}\n\n## Title {#id}\n\n1 < 2", ["Title `", "1 < 2"]),
    ],
)
def test_prose_of_mdx(source, prose):
    parsed = mdx.read(source)
    assert_contract(source, parsed.blocks)
    assert (prose_of(parsed.blocks), list(parsed.faults)) == (prose, [])


def test_mdx_that_cannot_be_read_is_plain_text_and_says_why():
    document = markup.parse("Fine.\n\nA {b", mdx.FORMAT)
    assert (document.format, document.error) == (markup.PLAIN, "the { in line 3 is never closed")


@pytest.mark.parametrize(
    ("reader", "source"), [(markdown, "```\na"), (markdown, "<div>\n\na"), (mdx, "<Tab>\n\na")]
)
def test_what_is_left_open_is_a_fault(reader, source):
    assert len(reader.read(source).faults) == 1


@pytest.mark.parametrize(
    "source",
    ["> " * 5000, "- " * 5000, "!!! a\n" + "".join(f"{'    ' * n}!!! a\n" for n in range(1, 200))],
)
def test_nesting_past_the_limit_is_refused(source):
    with pytest.raises(SetupError, match="nested more than 100"):
        markdown.read(source + "a")


PIECES = [
    "It is.",
    "Why?",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    "    ",
    "\t",
    "- ",
    "> ",
    "# ",
    "1. ",
    "|",
]
PIECES += [
    "|-|",
    "```",
    "`",
    "*",
    "**",
    "_",
    "~",
    "[",
    "](a)",
    "]",
    "[]",
    "![",
    "[a]: b.c",
    "[a]",
    "\\",
]
PIECES += [
    "&amp;",
    "<b>",
    "</b>",
    "<br>",
    "<div>",
    "<code>",
    "</code>",
    "<!--",
    "-->",
    "{",
    "}",
    "$",
]
PIECES += [
    "é",
    "😀",
    "\ud800",
    "\0",
    "\x01",
    "!!! a",
    ":::",
    "---",
    "a: b",
    "[^1]",
    "[^1]: ",
    "[x] ",
]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(PIECES), max_size=16).map("".join), st.sampled_from([markdown, mdx])
)
def test_any_text_gives_pieces_and_sentences_in_order(source, reader):
    document = markup.parse(source, reader.FORMAT)
    assert_contract(source, document.blocks)
    edges = [edge for sentence in document.sentences for edge in sentence.span]
    assert edges == sorted(edges)


@given(st.text("a *_`[]<>|\\{", min_size=1).map(lambda text: f"a{' '.join(text.split())}a"))
def test_escaped_text_stays_text(text):
    for reader in (markdown, mdx):
        assert [block.text for block in reader.read(reader.escape(text)).blocks] == [text]


@pytest.mark.parametrize(
    ("source", "sentences"),
    [
        ("**One.** *Two* is [here](a.md).", ["**One.**", "*Two* is [here](a.md)."]),
        ("> One is\n> wrapped. `a. B` is code.", ["One is wrapped.", "`a. B` is code."]),
        ("Name: Sam\nPrice: 5\n• Tea", ["Name: Sam", "Price: 5", "Tea"]),
    ],
)
def test_sentence_has_its_own_markup_and_no_other(source, sentences):
    assert [sentence.source for sentence in markup.parse(source).sentences] == sentences


def test_sentence_at_the_edge_of_longer_emphasis_cannot_go():
    sentences = markup.parse("**One. Two. Three.** Four (it. Is).").sentences
    assert [sentence.stands_alone for sentence in sentences] == [False, True, False, False, False]
