"""What a row of a file becomes, before any model sees it."""

import csv
import datetime as dt
import json
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph import SetupError
from reflection_graph.apps.batch.inputs import build_graph_input
from reflection_graph.apps.batch.templates import Templates, find_placeholders
from reflection_graph.apps.evaluation.cases import read_cases
from reflection_graph.documents.io.formats import format_cell
from reflection_graph.documents.io.tables import open_table

pytestmark = pytest.mark.usefixtures("folder")
MORNING = dt.datetime(2026, 10, 6, 9, 5)


def inputs(name, template="{task}"):
    """Each row's input, or its error."""
    found = []
    for row in open_table(Path(name), find_placeholders(template)).rows():
        try:
            found.append(build_graph_input(row, Templates(template or "{task}"), []))
        except SetupError as error:
            found.append(str(error))
    return found


def one_row(template="{task}", **cells):
    with Path("in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["task", *cells], ["Write", *cells.values()]])
    return inputs("in.csv", template)[0]


def workbook(rows, edits=()):
    """Saved by openpyxl, which calculates nothing, and then edited as XML."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("raw.xlsx")
    with zipfile.ZipFile("raw.xlsx") as raw, zipfile.ZipFile("in.xlsx", "w") as edited:
        for name in raw.namelist():
            xml = raw.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            for old, new in edits:
                xml = xml.replace(old, new)
            edited.writestr(name, xml)
    return "in.xlsx"


@pytest.mark.parametrize(
    ("task", "encoding"),
    [
        ("Popište ocelovou konvici, která rychle vaří vodu a dobře těsní", "cp1250"),
        ("Çelik çaydanlığı müşteriler için kısaca ve açıkça tanıtın", "cp1254"),
        ("ステンレスのやかんについて、短く説明してください", "cp932"),
    ],
)
def test_legacy_encoding(folder, task, encoding):
    (folder / "in.csv").write_bytes(f'task\r\n"{task}"\r\n'.encode(encoding))
    assert inputs("in.csv") == [{"task": task}]


@pytest.mark.parametrize(
    ("value", "pattern", "text"),
    [
        (7, "000", "007"),
        (0.1 + 0.2, "General", "0.3"),
        (1e-7, "General", "0.0000001"),
        (1234.565, '#,##0.00 "€"', "1,234.57 €"),
        (-1234.5, r"#,##0.00\ [$€-407]", "-1,234.50 €"),
        (1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1,234.50"),
        (-5, "[$$-409]#,##0.00;[Red](0.0)", "(5.0)"),
        (0.125, "0.0%", "12.5%"),
        (15, '0"%"', "15%"),
        (12345678, "00000-0000", "01234-5678"),
        (MORNING, "dd.mm.yyyy h:mm", "06.10.2026 9:05"),
        (MORNING, r"[$-409]mmmm\ d\,\ yyyy;@", "October 6, 2026"),
        (dt.time(13, 5), "h:mm AM/PM", "1:05 PM"),
        (dt.timedelta(hours=26), "[h]:mm", "26:00"),
    ],
)
def test_common_format_is_shown_as_in_excel(value, pattern, text):
    assert format_cell(value, pattern) == text


@pytest.mark.parametrize(
    ("value", "pattern"),
    [
        (5551234567, "[<=9999999]###-####;(###) ###-####"),
        (1500000, '#,##0.0,,"M"'),
        (1500000, "#,##0,"),
        (1500, '[>999999]0"M";0'),
        (-5.5, "0.00;[Red]0.00"),
        (1.5, "# ?/?"),
        (12345, "##0.0E+0"),
        (1, '"Yes";;"No"'),
        (MORNING, 'yyyy"年"m"月"d"日"'),
        (MORNING, "[$-407]d. mmmm yyyy"),
        (MORNING, "mm:ss.0"),
    ],
)
def test_any_other_format_gives_the_stored_value(value, pattern):
    assert format_cell(value, pattern) == str(value)


@given(
    st.integers(-(10**12), 10**12),
    st.lists(st.sampled_from([*"0#?,;E/@$ ", ".00", "#,##0", '"M"', "[Red]", "[>5]", "_)"])),
)
def test_no_format_changes_a_whole_number(value, parts):
    text = format_cell(value, "".join(parts))
    assert Decimal(text.translate(str.maketrans("", "", "M$, "))) == value


def test_uncalculated_formula_fails_the_rows_that_need_it():
    rows = [["task", "checks", "total"], ["Pot", '="max-words="&5'], ['=A2&"s"'], ["Pan", "", "=1"]]
    check, task, unused = inputs(workbook(rows))
    assert all("never calculated. Open the file" in error for error in (check, task))
    assert unused == {"task": "Pan"}


def test_zero_from_a_formula_counts_only_once_it_was_calculated():
    rows, zero = [["task"], ["=1-1"]], ("<v></v>", "<v>0</v>")
    assert "never calculated" in inputs(workbook(rows, [zero]))[0]
    assert inputs(workbook(rows, [zero, ('fullCalcOnLoad="1"', "")])) == [{"task": "0"}]


def test_formula_that_came_to_no_text_is_an_empty_cell():
    rows = [["task", "checks"], ["Pot", '=""']]
    assert inputs(workbook(rows, [('<c r="B2"', '<c r="B2" t="str"')])) == [{"task": "Pot"}]


@pytest.mark.parametrize("column", ["criteria", "checks", "documents", "initial_draft", "kind"])
def test_error_cell_fails_its_row(column):
    assert one_row(**{column: "#REF!"}) == f"The column {column!r} is #REF!. Fill it in."


@pytest.mark.parametrize(
    ("cell", "documents"),
    [
        ("It is 5 euros.\nOr 6.", ["It is 5 euros.\nOr 6."]),
        ('["One", "Two"]', ["One", "Two"]),
        ("[1, 2]", ["[1, 2]"]),
        (" ", None),
    ],
)
def test_documents_in_a_cell(cell, documents):
    assert one_row(documents=cell).get("documents") == documents


@pytest.mark.parametrize("mark", ["; ", ",", " ", " | ", " and "])
def test_two_checks_on_a_line_are_refused_with_the_fix(mark):
    assert "Separate them" in one_row(checks=f"exclude=cheap{mark}max-words=5")


@pytest.mark.parametrize("spec", ["include=a; b", "include=x=1, y=2", "one-of=xml|json"])
def test_one_check_may_hold_separators(spec):
    assert one_row(checks=f"{spec}\njson")["checks"] == [spec, "json"]


def test_json_list_says_that_a_line_is_one_check():
    assert "Separate them" in one_row(checks="include=xml, json")
    assert one_row(checks='["include=xml, json"]')["checks"] == ["include=xml, json"]


def test_hidden_checks_are_read_alike(folder):
    one_row(hidden_checks="exclude=cheap; words=5")
    assert "Separate them" in read_cases(folder / "in.csv", None, [], None, None)[0].error


def test_second_column_of_checks_is_not_dropped():
    assert "Two columns" in one_row(checks="json", Checks="words=5")


def test_column_that_the_template_uses_may_be_data():
    assert one_row("A {Kind}, {checks}", kind="dog", checks="2 a year") == {
        "task": "A dog, 2 a year"
    }
    assert one_row("An {kind}", kind="Email")["kind"] == "email"
    assert one_row("Keep to {checks}", checks="words=5")["checks"] == ["words=5"]
    assert one_row(kind="dog")["kind"] == "dog"  # for the graph to refuse


def test_nan_is_an_empty_cell(folder):
    (folder / "in.jsonl").write_text(json.dumps({"task": "Pot", "price": float("nan")}))
    assert "'price' is empty" in inputs("in.jsonl", "{task} at {price}")[0]
