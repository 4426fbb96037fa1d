"""Fixes that need no model. Each returns the draft unchanged unless its meaning is certain."""

import json
from collections.abc import Callable

import regex

from reflection_graph.documents.kinds import preamble
from reflection_graph.documents.kinds.fences import find_fences, outside_fences
from reflection_graph.documents.kinds.replies import Draft
from reflection_graph.documents.patterns import lazy_pattern

MAX_JSON_CHARS = 100_000  # The syntax of a longer draft is not repaired.

# This matches the symbol of a unit of measurement, such as "mg", "kWh" or "MiB".
_UNIT_SYMBOL = r"[kMGTPmnpcd]?(?:g|m|s|[lL]|Wh?|V|Ah?|Hz|i?B|b|bps|J|N|Pa|K|Ω|mol|cal|Sv)|IU"
_CASE_SENSITIVE_PART = lazy_pattern(
    # Code: a fenced block, `inline code`, camelCase or a call().
    r"```.*?(?:```|\Z)|`[^`\n]++`|\b\p{Ll}++\p{Lu}\w*+|\b\w++\(\)"
    # Placeholders and escapes: {name}, [name], <name>, $name, %s, &amp;, \n or |name|.
    r"|\{[^{}\n]++\}|\[[^\[\]\n]++\]|(?<!<)<[^<>\n]++>|[$%]\(?\w++|&\w++;|\\\w|\|\w++\|"
    # A URL, an email address, a file name, snake_case, key=value, a path or a --flag.
    r"|(?<!\S)(?=\S*?(?:://|\w@\w|\w\w\.\p{L}{2}|\w_\w|\w=|/\w++/|(?<!\S)(?:--?|~?/)\p{L}))\S++"
    # A mix of letters and digits such as SAVE20, but not 1st, 9am or 1990s.
    r"|\b(?!\d++(?:st|nd|rd|th|[ap]m|s)\b)(?=\w*?\d)(?=\w*?\p{L})\w++"
    # A measurement: 5 mW, °C, µg or pH.
    rf"|\d\s?(?!pm\b)(?:{_UNIT_SYMBOL})(?:/\w+)?\b|°[CF]|µ|μ[a-zA-Z]|\bpH\b",
    regex.S,
)
# This matches a text that is one quotation in curly marks: “Tea is ready.”
_WHOLE_CURLY_QUOTATION = lazy_pattern(r"(?s)\A“([^“”]*)”\Z")
# This matches one token of JSON as models miswrite it, with the white space before the token.
_JSON_TOKEN = lazy_pattern(
    r'\s*+(?:(?P<string>"(?:[^"\\]|\\.)*+")'
    r"|'(?P<misquoted>(?:[^'\\]|\\.)*+)'|“(?P<misquoted>[^“”]*+)”"
    r"|(?P<bare_key>[\p{L}_][\w-]*+)(?=\s*:)"
    r"|(?P<other>[\w.+-]++|\S))",
    regex.S,
)
_ESCAPE_OR_DOUBLE_QUOTE = lazy_pattern(r'\\.|"')
# Between double quotes, an apostrophe must not be escaped and a double quote must be.
_JSON_ESCAPES = {"\\'": "'", '"': '\\"'}
_PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def change_case(draft: str, convert: Callable[[str], str]) -> Draft:
    """Convert the draft's case, unless that would alter a link, code, a placeholder or a unit."""
    is_harmless = all(convert(part) == part for part in _CASE_SENSITIVE_PART.findall(draft))
    return Draft(convert(draft) if is_harmless else draft)


def wrap_in_quotes(draft: str) -> Draft:
    """Put the draft in straight double quotation marks, unless it holds a code block."""
    if find_fences(draft):
        return Draft(draft)
    unquoted = _WHOLE_CURLY_QUOTATION.sub(r"\1", draft.strip())
    return Draft(f'"{unquoted}"')


def refuse_constant(constant: str) -> None:
    """As the `parse_constant` of `json.loads`, reject the NaN and Infinity that Python accepts."""
    raise ValueError(f"{constant} is not a JSON value")


def find_json_error(draft: str) -> str:
    """Return feedback on why the draft is not valid JSON, or an empty string if it is valid."""
    try:
        json.loads(draft, parse_constant=refuse_constant)
    except (ValueError, RecursionError) as error:
        return f"Not valid JSON: {error}. Reply with the JSON alone."
    return ""


def repair_json(draft: str) -> Draft:
    """Take the JSON out of its code fence, and correct its quotes, commas and constants.

    The draft is returned unchanged if that does not give valid JSON.
    """
    blocks = find_fences(draft)
    if len(blocks) == 1:
        body = blocks[0].body.strip()
        prose = outside_fences(draft).strip()
    else:
        body = draft.strip()
        prose = ""
    # Prose that does more than introduce the JSON may say that it is only an example, or that
    # a value is a guess, so it cannot be dropped.
    if prose and not preamble.is_preamble(prose, body, "", revising=False, any_announcement=True):
        return Draft(draft)
    is_repairable = body.startswith(("{", "[")) and len(body) <= MAX_JSON_CHARS
    if is_repairable and find_json_error(body):
        body = _repair_syntax(body)
    if find_json_error(body):
        return Draft(draft)
    return Draft(body, removed=(prose,) if prose else ())


def _repair_syntax(source: str) -> str:
    """Rewrite an object or array in JSON's own syntax. The result may still be invalid."""
    tokens = _tokenise_as_json(source)
    repaired = " ".join(tokens)
    if find_json_error(repaired):
        return repaired
    indented = json.dumps(json.loads(repaired), ensure_ascii=False, indent=2)
    # Indenting must not respell a value, as it would by turning 1.10 into 1.1.
    return indented if _tokenise_as_json(indented) == tokens else repaired


def _tokenise_as_json(source: str) -> list[str]:
    """Split the source into JSON's tokens, dropping trailing commas and adding forgotten ones."""
    tokens: list[str] = []
    for match in _JSON_TOKEN.finditer(source):
        token = _spell_as_json(match)
        if token in ("}", "]") and _ends_in_trailing_comma(tokens):
            tokens.pop()
        if _is_key_on_new_line(match) and tokens[-1] not in ("{", ","):
            tokens.append(",")
        tokens.append(token.replace("\n", "\\n").replace("\t", "\\t"))
    return tokens


def _spell_as_json(match: regex.Match[str]) -> str:
    """Return a match of `_JSON_TOKEN` with JSON's own quotation marks and constants."""
    if match["string"]:
        return match["string"]
    if match["bare_key"]:
        return f'"{match["bare_key"]}"'
    if match["misquoted"] is not None:
        content = _ESCAPE_OR_DOUBLE_QUOTE.sub(
            lambda escape: _JSON_ESCAPES.get(escape[0], escape[0]), match["misquoted"]
        )
        return f'"{content}"'
    # A value without quotes is left without them, because where it ends would be a guess.
    return _PYTHON_CONSTANTS.get(match["other"], match["other"])


def _ends_in_trailing_comma(tokens: list[str]) -> bool:
    """Return whether the last token is a comma that follows an item, as in `[1,` but not `[,`."""
    ends_in_comma = tokens[-1:] == [","]
    has_no_item = tokens[-2:] in (["[", ","], ["{", ","])
    return ends_in_comma and not has_no_item


def _is_key_on_new_line(match: regex.Match[str]) -> bool:
    leading_space = match[0].removesuffix(match[0].lstrip())
    is_before_colon = match.string.startswith(":", match.end())
    return "\n" in leading_space and is_before_colon
