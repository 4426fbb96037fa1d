"""Write a batch's rows, so that no text can act as a formula."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import regex

from reflection_graph.io.tables import column_key, distinct
from reflection_graph.text import printable

USAGE = ("calls", "input_tokens", "output_tokens", "seconds", "cost_usd")
RESULTS = ("draft", "approved", "stop_reason", "iterations", "critique", *USAGE, "error")
CELL_CHARS = 32_767  # Excel's limit
_CUT = "\n[Cut at the size of an Excel cell. The .progress file and CSV or JSONL hold all of it.]"
_FORMULA = regex.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = regex.compile(r"[+-]?\d[\d.,]*%?")


def header(columns: list[str]) -> list[str]:
    """The input's columns, renamed where a result has the name, and then the results."""
    kept = (f"input_{name}" if column_key(name) in RESULTS else name for name in columns)
    return [*distinct(kept, RESULTS), *RESULTS]


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _defused(value: Any, always: bool) -> str:
    text = _text(value)
    harmless = not always and _PLAIN_NUMBER.fullmatch(text)
    return f"'{text}" if _FORMULA.match(text) and not harmless else text


def _cells(sheet: Any, values: list[Any]) -> Iterator[Any]:
    from openpyxl.cell import WriteOnlyCell

    for value in values:
        if isinstance(value, bool | int | float) or value in (None, ""):
            yield None if value == "" else value
            continue
        text = regex.sub(r"[\ufffe\uffff]", "\ufffd", printable(_text(value)))
        if len(text) > CELL_CHARS:
            text = text[: CELL_CHARS - len(_CUT)] + _CUT
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        yield cell


def write_rows(file: Path, suffix: str, names: list[str], rows: Iterable[list[Any]]) -> None:
    if suffix == ".xlsx":
        import openpyxl

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet("Results")
        sheet.append(list(_cells(sheet, names)))
        for values in rows:
            sheet.append(list(_cells(sheet, values)))
        book.save(file)
    elif suffix == ".jsonl":
        with file.open("w", encoding="utf-8", errors="backslashreplace") as out:
            for values in rows:
                row = dict(zip(names, values, strict=True))
                print(json.dumps(row, ensure_ascii=False), file=out)
    else:  # without the byte order mark, Excel misreads UTF-8
        with file.open("w", encoding="utf-8-sig", errors="replace", newline="") as out:
            writer = csv.writer(out, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerow(_defused(name, True) for name in names)
            is_draft = [name == "draft" for name in names]
            writer.writerows(map(_defused, values, is_draft) for values in rows)
