"""Limits on what is read, and the format of what is stored."""

from reflection_graph.errors import SetupError

MAX_CHARS = 2_000_000  # of a task, of a draft, and of all documents together
FORMAT = 1  # of all that we store


def require_size(what: str, size: int) -> None:
    if size > MAX_CHARS:
        raise SetupError(f"{what} is too long: the limit is {MAX_CHARS:,} characters. Split it up.")


def text_list(name: str, value: object) -> list[str]:
    """The argument `name` as a list of strings, without the blank ones."""
    if value is None:
        return []
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        hint = " For a file, pass its text: Path(name).read_text()." if name == "documents" else ""
        raise SetupError(f"{name} must be a list of strings.{hint}")
    return [item for item in value if item.strip()]


def require_format(found: object, what: str) -> None:
    """Refuse stored data that a later release wrote."""
    if found != FORMAT:
        raise SetupError(
            f"{what} has format {found}, and this release reads format {FORMAT}. "
            "It was left untouched; upgrade reflection-graph to open it."
        )
