"""Standard input and output. The answer goes to stdout, and nothing else does."""

import json
import logging
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

from reflection_graph.errors import FATAL, ModelError, SetupError
from reflection_graph.io.files import SAVE_OR_NAME, read_text, text_from
from reflection_graph.text import clip, counted, printable

DONE, ERROR, USAGE, NOT_DONE, INTERRUPTED = 0, 1, 2, 3, 130


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def gave_up_on(file: object, error: Exception) -> int:
    """The exit code for one of many files. A fault that the others would meet too is raised."""
    if isinstance(error, ModelError) and error.cause in FATAL:
        raise error
    say(f"Error in {file}: {error}")
    return USAGE if isinstance(error, SetupError) else ERROR


def worst(codes: list[int]) -> int:
    return min(codes, key=(ERROR, USAGE, NOT_DONE, DONE).index)


def answer(text: str) -> None:
    print(printable(text) if sys.stdout.isatty() else text, flush=True)


def answer_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=sys.stdout.isatty(), indent=2), flush=True)


def read_input(name: str, encoding: str | None) -> str:
    if name == "-":
        return text_from(sys.stdin.buffer, "Standard input", encoding, SAVE_OR_NAME)
    return read_text(name, encoding, SAVE_OR_NAME)


def aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]


def tabled(rows: list[dict[str, Any]]) -> list[str]:
    lines = [list(rows[0]), *(["NULL" if x is None else x for x in row.values()] for row in rows)]
    return aligned([[clip(" ".join(str(cell).split()), 40) for cell in line] for line in lines])


def cost_line(usage: Mapping[str, Any]) -> str:
    tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
    dollars = "price unknown" if usage["cost_usd"] is None else f"${usage['cost_usd']:.4f}"
    note = " (estimated)" if usage.get("estimated") else ""
    return f"{counted(usage['calls'], 'call')}, {tokens}{note}, {dollars}"


class _Events(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.warn = cache(say)  # once, though each row of a batch may give the same warning

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warn(record.getMessage())
            return
        usual = vars(logging.makeLogRecord({})).keys() | {"message"}
        fields = {key: value for key, value in vars(record).items() if key not in usual}
        say(json.dumps({"event": record.msg, **fields}))


def show_log(events: bool) -> None:
    logger = logging.getLogger("reflection_graph")
    logger.handlers, logger.propagate = [_Events()], False
    logger.setLevel(logging.INFO if events else logging.WARNING)
