"""Write a batch's rows as XLSX, JSONL, CSV or TSV, so that no text can act as a formula."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reflection_graph.documents.io.tables import column_key, make_distinct
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import printable

USAGE_COLUMNS = ("calls", "input_tokens", "output_tokens", "seconds", "cost_usd")
RESULT_COLUMNS = (
    "draft",
    "approved",
    "stop_reason",
    "iterations",
    "critique",
    *USAGE_COLUMNS,
    "error",
    "doubts",
)
EXCEL_CELL_CHARS = 32_767
_CUT_NOTICE = (
    "\n[Cut at the size of an Excel cell. The .progress file and CSV or JSONL hold all of it.]"
)
# This matches the start of text that a spreadsheet may run, such as "=SUM(A1)" or " @name".
_FORMULA_START = lazy_pattern(r"\s*[=+\-@]|[\t\r]")
# This matches a number such as "-1,200.50" or "+5%".
_PLAIN_NUMBER = lazy_pattern(r"[+-]?\d[\d.,]*%?")
_FORBIDDEN_IN_XML = lazy_pattern(r"[\ufffe\uffff]")
_REPLACEMENT_CHARACTER = "\ufffd"


def build_header(input_columns: list[str]) -> list[str]:
    """Return the input's columns and then the results. An input `draft` becomes `input_draft`."""
    renamed = [
        f"input_{name}" if column_key(name) in RESULT_COLUMNS else name for name in input_columns
    ]
    return [*make_distinct(renamed, reserved=RESULT_COLUMNS), *RESULT_COLUMNS]


def write_rows(file: Path, suffix: str, header: list[str], rows: Iterable[list[Any]]) -> None:
    """Write `file` in the format that `suffix` names, whatever the file itself is called."""
    if suffix == ".xlsx":
        _write_xlsx(file, header, rows)
    elif suffix == ".jsonl":
        _write_jsonl(file, header, rows)
    else:
        _write_delimited(file, header, rows, delimiter="\t" if suffix == ".tsv" else ",")


def _write_xlsx(file: Path, header: list[str], rows: Iterable[list[Any]]) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.append([_to_excel_cell(sheet, name) for name in header])
    for values in rows:
        sheet.append([_to_excel_cell(sheet, value) for value in values])
    book.save(file)


def _to_excel_cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if value is None or value == "":
        return None
    if isinstance(value, bool | int | float):
        return value
    text = _FORBIDDEN_IN_XML.sub(_REPLACEMENT_CHARACTER, printable(_to_text(value)))
    if len(text) > EXCEL_CELL_CHARS:
        text = text[: EXCEL_CELL_CHARS - len(_CUT_NOTICE)] + _CUT_NOTICE
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # Otherwise openpyxl stores text that starts with "=" as a formula.
    return cell


def _write_jsonl(file: Path, header: list[str], rows: Iterable[list[Any]]) -> None:
    with file.open("w", encoding="utf-8", errors="backslashreplace") as stream:
        for values in rows:
            row = dict(zip(header, values, strict=True))
            print(json.dumps(row, ensure_ascii=False), file=stream)


def _write_delimited(
    file: Path, header: list[str], rows: Iterable[list[Any]], delimiter: str
) -> None:
    # Without the byte order mark, Excel misreads UTF-8.
    with file.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerow(_escape_formula(name, keep_numbers=False) for name in header)
        for values in rows:
            writer.writerow(
                _escape_formula(value, keep_numbers=column != "draft")
                for column, value in zip(header, values, strict=True)
            )


def _escape_formula(value: Any, *, keep_numbers: bool) -> str:
    """Return a value as text, with an apostrophe in front if a spreadsheet might run it.

    With `keep_numbers`, a signed number such as -5 gets no apostrophe, and so stays a number.
    """
    text = _to_text(value)
    if keep_numbers and _PLAIN_NUMBER.fullmatch(text):
        return text
    return f"'{text}" if _FORMULA_START.match(text) else text


def _to_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
