"""The cells of a workbook. Each is text, and a formula gives the value that was saved with it."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from reflection_graph.errors import SetupError
from reflection_graph.io.formats import shown

ERRORS = frozenset(["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"])
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that was saved without its value


def _open(path: Path, formulas: bool = False) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(path, read_only=True, data_only=not formulas)
    except Exception as error:  # the parser has many errors for a damaged file
        raise SetupError(f"Cannot read {path}: {error}. Save it again as XLSX.") from None


def _placeholders(path: Path) -> list[int | None]:
    """What a formula holds in place of a value. Some writers put 0, and ask Excel to calculate."""
    with zipfile.ZipFile(path) as archive:
        books = [archive.read(name) for name in archive.namelist() if name == "xl/workbook.xml"]
    return [None, 0] if any(b'fullCalcOnLoad="1"' in book for book in books) else [None]


def _rows(path: Path, name: str) -> Iterator[tuple[int, list[str], None]]:
    placeholders = _placeholders(path)

    def text(saved: Any, typed: Any) -> str:
        # A formula that came to "" has no value either, but its type is "str".
        if typed.data_type == "f" and saved.data_type == "n" and saved.value in placeholders:
            return UNCALCULATED
        return shown(saved.value, saved.number_format)

    with closing(_open(path)) as values, closing(_open(path, formulas=True)) as formulas:
        for book in (values, formulas):
            book[name].reset_dimensions()  # some writers state a wrong size
        for number, row in enumerate(zip(values[name], formulas[name], strict=True), 1):
            yield number, list(map(text, *row)), None


def sheets(path: Path, wanted: str | None) -> list[Callable[[], Iterator[Any]]]:
    """A reader for the sheet that is wanted, or for each visible one."""
    with closing(_open(path)) as book:
        names = [s.title for s in book.worksheets if wanted or s.sheet_state == "visible"]
    if wanted and wanted not in names:
        raise SetupError(f"{path} has no sheet {wanted!r}. It has: {', '.join(names)}.")
    return [partial(_rows, path, name) for name in ([wanted] if wanted else names)]
