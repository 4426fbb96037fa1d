"""Checks for JSON: well formed, true to a schema, or true to a Pydantic class."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import regex

from reflection_graph.checks.base import Check, CheckResult, text_check, verdict
from reflection_graph.errors import SetupError
from reflection_graph.io.files import read_text
from reflection_graph.kinds.replies import blocks
from reflection_graph.text import clip, folded


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def mend_json(draft: str) -> str:
    """Mend fences, quotes and commas. A repair that closes, adds or drops content is refused."""
    import json_repair

    found = blocks(draft)
    body = (found[0].body if len(found) == 1 else draft).strip()
    if not _syntax_error(body):
        return body
    if len(body) > 100_000 or not body.startswith(("{", "[")):
        return draft
    try:
        mended = json.dumps(json_repair.loads(body), ensure_ascii=False, indent=2)
    except (ValueError, RecursionError):
        return draft

    def content(source: str) -> list[str]:
        return regex.findall(r"[^\s\"',]", regex.sub(r"\bnone\b", "null", folded(source)))

    invents_a_value = mended.count('""') > body.count('""') + body.count("''")
    return mended if content(mended) == content(body) and not invents_a_value else draft


def _syntax_error(draft: str) -> str:
    try:
        json.loads(draft, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        return f"Not valid JSON: {error}. Reply with the JSON alone."
    return ""


def _json_check(name: str, schema: Any, faults: Callable[[str], list[str]]) -> Check:
    def judge(draft: str) -> CheckResult:
        if error := _syntax_error(draft):
            return CheckResult(False, error)
        found = faults(draft)
        feedback = "; ".join(clip(fault, 200) for fault in found[:10])
        return verdict(not found, feedback, len(found) / (len(found) + 1))

    check = text_check(name, "Reply with valid JSON alone.", judge, fix=mend_json)
    if schema is None:
        return check
    context = "JSON schema to follow:\n" + json.dumps(schema, ensure_ascii=False)
    return replace(check, context=context, quick=False)


def well_formed(spec: str, _: str) -> Check:
    return _json_check(spec, None, lambda draft: [])


def json_schema(spec: str, path: str) -> Check:
    import jsonschema
    import referencing

    try:
        schema = json.loads(read_text(path))
        validator_class = jsonschema.validators.validator_for(schema)
        validator_class.check_schema(schema)
    except SetupError:
        raise
    except (ValueError, TypeError, jsonschema.SchemaError) as error:
        reason = str(error).splitlines()[0]
        raise SetupError(f"{path} is not a JSON schema: {reason}. Correct the file.") from None
    validator = validator_class(  # an empty registry never fetches a $ref
        schema, registry=referencing.Registry(), format_checker=jsonschema.FormatChecker()
    )

    def faults(draft: str) -> list[str]:
        return [f"{e.json_path}: {e.message}" for e in validator.iter_errors(json.loads(draft))]

    return replace(_json_check(spec, schema, faults), paths=(path,))


def pydantic_class(model: Any) -> Check:
    from pydantic import ValidationError

    def faults(draft: str) -> list[str]:
        try:
            model.model_validate_json(draft)
        except ValidationError as error:
            return [f"{'.'.join(['$', *map(str, e['loc'])])}: {e['msg']}" for e in error.errors()]
        return []

    return _json_check(model.__name__, model.model_json_schema(), faults)
