import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.documents.markup.blocks import Unreadable
from reflection_graph.documents.markup.html import FORMAT, MAX_BROKEN_TAGS
from reflection_graph.errors import SetupError
from tests.documents.markup.contract import assert_contract, prose_of


def blocks_of(source):
    blocks = FORMAT.read(source).blocks
    assert_contract(source, blocks)
    return blocks


def markup_of(source):
    return [
        (piece.kind, source[piece.start : piece.end], piece.nesting)
        for block in blocks_of(source)
        for piece in block.pieces
        if piece.kind != "text"
    ]


@pytest.mark.parametrize(
    ("source", "prose"),
    [
        ("<p>\n  <b>free</b>\r\n  shipping\n</p>", ["free shipping"]),
        ("<!DOCTYPE html><P>One<p>Two<div>Three</DIV>Four", ["One", "Two", "Three", "Four"]),
        ('<p title="a > b">See <img alt="no prose">it</p>', ["See it"]),
        ("a&nbsp;b &lt;&#233;&#xE9; &copy AT&T &nope; &", ["a\xa0b <éé © AT&T &nope; &"]),
        ("one<br>\n  two<br/>three<br>", ["one\ntwo\nthree"]),
        ("Run <code>a <b>b</b></code> or <kbd>c</kbd>.", ["Run ` or `."]),
        ("a<script>if (a<b) '<p>x'</script>b<style>p {}</style>", ["a", "b"]),
        ("<pre>x <b>y</b></pre><textarea><p>z</textarea><svg><title>t</title></svg>", []),
        ("Let <math><mi>x</mi></math> be.", ["Let ` be."]),
        ("See https://a.example/b?c=1&amp;d=2, or (www.b.example).", ["See `, or (`)."]),
        ("Hi {{ a<b }}, {% if a > b %} x {# y #}", ["Hi `, ` x `"]),
        ("a <?php echo '<p>x</p>'; ?> b <%= c %> {{ '<i>d</i>' }}", ["a ` b ` `"]),
        ('<a {% if a > b %}class="x"{% endif %} href="{{ f("y") }}">Go</a>', ["Go"]),
        ("<code>{{</code> opens and <code>}}</code> closes", ["` opens and ` closes"]),
        ("<button>Save</button><button>Quit</button>", ["Save", "Quit"]),
        ("Press <x-key>Save</x-key> now", ["Press Save now"]),
        ("---\nlayout: page\n---\n<p>Text", ["Text"]),
        ("</td></div>Text <b>goes on", ["Text goes on"]),
        ("1 < 2 and x <y", ["1 < 2 and x <y"]),
        ('<p class="a>One</p><p>Two</p>', ["One", "Two"]),
        ("<p><code>x<p>Next", ["`", "Next"]),
        ("a<![odd]>b</>c", ["abc"]),
        ("a<script>b <!-- c", ["a"]),
    ],
)
def test_prose_is_what_a_browser_shows(source, prose):
    assert prose_of(blocks_of(source)) == prose


def test_code_reads_as_it_is_seen():
    blocks = blocks_of("<code>a &lt;\n <b>b</b></code><pre><code>x\n  y &amp; z</code></pre>")
    assert [(block.kind, block.text) for block in blocks] == [
        ("paragraph", "a < b"),
        ("code", "x\n  y & z"),
    ]


def test_only_plain_emphasis_is_a_mark():
    assert markup_of('<em>a</em> <b id="x">b</b> <a href="y">c</a>') == [
        ("mark", "<em>", 1),
        ("mark", "</em>", -1),
        ("target", '<b id="x">', 1),
        ("target", "</b>", -1),
        ("target", '<a href="y">', 1),
        ("target", "</a>", -1),
    ]


@pytest.mark.parametrize("source", ["<b>a", "a</b>", "<b>a<div>b</div>c</b>"])
def test_a_tag_with_no_partner_in_its_block_is_kept_to_the_letter(source):
    assert {(kind, nesting) for kind, _, nesting in markup_of(source)} == {("target", 0)}


def test_comments_are_pieces_or_blocks():
    source = "<!-- reflection-graph: off -->\n<p>a<!-- <p> -->b</p>"
    assert [block.kind for block in blocks_of(source)] == ["comment", "paragraph"]
    assert markup_of(source)[1] == ("comment", "<!-- <p> -->", 0)


def test_headings_and_bullets_are_known_and_all_prose_is_pinned():
    blocks = blocks_of("<title>T</title><h2>H</h2><ul><li><p>a<p>b<ol><li>c</ol><li>d<li></ul>e")
    assert [block.text for block in blocks if block.kind == "heading"] == ["T", "H"]
    assert [block.text for block in blocks if block.bullet] == ["a", "d"]
    assert all(block.pinned for block in blocks)


def test_a_cell_knows_its_row_and_its_column():
    source = (
        "<table><tr><th>Bag<th colspan=2>Size<th>Fee"
        "<tr><th rowspan=2>Big<td>1<td><td><p>5</p></tr>"
        "<tr><td>3<td>4<td>6</table>"
    )
    cells = {block.text: block for block in blocks_of(source)}
    titles = [cells[text].column_title for text in ["Fee", "Big", "1", "5", "3", "4", "6"]]
    assert titles == ["", "Bag", "Size", "Fee", "Size", "Size", "Fee"]
    assert source[slice(*cells["6"].row)] == "<tr><td>3<td>4<td>6"
    assert {block.kind for block in cells.values()} == {"cell"}


@pytest.mark.parametrize(
    ("source", "faults"),
    [
        ("<html><head><body><p>a<ul><li>b<li>c<br></ul><svg><path/></svg>", []),
        ("<div><p><b>a</p>", ["<b> is never closed", "<div> is never closed"]),
        ("a</span>", ["</span> closes nothing"]),
        ("a<!-- b", ["a comment is never closed"]),
        ('<hr id="a>b', ["a quotation mark in a tag is never closed"]),
    ],
)
def test_faults_are_named(source, faults):
    assert FORMAT.read(source).faults == faults


def test_deep_blocks_are_refused_but_unclosed_inline_tags_are_not():
    assert prose_of(blocks_of("<font>a" * 500)) == ["a" * 500]
    with pytest.raises(SetupError, match="nested"):
        FORMAT.read("<div>" * 500)


def test_a_file_of_tags_that_never_end_is_unreadable():
    with pytest.raises(Unreadable, match="line 21"):
        FORMAT.read('<a b=">"\n' * (MAX_BROKEN_TAGS + 5))


SOUP = [
    *(f"<{slash}{name}>" for slash in ["", "/"] for name in ["p", "b", "a", "code", "pre", "x-y"]),
    *(f"<{slash}{name}>" for slash in ["", "/"] for name in ["table", "tr", "td", "li", "script"]),
    *["<br>", "<svg>", "<!--", "-->", "<![", "<?", "?>", "{{", "}}", "<a b='", "&amp;", "&#"],
    *["word", "http://a.b", *" \n\r<>/&é\x00"],
]


@given(st.lists(st.sampled_from(SOUP), max_size=30).map("".join))
def test_any_soup_is_read_with_its_pairs_balanced(source):
    for block in blocks_of(source):
        depth = 0
        for piece in block.pieces:
            depth += piece.nesting
            assert depth >= 0
        assert depth == 0


@given(
    st.lists(st.sampled_from([*"<>&{}%#?!-/b", "&lt;", "<b>", "{{a}}"]), min_size=1).map("".join)
)
def test_escaped_text_reads_as_itself(text):
    assert prose_of(blocks_of(f"<p>{FORMAT.escape(text)}</p>")) == [text]
