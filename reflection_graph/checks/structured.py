"""Checks for JSON: well formed, true to a schema, or true to a type."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import is_dataclass, replace
from typing import Any, get_origin

import regex
from typing_extensions import is_typeddict

from reflection_graph.checks.base import Check, CheckResult, text_check, verdict
from reflection_graph.checks.fixes import json_error, mended_json, refuse_constant
from reflection_graph.errors import SetupError
from reflection_graph.io.files import read_text
from reflection_graph.text import clip, composed


def _json_check(name: str, schema: Any, faults: Callable[[str], list[str]]) -> Check:
    def judge(draft: str) -> CheckResult:
        if error := json_error(draft):
            return CheckResult(False, error)
        found = faults(draft)
        feedback = "; ".join(clip(fault, 200) for fault in found[:10])
        return verdict(not found, feedback, len(found) / (len(found) + 1))

    check = text_check(
        name, "Reply with valid JSON alone.", judge, fix=mended_json, parse=json.loads
    )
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
        schema = json.loads(composed(read_text(path)), parse_constant=refuse_constant)
        validator_class = jsonschema.validators.validator_for(schema)
        validator_class.check_schema(schema)
    except SetupError:
        raise
    except (ValueError, TypeError, jsonschema.SchemaError) as error:
        reason = str(error).splitlines()[0]
        raise SetupError(f"{path} is not a JSON schema: {reason}. Correct the file.") from None
    formats = jsonschema.Draft202012Validator.FORMAT_CHECKER
    # An empty registry never fetches a $ref.
    validator = validator_class(schema, registry=referencing.Registry(), format_checker=formats)

    def faults(draft: str) -> list[str]:
        errors = validator.iter_errors(json.loads(composed(draft)))
        return [f"{e.json_path}: {e.message}" for e in errors]

    return replace(_json_check(spec, schema, faults), paths=(path,))


def is_type(spec: object) -> bool:
    """Whether it describes data: a Pydantic class, a dataclass, a TypedDict, `list[Invoice]`."""
    record = isinstance(spec, type) and (is_dataclass(spec) or is_typeddict(spec))
    return bool(hasattr(spec, "model_validate_json") or get_origin(spec) or record)


def typed(shape: Any) -> Check:
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    name = shape.__name__ if isinstance(shape, type) else regex.sub(r"[\w<>]+\.", "", str(shape))
    try:
        adapter = TypeAdapter(shape)
        schema = getattr(shape, "model_json_schema", adapter.json_schema)()
    except PydanticUserError as error:
        raise SetupError(f"The type {name} cannot be a check: {error.message}") from None
    validate = getattr(shape, "model_validate_json", adapter.validate_json)

    def faults(draft: str) -> list[str]:
        try:
            validate(draft)
        except ValidationError as error:
            return [f"{'.'.join(['$', *map(str, e['loc'])])}: {e['msg']}" for e in error.errors()]
        # Pydantic lets these through, when a validator meets data of a shape that it did not expect.
        except (TypeError, AttributeError, LookupError, ArithmeticError) as error:
            return [f"A value has the wrong type or form: {type(error).__name__}: {error}"]
        return []

    def parse(draft: str) -> Any:
        """With the type's conversions, unless JSON cannot hold them or a secret would be masked."""
        with suppress(Exception):
            value = validate(draft)
            dumped = adapter.dump_python(value, mode="json", by_alias=True, warnings=False)
            if validate(json.dumps(dumped)) == value:
                return dumped
        return json.loads(draft)

    return replace(_json_check(name, schema, faults), parse=parse)
