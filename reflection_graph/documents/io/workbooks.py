"""Read the cells of a workbook as text. A formula gives the value that was saved with it."""

import logging
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from reflection_graph.documents.io.formats import format_cell
from reflection_graph.errors import SetupError

EXCEL_ERRORS = frozenset(
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"]
)
UNCALCULATED = "#UNCALCULATED!"  # This stands for a formula that was saved without its value.
_WORKBOOK_XML = "xl/workbook.xml"


def choose_sheets(path: Path, wanted: str | None) -> list[str]:
    """Return the name of the wanted sheet, even a hidden one, or else those of all visible sheets."""
    with closing(_open_workbook(path)) as book:
        names = [sheet.title for sheet in book.worksheets]
        visible_names = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if not wanted:
        return visible_names
    if wanted not in names:
        raise SetupError(f"{path} has no sheet {wanted!r}. It has: {', '.join(names)}.")
    return [wanted]


def read_sheet(path: Path, sheet: str) -> Iterator[list[str]]:
    """Yield the cells of each row, blank rows included, as Excel shows them. A hidden row is blank."""
    missing_values = _find_missing_value_markers(path)
    # openpyxl gives either the saved values or the formulas, so the file is opened twice.
    with (
        closing(_open_workbook(path)) as values,
        closing(_open_workbook(path, formulas=True)) as formulas,
    ):
        for book in (values, formulas):
            book[sheet].reset_dimensions()  # Some programs state a wrong size.
        hidden = _find_hidden_rows(values[sheet])
        if hidden:
            _warn_once(
                f"The hidden rows of {path} are left out: {len(hidden)}. To take them, show them."
            )
        for number, rows in enumerate(zip(values[sheet], formulas[sheet], strict=True), 1):
            pairs = () if number in hidden else zip(*rows, strict=False)
            yield [_read_cell(value, formula, missing_values) for value, formula in pairs]


def _find_hidden_rows(sheet: Any) -> set[int]:
    """Those that a filter or a person has hidden. When it only reads, openpyxl does not tell."""
    hidden = set()
    number = 0
    with sheet._get_source() as source:
        for _, element in ElementTree.iterparse(source):
            if element.tag.endswith("}row"):
                number = int(element.get("r", number + 1))
                if element.get("hidden") in ("1", "true"):
                    hidden.add(number)
                element.clear()
    return hidden


@cache  # a sheet is read several times
def _warn_once(message: str) -> None:
    logging.getLogger("reflection_graph").warning("%s", message)


def _read_cell(value_cell: Any, formula_cell: Any, missing_values: list[int | None]) -> str:
    is_formula = formula_cell.data_type == "f"
    # A formula that came to "" has no value either, but its type is "str" and not "n".
    lacks_value = value_cell.data_type == "n" and value_cell.value in missing_values
    if is_formula and lacks_value:
        return UNCALCULATED
    return format_cell(value_cell.value, value_cell.number_format)


def _find_missing_value_markers(path: Path) -> list[int | None]:
    """Return what an uncalculated formula holds in this workbook in place of its value.

    That is usually None. Some programs write 0, and ask Excel to calculate when it opens the file.
    """
    with zipfile.ZipFile(path) as archive:
        workbook_xml = archive.read(_WORKBOOK_XML) if _WORKBOOK_XML in archive.namelist() else b""
    calculates_on_load = b'fullCalcOnLoad="1"' in workbook_xml
    return [None, 0] if calculates_on_load else [None]


def _open_workbook(path: Path, *, formulas: bool = False) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(path, read_only=True, data_only=not formulas)
    except Exception as error:  # The parser has many errors for a damaged file.
        raise SetupError(f"Cannot read {path}: {error}. Save it again as XLSX.") from None
