"""What only some users need is installed with an extra."""

from importlib.util import find_spec

from reflection_graph.errors import SetupError

# The modules that each part needs, and the extra that brings them.
_NEEDS = {
    "The embedded model": ("local", "xllamacpp gguf huggingface_hub ml_dtypes safetensors"),
    # Without one of the last four, a format would go unchecked.
    "json-schema=": ("schema", "jsonschema fqdn isoduration rfc3339_validator rfc3986_validator"),
    "grounded=nli": ("nli", "torch transformers"),
    "sql=": ("sql", "sqlglot"),
    "A PDF or Word file": ("documents", "mammoth pypdf"),
    "This model": ("providers", "langchain"),
    "DuckDB": ("databases", "duckdb"),
    "PostgreSQL": ("databases", "psycopg"),
    "Temporal": ("temporal", "temporalio"),
}


def is_installed(part: str) -> bool:
    _, modules = _NEEDS[part]
    return all(map(find_spec, modules.split()))


def require(part: str, otherwise: str = "") -> None:
    extra, _ = _NEEDS[part]
    if not is_installed(part):
        message = f"{part} needs the `{extra}` extra: pip install '.[{extra}]'"
        raise SetupError(f"{message}. {otherwise}" if otherwise else message)
