"""Which values of a database a model may be shown."""

from collections.abc import Collection, Sequence
from typing import Any

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.privacy.secrets import find_secrets

MASK = "[private]"
# "password", "api_key" or "email".
_PRIVATE_COLUMN = lazy_pattern(
    r"(?i)pass(?:w|ph|c|port|\b|_)|pwd|secret|token|hash|salt|credential|key(?!word)|auth(?!or\b|or_|ors)|session"
    r"|e_?-?mail|phone|mobile|ssn|social_?sec|iban|(?<!dis)card(?!_?(?:type|brand|network))|pword|ccnum"
    r"|(?:\b|_)(?:pw|pin|t?otp|mfa|cvv|cc|tel)(?:\b|_)"
)
# Of those, the ones whose value may be a number. Under any other name a number is an id or a count.
_PRIVATE_NUMBER = lazy_pattern(
    r"(?i)(?!.*(?:(?<!ac)count|passwords|cards|phones))(?=.*(?:pass|pw|pin|otp|cvv|cc_?n|tel|phone|mobile|ssn|social|card))"
)
# These tell of one person even where a value repeats. An answer may need them, but no example does.
_PERSONAL_COLUMN = lazy_pattern(
    r"(?i)(?:first|last|full|sur|user|customer|patient|client|employee)_?name|address|street|birth"
    r"|diagnos|disease|symptom|allerg|medicat|(?:ship|bill|deliver)_?to|(?:\b|_)(?:dob|ip)(?:\b|_)"
    r"|^(?:user|customer|patient|client|employee|person|member|owner|recipient|contact|condition)$"
)
# The column of values in a table of settings: "value" or "config_value".
_SETTING_VALUE = lazy_pattern("(?i)(?:(?:setting|config|option|meta|param|pref)_?)?v(?:al|alue)?")
_EMAIL_ADDRESS = lazy_pattern(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++")
_QUOTED = lazy_pattern(r"""(?<!\w)(["'])(.+?)\1""")


def is_private_column(name: str) -> bool:
    return bool(_PRIVATE_COLUMN.search(name))


def columns_to_sample(names: Sequence[str]) -> list[str]:
    """A table of settings may hold anything, and the names of its columns do not tell."""
    if any(map(_SETTING_VALUE.fullmatch, names)):
        return []
    return [
        name for name in names if not (is_private_column(name) or _PERSONAL_COLUMN.search(name))
    ]


def looks_private(value: str) -> bool:
    return bool(_EMAIL_ADDRESS.search(value)) or any(find_secrets(value))


def mask_row(
    columns: Sequence[str], row: Sequence[Any], query: str, hidden_names: Collection[str]
) -> list[Any]:
    """The row as a model may see it. Any column may hold the values of those of `hidden_names`."""
    masked = []
    for name, cell in zip(columns, row, strict=True):
        names = [name, *hidden_names]
        if _SETTING_VALUE.fullmatch(name):  # another cell, or the query, says which setting it is
            names += [query, *(other for other in row if isinstance(other, str))]
        masked.append(MASK if _is_private(cell, names) else cell)
    return masked


def _is_private(cell: object, names: list[str]) -> bool:
    private_names = list(filter(is_private_column, names))
    if isinstance(cell, str | bytes | dict | list | tuple):
        return bool(private_names) or looks_private(str(cell))
    return cell is not None and any(map(_PRIVATE_NUMBER.match, private_names))


def mask_error(message: str, query: str) -> str:
    """A database's error may quote the value that it stumbled on."""
    if is_private_column(query):
        message = _QUOTED.sub(lambda x: x[0] if x[2].lower() in query.lower() else MASK, message)
    return _EMAIL_ADDRESS.sub(lambda x: x[0] if x[0] in query else MASK, message)
