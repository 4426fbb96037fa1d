"""Format a cell's value as Excel shows it. A value in an uncommon format is given as stored."""

import datetime as dt
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

import regex

from reflection_graph.documents.patterns import lazy_pattern

# A literal is quoted text ("kg"), an escaped character (\m) or a currency ([$€-407]), each with its
# text in a group. Padding (_-) and a colour ([Red]) show nothing, so they have no group.
_LITERAL = r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[A-Za-z]+\d*\]'
# An affix is what stands before or after the digits, such as the ($ and ) of ($#,##0).
_AFFIX = rf"(?:{_LITERAL}|[\p{{Sc}} ()+-])*"
# The digits are a mask, such as 000-0000, or a number, such as #,##0.00 or 0.0%.
_DIGITS = r"(?P<mask>0+(?:-0+)+)|(?P<whole>#,##0|0+)(?:\.(?P<decimals>0+))?(?P<percent> ?%)?"
_NUMBER_FORMAT = lazy_pattern(rf"(?P<prefix>{_AFFIX})(?:{_DIGITS}|General)(?P<suffix>{_AFFIX})")
# This matches the start of a condition, such as [>=100].
_CONDITION = lazy_pattern(r"\[[<>=]")

# These do not change what a date shows: the US locale [$-409], a text section ;@ and the \ of \-.
_DATE_NOISE = lazy_pattern(r"^\[\$-409\]|;@$|\\(?=\W)")
# "mm" means minutes after hours (h:mm) or before seconds (mm:ss), and the month anywhere else.
_MINUTES = lazy_pattern(r"(?<=h\W*)mm\b|mm(?=\W*ss)")
# This splits "d mmm" into "d", " " and "mmm".
_DATE_TOKEN = lazy_pattern(r"am/pm|minutes|y+|m+|d+|h+|s+|.")
_DATE_SEPARATORS = " ,./:-"
_STRFTIME_CODES = {
    "yyyy": "%Y",
    "yy": "%y",
    "mmmm": "%B",
    "mmm": "%b",
    "mm": "%m",
    "m": "%m",
    "dddd": "%A",
    "ddd": "%a",
    "dd": "%d",
    "d": "%d",
    "hh": "%H",
    "h": "%H",
    "minutes": "%M",
    "ss": "%S",
    "am/pm": "%p",
}
_BUILT_IN_SHORT_DATE = "mm-dd-yy"
_EXCEL_SIGNIFICANT_DIGITS = 15
_ESCAPED_CARRIAGE_RETURN = "_x000D_"


def format_cell(value: Any, cell_format: str | None) -> str:
    """Return the text that Excel shows for a value in a format such as "0.0%" or "d mmm yyyy"."""
    cell_format = cell_format or "General"
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        number = _to_decimal(value)
        return _format_number(number, cell_format) or f"{number:f}"
    if isinstance(value, dt.date | dt.time):
        return _format_date(value, cell_format) or str(value).removesuffix(" 00:00:00")
    shows_elapsed_hours = cell_format.startswith("[h")
    if isinstance(value, dt.timedelta) and value.days >= 0 and shows_elapsed_hours:
        return _format_duration(value, cell_format)
    return str(value).replace(_ESCAPED_CARRIAGE_RETURN, "").replace("\r\n", "\n")


def _to_decimal(value: int | float) -> Decimal:
    if isinstance(value, int):
        return Decimal(value)
    return Decimal(f"{value:.{_EXCEL_SIGNIFICANT_DIGITS}g}")


def _format_number(value: Decimal, cell_format: str) -> str | None:
    """Return None if the format is not understood, or would hide that the value is negative."""
    # A second section, if there is one, is for negative numbers, and supplies their sign.
    sections = cell_format.split(";")
    uses_negative_section = value < 0 and len(sections) > 1
    section = sections[1] if uses_negative_section else sections[0]
    parts = _NUMBER_FORMAT.fullmatch(section)
    if not parts or _CONDITION.search(cell_format):
        return None

    prefix = _render_affix(parts["prefix"])
    suffix = _render_affix(parts["suffix"])
    affixes_show_sign = any(mark in prefix + suffix for mark in "-(")
    if uses_negative_section and not affixes_show_sign:  # Only the colour would say "minus".
        return None

    amount = abs(value)
    with localcontext(rounding=ROUND_HALF_UP):
        digits = _format_digits(amount, parts)
    if digits is None:
        return None
    sign = "-" if value < 0 and not uses_negative_section else ""
    return f"{sign}{prefix}{digits}{suffix}".strip()


def _render_affix(affix: str) -> str:
    """Replace each literal in an affix with the text that it shows."""
    return regex.sub(_LITERAL, lambda literal: "".join(literal.groups("")), affix)


def _format_digits(amount: Decimal, parts: regex.Match[str]) -> str | None:
    """Format an unsigned amount by the parts of a `_NUMBER_FORMAT`, or return None if too long."""
    if parts["mask"]:
        return _fill_mask(amount, parts["mask"])
    if not parts["whole"]:  # The format is "General".
        return f"{amount:f}"
    percent_sign = parts["percent"] or ""
    if percent_sign:
        amount *= 100
    separator = "," if "," in parts["whole"] else ""
    decimal_places = len(parts["decimals"] or "")
    whole, point, fraction = f"{amount:{separator}.{decimal_places}f}".partition(".")
    return whole.zfill(parts["whole"].count("0")) + point + fraction + percent_sign


def _fill_mask(amount: Decimal, mask: str) -> str | None:
    """Put the digits of `amount` into a mask such as 000-0000, or return None if too many."""
    width = mask.count("0")
    digits = f"{amount:.0f}".zfill(width)
    if len(digits) > width:
        return None
    return mask.replace("0", "{}").format(*digits)


def _format_date(value: dt.date | dt.time, cell_format: str) -> str | None:
    """Format a date or a time of day, or return None if the format is not understood."""
    if cell_format == _BUILT_IN_SHORT_DATE:  # Each computer shows this format in its own way.
        cell_format = "yyyy-mm-dd"
    cell_format = _DATE_NOISE.sub("", cell_format.lower())
    cell_format = _MINUTES.sub("minutes", cell_format)
    has_twelve_hour_clock = "am/pm" in cell_format

    parts = []
    for token in _DATE_TOKEN.findall(cell_format):
        if token in _DATE_SEPARATORS:
            parts.append(token)
            continue
        code = _STRFTIME_CODES.get(token)
        if code is None:
            return None
        if code == "%H" and has_twelve_hour_clock:
            code = "%I"
        part = value.strftime(code)
        is_padded = len(token) > 1
        parts.append(part if is_padded else part.removeprefix("0"))
    return "".join(parts)


def _format_duration(value: dt.timedelta, cell_format: str) -> str:
    total_minutes, seconds = divmod(round(value.total_seconds()), 60)
    hours, minutes = divmod(total_minutes, 60)
    if "s" in cell_format:
        return f"{hours}:{minutes:02}:{seconds:02}"
    return f"{hours}:{minutes:02}"
