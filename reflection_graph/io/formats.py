"""A cell's value as Excel shows it in a common format, and as it is stored in any other."""

import datetime as dt
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

import regex

# Quoted text, an escaped character, a currency, and what shows nothing: padding and a colour.
_LITERAL = r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[A-Za-z]+\d*\]'
_TEXT = rf"(?:{_LITERAL}|[\p{{Sc}} ()+-])*"
_DIGITS = r"(?P<mask>0+(?:-0+)+)|(?P<whole>#,##0|0+)(?:\.(?P<places>0+))?(?P<percent> ?%)?"
_NUMBER = regex.compile(rf"(?P<before>{_TEXT})(?:{_DIGITS}|General)(?P<after>{_TEXT})")
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%m"}
_DATE_PARTS |= {"dddd": "%A", "ddd": "%a", "dd": "%d", "d": "%d", "hh": "%H", "h": "%H"}
_DATE_PARTS |= {"minutes": "%M", "ss": "%S", "am/pm": "%p"}


def _number(value: Decimal, pattern: str) -> str | None:
    sections = pattern.split(";")
    own_sign = value < 0 and len(sections) > 1
    found = _NUMBER.fullmatch(sections[1] if own_sign else sections[0])
    if not found or regex.search(r"\[[<>=]", pattern):
        return None
    before, after = (regex.sub(_LITERAL, _spelled, found[side]) for side in ("before", "after"))
    if own_sign and not regex.search(r"[-(]", before + after):  # only its colour says "minus"
        return None
    amount, percent = abs(value), found["percent"] or ""
    with localcontext(rounding=ROUND_HALF_UP):
        if mask := found["mask"]:
            figures = f"{amount:.0f}".zfill(mask.count("0"))
            if len(figures) > mask.count("0"):
                return None
            body = mask.replace("0", "{}").format(*figures)
        elif whole := found["whole"]:
            shape = f"{',' if ',' in whole else ''}.{len(found['places'] or '')}f"
            left, point, right = format(amount * 100 if percent else amount, shape).partition(".")
            body = left.zfill(whole.count("0")) + point + right + percent
        else:
            body = f"{amount:f}"
    return f"{'-' if value < 0 and not own_sign else ''}{before}{body}{after}".strip()


def _spelled(literal: regex.Match[str]) -> str:
    return "".join(literal.groups(""))


def _moment(value: dt.date | dt.time, pattern: str) -> str | None:
    if pattern == "mm-dd-yy":  # the built-in short date, which each computer shows its own way
        pattern = "yyyy-mm-dd"
    pattern = regex.sub(r"^\[\$-409\]|;@$|\\(?=\W)", "", pattern.lower())
    pattern = regex.sub(r"(?<=h\W*)mm\b|mm(?=\W*ss)", "minutes", pattern)
    parts = []
    for token in regex.findall(r"am/pm|minutes|y+|m+|d+|h+|s+|.", pattern):
        if code := _DATE_PARTS.get(token):
            part = value.strftime("%I" if code == "%H" and "am/pm" in pattern else code)
            parts.append(part.removeprefix("0") if len(token) == 1 else part)
        elif token in " ,./:-":
            parts.append(token)
        else:
            return None
    return "".join(parts)


def shown(value: Any, pattern: str | None) -> str:
    pattern = pattern or "General"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        stored = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        return _number(stored, pattern) or f"{stored:f}"
    if isinstance(value, dt.date | dt.time):
        return _moment(value, pattern) or str(value).removesuffix(" 00:00:00")
    if isinstance(value, dt.timedelta) and value.days >= 0 and pattern.startswith("[h"):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in pattern else "")
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")
