"""Checks that a draft is JSON: any JSON, JSON that fits a schema, or JSON that fits a type."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any, get_origin

from typing_extensions import is_typeddict

from reflection_graph.checks.base import Check, CheckResult, fault_distance, text_check, verdict
from reflection_graph.checks.fixes import find_json_error, refuse_constant, repair_json
from reflection_graph.documents.io import extras
from reflection_graph.documents.io.files import read_text
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip, composed
from reflection_graph.errors import SetupError

MAX_FAULTS_SHOWN = 10
MAX_FAULT_CHARS = 200
# This matches each qualifier of a type's name, such as "shop." in "list[shop.Invoice]".
_QUALIFIER = lazy_pattern(r"[\w<>]+\.")


def _build_json_check(name: str, schema: Any, find_faults: Callable[[str], list[str]]) -> Check:
    """Build a check that the draft is valid JSON in which `find_faults` finds nothing.

    `schema` only guides the writer, and may be None.
    """

    def check_draft(draft: str) -> CheckResult:
        if syntax_error := find_json_error(draft):
            return CheckResult(passed=False, feedback=syntax_error)
        faults = find_faults(draft)
        feedback = "; ".join(clip(fault, MAX_FAULT_CHARS) for fault in faults[:MAX_FAULTS_SHOWN])
        return verdict(not faults, feedback, fault_distance(len(faults)))

    demand = "Reply with valid JSON alone."
    check = text_check(
        name, demand, check_draft, fix=lambda subject: repair_json(subject.draft), parse=json.loads
    )
    if schema is None:
        return check
    context = "JSON schema to follow:\n" + json.dumps(schema, ensure_ascii=False)
    # `true` and `false` are schemas too, but no provider takes them.
    json_schema = schema if isinstance(schema, dict) else None
    return replace(check, context=context, quick=False, json_schema=json_schema)


def json_check(spec: str, _: str) -> Check:
    """Build `json`, which any valid JSON passes."""
    return _build_json_check(spec, schema=None, find_faults=lambda draft: [])


def schema_check(spec: str, path: str, folder: Path) -> Check:
    """Build `json-schema=FILE`. Raise SetupError if the file does not hold a JSON schema."""
    extras.require("json-schema=")
    import jsonschema
    import referencing

    try:
        schema = json.loads(composed(read_text(folder / path)), parse_constant=refuse_constant)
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

    def find_faults(draft: str) -> list[str]:
        errors = validator.iter_errors(json.loads(composed(draft)))
        return [f"{error.json_path}: {error.message}" for error in errors]

    return replace(_build_json_check(spec, schema, find_faults), paths=(path,))


def is_data_type(spec: object) -> bool:
    """Return whether this is a Pydantic class, a dataclass, a TypedDict or a type like `list[Invoice]`."""
    is_pydantic = hasattr(spec, "model_validate_json")
    is_generic = bool(get_origin(spec))
    is_record_class = isinstance(spec, type) and (is_dataclass(spec) or is_typeddict(spec))
    return is_pydantic or is_generic or is_record_class


def type_check(data_type: Any) -> Check:
    """Build a check that the draft is JSON which Pydantic accepts as `data_type`."""
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    name = _format_type_name(data_type)
    # A Pydantic class may override its methods, so they take precedence over the adapter's.
    try:
        adapter = TypeAdapter(data_type)
        build_schema = getattr(data_type, "model_json_schema", adapter.json_schema)
        schema = build_schema()
    except PydanticUserError as error:
        raise SetupError(f"The type {name} cannot be a check: {error.message}") from None
    validate = getattr(data_type, "model_validate_json", adapter.validate_json)

    def find_faults(draft: str) -> list[str]:
        try:
            validate(draft)
        except ValidationError as error:
            return [f"{_format_path(fault['loc'])}: {fault['msg']}" for fault in error.errors()]
        # Pydantic lets these through when a validator meets data of a shape that it did not expect.
        except (TypeError, AttributeError, LookupError, ArithmeticError) as error:
            return [f"A value has the wrong type or form: {type(error).__name__}: {error}"]
        return []

    def parse(draft: str) -> Any:
        """Return the draft's data with the type's conversions and defaults applied.

        If that loses anything, as when a secret is masked or JSON cannot hold a converted value,
        return the data as it was written.
        """
        with suppress(Exception):
            value = validate(draft)
            dumped = adapter.dump_python(value, mode="json", by_alias=True, warnings=False)
            survives_round_trip = validate(json.dumps(dumped)) == value
            if survives_round_trip:
                return dumped
        return json.loads(draft)

    return replace(_build_json_check(name, schema, find_faults), parse=parse)


def _format_type_name(data_type: Any) -> str:
    if isinstance(data_type, type):
        return data_type.__name__
    return _QUALIFIER.sub("", str(data_type))


def _format_path(location: tuple[int | str, ...]) -> str:
    """Write the location of a Pydantic error as a path, such as `$.items.0.price`."""
    return ".".join(["$", *map(str, location)])
