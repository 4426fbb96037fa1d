"""Standard input and output. The answer goes to stdout, and nothing else does."""

import json
import logging
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, TextIO

from reflection_graph.cli.ordering import in_turn
from reflection_graph.documents.io.files import SAVE_OR_NAME, read_stream, read_text
from reflection_graph.documents.io.patches import encode_patch
from reflection_graph.documents.text import clip, format_count, printable
from reflection_graph.errors import FATAL, ModelError, SetupError
from reflection_graph.state import Usage

# The exit codes.
DONE = 0
ERROR = 1
USAGE = 2
NOT_DONE = 3
INTERRUPTED = 130

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def say(message: str) -> None:
    """Print a message for the user, on stderr."""
    in_turn(partial(print, printable(message), file=sys.stderr, flush=True))


def gave_up_on(file: object, error: Exception) -> int:
    """Report the error of one of many files, and return its exit code.

    An error that the other files would meet too is raised instead.
    """
    if isinstance(error, ModelError) and error.cause in FATAL:
        raise error
    say(f"Error in {file}: {error}")
    return USAGE if isinstance(error, SetupError) else ERROR


def worst(codes: list[int]) -> int:
    """The exit code of a command that got these for its files."""
    return min(codes, key=(ERROR, USAGE, NOT_DONE, DONE).index, default=DONE)


def answer(text: str) -> None:
    """Print the command's result, on stdout. In a pipe it stays exactly as it is."""
    in_turn(partial(print, printable(text) if sys.stdout.isatty() else text, flush=True))


def answer_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=sys.stdout.isatty(), indent=2), flush=True)


def print_diff(diff: str, stream: TextIO) -> None:
    """Print a diff for a person to read, in colour on a terminal."""
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, soft_wrap=True)
    for line in printable(diff).splitlines():
        console.print(Text(line, _DIFF_STYLES.get(line[:1], "")))


def read_input(name: str, encoding: str | None) -> str:
    if name == "-":
        return read_stream(sys.stdin.buffer, "Standard input", encoding, SAVE_OR_NAME)
    return read_text(name, encoding, SAVE_OR_NAME)


def aligned(table: list[list[str]]) -> list[str]:
    """The table's lines, with each column padded to its widest cell."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]


def format_rows(rows: list[dict[str, Any]]) -> list[str]:
    """A query's rows as the lines of a table, under a header."""

    def cell(value: object) -> str:
        return "NULL" if value is None else clip(" ".join(str(value).split()), 40)

    header = [cell(name) for name in rows[0]]
    return aligned([header, *([cell(value) for value in row.values()] for row in rows)])


def cost_line(usage: Mapping[str, Any]) -> str:
    cache_counts = []
    if read := usage.get("cached_tokens"):
        cache_counts.append(f"{read:,} cached")
    if written := usage.get("cache_write_tokens"):
        cache_counts.append(f"{written:,} written to the cache")
    cache_note = f" ({', '.join(cache_counts)})" if cache_counts else ""
    tokens = f"{usage['input_tokens']:,} tokens in{cache_note}, {usage['output_tokens']:,} out"
    dollars = "price unknown" if usage["cost_usd"] is None else f"${usage['cost_usd']:.4f}"
    note = " (estimated)" if usage.get("estimated") else ""
    return f"{format_count(usage['calls'], 'call')}, {tokens}{note}, {dollars}"


def total_cost_line(usages: Sequence[Usage]) -> str:
    """The cost of several runs together. One unknown price makes the total unknown."""
    prices = [usage["cost_usd"] for usage in usages]
    total = {
        "calls": sum(usage["calls"] for usage in usages),
        "input_tokens": sum(usage["input_tokens"] for usage in usages),
        "output_tokens": sum(usage["output_tokens"] for usage in usages),
        "cached_tokens": sum(usage.get("cached_tokens", 0) for usage in usages),
        "cache_write_tokens": sum(usage.get("cache_write_tokens", 0) for usage in usages),
        "estimated": any(usage["estimated"] for usage in usages),
        "cost_usd": None if None in prices else sum(price or 0 for price in prices),
    }
    return cost_line(total)


class _LogHandler(logging.Handler):
    """Prints a warning as it is, and any lesser record as one line of JSON."""

    def __init__(self) -> None:
        super().__init__()
        self.warn = cache(say)  # once, though each row of a batch may give the same warning

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warn(record.getMessage())
            return
        built_in = vars(logging.makeLogRecord({})).keys() | {"message"}
        fields = {key: value for key, value in vars(record).items() if key not in built_in}
        say(json.dumps({"event": record.msg, **fields}))


def show_log(*, events: bool) -> None:
    """Send the package's warnings to stderr, and with `events` also its record of each round."""
    logger = logging.getLogger("reflection_graph")
    logger.handlers = [_LogHandler()]
    logger.propagate = False
    logger.setLevel(logging.INFO if events else logging.WARNING)


def print_patches(patches: Sequence[tuple[str, str]]) -> None:
    """Print patches, each with the encoding of its file, on stdout: to be read, or to be applied."""
    for patch, encoding in patches:
        if sys.stdout.isatty():
            print_diff(patch, sys.stdout)
        else:
            sys.stdout.buffer.write(encode_patch(patch, encoding))
            sys.stdout.flush()
