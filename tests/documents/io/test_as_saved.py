"""Files as people save them."""

from pathlib import Path

import openpyxl
import pytest

from reflection_graph.apps.evaluation.calibration import read_labelled
from reflection_graph.documents.io.files import read_text
from reflection_graph.documents.io.tables import open_table

pytestmark = pytest.mark.usefixtures("folder")


def rows(name):
    return [(row.number, *row.values.values()) for row in open_table(Path(name), ["task"]).rows()]


def test_quotation_marks_in_two_rows_of_a_tsv_are_named_as_the_cause():
    Path("a.tsv").write_text('id\ttask\n1\t"Best screen\n2\tSize 27"\n3\t"Two\nlines"\n')
    joined, sound = open_table(Path("a.tsv"), ["task"]).rows()
    assert "a quotation mark joins it" in joined.error
    assert (sound.values["task"], sound.error) == ("Two\nlines", None)


def test_hidden_rows_of_a_workbook_are_left_out(caplog):
    book = openpyxl.Workbook()
    for text in ("task", "One", "Two", "Three"):
        book.active.append([text])
    book.active.row_dimensions[3].hidden = True
    book.save("a.xlsx")
    assert rows("a.xlsx") == [(2, "One"), (4, "Three")]
    assert "hidden rows of a.xlsx are left out: 1" in caplog.text


def test_labels_as_spreadsheets_export_them():
    labels = ["Y", "WAHR", "1.0", "N", "FALSCH", "0.0"]
    Path("a.csv").write_text("task,draft,acceptable\n" + "".join(f"a,b,{x}\n" for x in labels))
    read = [row.about["acceptable"] for row in read_labelled(Path("a.csv"), [], None, None)]
    assert read == [True] * 3 + [False] * 3


@pytest.mark.parametrize(("charset", "text"), [("iso-8859-2", "Zażółć"), ("iso-8859-15", "5 €")])
def test_page_is_read_in_the_encoding_that_it_declares(charset, text):
    Path("a.html").write_bytes(f'<meta charset="{charset}"><p>{text}</p>'.encode(charset))
    assert text in read_text("a.html")


@pytest.mark.parametrize("command", ["check", "fix"])
def test_word_file_is_named_as_no_text(shell, command):
    Path("a.docx").write_bytes(b"PK\x03\x04\x00\xff")
    done = shell(command, "a.docx", "--check", "avoid=simply")
    assert (done.returncode, "a.docx is no text file" in done.stderr) == (2, True)
