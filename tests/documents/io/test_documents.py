import sys

import docx
import pytest
from fpdf import FPDF
from fpdf.enums import EncryptionMethod
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph import SetupError
from reflection_graph.documents.io.documents import read_document
from reflection_graph.documents.io.html import extract_text
from reflection_graph.documents.search import index
from reflection_graph.documents.search.passages import split_passages


def lines(html):
    return [" ".join(line.split()) for line in extract_text(html).splitlines() if line.strip()]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>10<sup>3</sup> litres, <del>$50</del>$40.</p>", ["10³ litres, ~~$50~~$40."]),
        ("CO<sub>2</sub>, 2<sup>n+1</sup>, 10<sup><b>-3</b></sup>", ["CO₂, 2^(n+1), 10⁻³"]),
        ('<s>5</s>4 <span style="text-decoration: line-through">9</span>8', ["~~5~~4 ~~9~~8"]),
        ("un<b>believ</b>able<sup></sup> &amp; <!-- no -->true", ["unbelievable & true"]),
        (
            "<dl><dt>Size<dd>10<dt>2nd<dd>20</dl>5<p>6<p>7",
            ["Size", "10", "2nd", "20", "5", "6", "7"],
        ),
        ("<table><tr><td><p>a</p></td><td></td><td>1</td></tr></table>b", ["a | | 1 |", "b"]),
        ("<table><tr><td>a<td><td>1<tr><td>b<td>2</table>c", ["a | | 1", "b | 2", "c"]),
        ("<h2>Tea</h2><style>p {}</style>one<br>two<br/>three", ["# Tea", "one", "two", "three"]),
    ],
)
def test_page_keeps_what_a_reader_sees(html, text):
    assert lines(html) == text


@given(
    st.lists(
        st.sampled_from(["p", "td", "tr", "table", "h1", "pre", "sup", "del", "b", "br"]).flatmap(
            lambda tag: st.sampled_from([f"<{tag}>", f"</{tag}>", f"<{tag}/>", tag.upper()])
        )
    )
)
def test_no_tag_soup_loses_or_reorders_text(parts):
    typed = "".join(part for part in parts if not part.startswith("<"))
    assert "".join(filter(str.isalnum, extract_text("".join(parts)))) == typed


@pytest.mark.parametrize("paragraph", ["<p>Some tea.</p>", "<p>Some tea.", "<div>Some tea."])
def test_work_grows_in_step_with_the_page(paragraph):
    def steps(paragraphs):
        events, before = [], sys.getprofile()
        sys.setprofile(lambda *event: events.append(1))
        try:
            split_passages(extract_text(paragraph * paragraphs), "page")
        finally:
            sys.setprofile(before)
        return len(events)

    assert steps(800) < 4.5 * steps(200)


def test_word_document_keeps_powers_and_struck_text(folder):
    document = docx.Document()
    line = document.add_paragraph("10")
    line.add_run("3").font.superscript = True
    line.add_run("$50").font.strike = True
    document.save("a.docx")
    assert read_document(folder / "a.docx").strip() == "10³~~$50~~"


@pytest.mark.parametrize("method", ["RC4", "AES_128", "AES_256"])
def test_encrypted_pdf_is_read_unless_it_asks_for_a_password(folder, method):
    for name, password in (("open.pdf", ""), ("locked.pdf", "secret")):
        pdf = FPDF()
        pdf.set_encryption("owner", password, EncryptionMethod[method])
        pdf.add_page()
        pdf.set_font("helvetica")
        pdf.cell(text="A heron.")
        pdf.output(name)
    assert read_document(folder / "open.pdf") == "A heron."
    with pytest.raises(SetupError, match="locked by a password"):
        read_document(folder / "locked.pdf")


@pytest.mark.parametrize(
    "source",
    [
        "# Setup\nRun:\n```sh\n# comment\nmake\n```\nDone.",
        "## Setup ##\r\n~~~\r\n```\r\n# comment\r\n~~~\r\nDone.",
        "# Setup\n1. Run:\n   ```\n   # comment\n   ```\n\n    # indented\n\nDone.",
        extract_text("<h1>Setup</h1><pre><code># comment\nmake</code></pre>Done."),
    ],
)
def test_comment_in_code_is_no_heading(source):
    ((title, body),) = split_passages(source, "file")
    assert (title, "# comment" in body, body.endswith("Done.")) == ("Setup", True, True)


def test_index_is_rebuilt_when_the_way_of_reading_changes(folder, monkeypatch):
    (folder / "a.md").write_text("Tea.")
    assert [index.FolderIndex(folder).refresh() for _ in range(2)] == [1, 0]
    monkeypatch.setattr(index, "READER_VERSION", index.READER_VERSION + 1)
    assert index.FolderIndex(folder).refresh() == 1
