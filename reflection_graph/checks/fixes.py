"""Fixes that need no model. Each is made only where the draft has a single reading."""

import json
from collections.abc import Callable

import regex

from reflection_graph.kinds import markdown, preamble
from reflection_graph.kinds.replies import Draft

_UNIT = r"[kMGTPmnpcd]?(?:g|m|s|[lL]|Wh?|V|Ah?|Hz|i?B|b|bps|J|N|Pa|K|Ω|mol|cal|Sv)|IU"
_CASE_MATTERS = regex.compile(
    r"```.*?(?:```|\Z)|`[^`\n]++`|\b\p{Ll}++\p{Lu}\w*+|\b\w++\(\)"  # code
    r"|\{[^{}\n]++\}|\[[^\[\]\n]++\]|(?<!<)<[^<>\n]++>|[$%]\(?\w++|&\w++;|\\\w|\|\w++\|"  # placeholders
    r"|(?<!\S)(?=\S*?(?:://|\w@\w|\w\w\.\p{L}{2}|\w_\w|\w=|/\w++/|(?<!\S)(?:--?|~?/)\p{L}))\S++"
    r"|\b(?!\d++(?:st|nd|rd|th|[ap]m|s)\b)(?=\w*?\d)(?=\w*?\p{L})\w++"  # codes, such as SAVE20
    rf"|\d\s?(?!pm\b)(?:{_UNIT})(?:/\w+)?\b|°[CF]|µ|μ[a-zA-Z]|\bpH\b",
    regex.S,
)
_JSON_TOKEN = regex.compile(
    r"""\s*+(?:(?P<string>"(?:[^"\\]|\\.)*+")|'(?P<single>(?:[^'\\]|\\.)*+)'|“(?P<single>[^“”]*+)”"""
    r"|(?P<key>[\p{L}_][\w-]*+)(?=\s*:)|(?P<other>[\w.+-]++|\S))",
    regex.S,
)
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_REQUOTED = {"\\'": "'", '"': '\\"'}
MOST_JSON_CHARS = 100_000


def recased(draft: str, change: Callable[[str], str]) -> Draft:
    """In another case, unless that would alter a link, code, a placeholder or a unit."""
    harmless = all(change(part) == part for part in _CASE_MATTERS.findall(draft))
    return Draft(change(draft) if harmless else draft)


def in_quotes(draft: str) -> Draft:
    if markdown.blocks(draft):
        return Draft(draft)
    return Draft('"' + regex.sub(r"(?s)\A“([^“”]*)”\Z", r"\1", draft.strip()) + '"')


def refuse_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def json_error(draft: str) -> str:
    try:
        json.loads(draft, parse_constant=refuse_constant)
    except (ValueError, RecursionError) as error:
        return f"Not valid JSON: {error}. Reply with the JSON alone."
    return ""


def _json_tokens(source: str) -> list[str]:
    """The tokens as JSON spells them. A bare value stays bare, since its end is a guess."""
    tokens: list[str] = []
    for found in _JSON_TOKEN.finditer(source):
        token = found["string"] or _CONSTANTS.get(found["other"], found["other"])
        if found["key"]:
            token = f'"{found["key"]}"'
        elif found["single"] is not None:
            inner = regex.sub(r'\\.|"', lambda x: _REQUOTED.get(x[0], x[0]), found["single"])
            token = f'"{inner}"'
        if token in ("}", "]") and tokens[-1:] == [","] and tokens[-2:-1] not in (["["], ["{"]):
            tokens.pop()
        starts_line = "\n" in found[0][: -len(found[0].lstrip())]
        if starts_line and source.startswith(":", found.end()) and tokens[-1] not in ("{", ","):
            tokens.append(",")
        tokens.append(token.replace("\n", "\\n").replace("\t", "\\t"))
    return tokens


def mended_json(draft: str) -> Draft:
    """Without its fence, and with JSON's own quotes, commas and constants."""
    body, lead = draft.strip(), ""
    if len(found := markdown.blocks(draft)) == 1:
        body, lead = found[0].body.strip(), markdown.outside_fences(draft).strip()
    # Other words around it may say that it is only an example, or that a value is a guess.
    if lead and not preamble.introduces(lead, body, "", revising=False, anything=True):
        return Draft(draft)
    if json_error(body) and body.startswith(("{", "[")) and len(body) <= MOST_JSON_CHARS:
        tokens = _json_tokens(body)
        body = " ".join(tokens)
        if not json_error(body):
            tidy = json.dumps(json.loads(body), ensure_ascii=False, indent=2)
            body = tidy if _json_tokens(tidy) == tokens else body  # 1.10 is not to become 1.1
    return Draft(draft) if json_error(body) else Draft(body, removed=(lead,) if lead else ())
