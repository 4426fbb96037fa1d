"""The cells of a workbook, as Excel shows them."""

import datetime as dt
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from pathlib import Path
from typing import Any

import regex

from reflection_graph.errors import SetupError

ERRORS = frozenset(["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"])
_LITERAL = r'"[^"]*"|\\.|\[[^\]]*\]|[_*].'
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%m"}
_DATE_PARTS |= {"dddd": "%A", "ddd": "%a", "dd": "%d", "d": "%d"}
_DATE_PARTS |= {"ss": "%S", "s": "%S", "am/pm": "%p"}


def _literal(found: regex.Match[str]) -> str:
    text = found[0]
    if text.startswith("[$"):
        return text[2:-1].partition("-")[0]
    return text.strip('"') if text[0] == '"' else text[1] if text[0] == "\\" else ""


def _number(value: float, pattern: str) -> str:
    sections = pattern.split(";")
    own_sign = value < 0 and len(sections) > 1
    section = sections[1] if own_sign else sections[0]
    bare = regex.sub(_LITERAL, lambda found: "\0" * len(found[0]), section)
    digits = regex.search(r"[#0?](?:[#0?,. ()-]*[#0?])?(?:E[+-]0+)?|General", bare, regex.I)
    if not digits or "?/" in bare:
        return f"{value:.15g}"
    shape, amount = digits[0], Decimal(f"{abs(value):.15g}") * (100 if "%" in bare else 1)
    whole, _, fraction = shape.upper().partition("E")[0].partition(".")
    if shape.lower() == "general":
        body = f"{amount:f}"
    elif "E" in shape.upper():
        body = f"{float(amount):.{len(fraction)}E}"
    elif regex.search(r"[ ()-]", whole):  # a mask, as for a telephone number
        figures = list(f"{amount:.0f}".zfill(whole.count("0")))
        filled = [(figures.pop() if figures else "") if c in "#0?" else c for c in reversed(whole)]
        body = "".join(figures + filled[::-1])
    else:
        rounded = (
            amount.scaleb(len(fraction)).to_integral_value(ROUND_HALF_UP).scaleb(-len(fraction))
        )
        left, _, right = f"{rounded:{',' if ',' in whole else ''}.{len(fraction)}f}".partition(".")
        right = right.rstrip("0").ljust(fraction.count("0"), "0")
        body = left.zfill(whole.count("0")) + (f".{right}" if right else "")
    before, after = (
        regex.sub(_LITERAL, _literal, s)
        for s in (section[: digits.start()], section[digits.end() :])
    )
    return f"{'-' if value < 0 and not own_sign else ''}{before}{body}{after}".strip()


def _moment(value: dt.datetime | dt.date | dt.time, pattern: str) -> str:
    if pattern == "mm-dd-yy":  # the built-in short date, which each computer shows its own way
        pattern = "yyyy-mm-dd"
    pattern = pattern.split(";")[0]

    def part(found: regex.Match[str]) -> str:
        token = found[0].lower()
        if token[0] in '"\\[_*':
            return _literal(found)
        code = _DATE_PARTS.get(token, "%I" if "am/pm" in pattern.lower() else "%H")
        before, after = pattern[: found.start()].lower(), pattern[found.end() :].lower()
        if code == "%m" and (regex.search(r"h\W?$", before) or after.startswith(":s")):
            code = "%M"
        return str(int(value.strftime(code))) if len(token) == 1 else value.strftime(code)

    return regex.sub(
        rf"{_LITERAL}|am/pm|yyyy|yy|m{{1,4}}|d{{1,4}}|hh?|ss?", part, pattern, flags=regex.I
    )


def shown(value: Any, pattern: str | None) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, pattern or "General")
    if isinstance(value, dt.date | dt.time) and pattern:
        return _moment(value, pattern)
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (
            f":{seconds:02}" if "s" in (pattern or "") else ""
        )
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")


def _open(path: Path) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(path, read_only=True, data_only=True)
    except Exception as error:  # the parser has many errors for a damaged file
        raise SetupError(f"Cannot read {path}: {error}. Save it again as XLSX.") from None


def _rows(path: Path, name: str) -> Iterator[tuple[int, list[str], None]]:
    with closing(_open(path)) as book:
        sheet = book[name]
        sheet.reset_dimensions()  # some writers state a wrong size
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield number, [shown(cell.value, cell.number_format) for cell in cells], None


def sheets(path: Path, wanted: str | None) -> list[Callable[[], Iterator[Any]]]:
    """A reader for the sheet that is wanted, or for each visible one."""
    with closing(_open(path)) as book:
        names = [s.title for s in book.worksheets if wanted or s.sheet_state == "visible"]
    if wanted and wanted not in names:
        raise SetupError(f"{path} has no sheet {wanted!r}. It has: {', '.join(names)}.")
    return [partial(_rows, path, name) for name in ([wanted] if wanted else names)]
