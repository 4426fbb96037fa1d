"""Which JSON schemas a provider's structured output can take as they are.

A schema is never rewritten to suit a provider. One that is not sent is still in the prompt, and its
check still binds.
"""

from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

# The value of each of these keywords is a schema or a list of schemas.
_NESTING_KEYWORDS = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
]
# The value of each of these is a table of schemas by name.
_TABLE_KEYWORDS = ("$defs", "definitions", "dependentSchemas", "patternProperties", "properties")
# Beside `properties`, each of these can call for keys that it does not list.
_KEY_ADDING_KEYWORDS = frozenset(
    [
        "$ref",
        "allOf",
        "anyOf",
        "dependencies",
        "dependentSchemas",
        "if",
        "oneOf",
        "patternProperties",
    ]
)
# A schema needs one of these to say what kind of value it takes.
_TYPING_KEYWORDS = frozenset({"$ref", "anyOf", "const", "enum", "type"})
_STRICT_KEYWORDS = _TYPING_KEYWORDS | frozenset(
    [
        "$defs",
        "$schema",
        "additionalProperties",
        "definitions",
        "description",
        "exclusiveMaximum",
        "exclusiveMinimum",
        "format",
        "items",
        "maxItems",
        "maximum",
        "minItems",
        "minimum",
        "multipleOf",
        "pattern",
        "properties",
        "required",
        "title",
    ]
)
_STRICT_FORMATS = [
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "time",
    "uuid",
]
# Anthropic's SDK moves these into a description, and so loses the structure that they give.
_LOST_ON_ANTHROPIC = frozenset({"definitions", "patternProperties", "prefixItems"})


def can_constrain(schema: Schema) -> bool:
    """Return whether a server that holds a reply to this schema leaves room for a valid one.

    Such a server writes only the keys that an object lists, and cannot follow a reference to
    another file.
    """
    return not any(_refers_outside(part) or _needs_unlisted_keys(part) for part in _walk(schema))


def suits_openai(schema: Schema) -> bool:
    """Return whether OpenAI takes the schema at all, which needs an object at its root."""
    return schema.get("type") == "object"


def is_strict(schema: Schema) -> bool:
    """Return whether the schema qualifies for OpenAI's strict mode."""
    return "anyOf" not in schema and all(map(_is_strict_part, _walk(schema)))


def suits_anthropic(schema: Schema) -> bool:
    """Return whether the schema survives Anthropic's SDK, which closes every object.

    A map such as `dict[str, int]` could then only be empty.
    """
    return all(map(_is_anthropic_part, _walk(schema)))


def _walk(schema: Schema) -> Iterator[Schema]:
    """Yield the schema and all that are nested in it. `true` is yielded as its equal, `{}`."""
    yield schema
    nested: list[object] = []
    for keyword, value in schema.items():
        if keyword in _NESTING_KEYWORDS:
            nested += value if isinstance(value, list) else [value]
        elif keyword in _TABLE_KEYWORDS and isinstance(value, dict):
            nested += value.values()
    for part in nested:
        if part is True:
            yield {}
        elif isinstance(part, dict):
            yield from _walk(part)


def _has_type(part: Schema, name: str) -> bool:
    types = part.get("type")
    return name in types if isinstance(types, list) else types == name


def _required_keys(part: Schema) -> set[str]:
    # In draft 3 of JSON Schema, `required` is a boolean.
    required = part.get("required")
    return set(required) if isinstance(required, list) else set()


def _refers_outside(part: Schema) -> bool:
    return not part.get("$ref", "#").startswith("#")


def _needs_unlisted_keys(part: Schema) -> bool:
    listed = part.get("properties", {})
    if _required_keys(part) - listed.keys():
        return True
    return bool(listed and part.keys() & _KEY_ADDING_KEYWORDS)


def _is_strict_part(part: Schema) -> bool:
    if not part.keys() <= _STRICT_KEYWORDS or not part.keys() & _TYPING_KEYWORDS:
        return False
    if "$ref" in part:
        return len(part) == 1
    if "format" in part and part["format"] not in _STRICT_FORMATS:
        return False
    if _has_type(part, "array") and not isinstance(part.get("items"), dict):
        return False
    if _has_type(part, "object"):
        is_closed = part.get("additionalProperties") is False
        return is_closed and _required_keys(part) == set(part.get("properties", {}))
    return True


def _is_anthropic_part(part: Schema) -> bool:
    is_typed = bool(part.keys() & {*_TYPING_KEYWORDS, "oneOf"})
    if not is_typed or part.keys() & _LOST_ON_ANTHROPIC:
        return False
    if _has_type(part, "array") and not isinstance(part.get("items"), dict):
        return False
    if _has_type(part, "object"):
        return bool(part.get("properties")) and not part.get("additionalProperties")
    return True
