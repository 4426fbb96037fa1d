"""Runs in the sandbox, beside `solution.py`. It reads calls, and prints what each gives, as JSON."""

import ast
import contextlib
import dataclasses
import importlib
import io
import itertools
import json
import signal
import sys
from collections.abc import Iterator
from typing import Any

SECONDS_A_CALL = 1.0
MOST_ITEMS = 1000  # of an iterator
MAX_CHARS = 2000
RAISED = "an exception"


class TooSlow(BaseException):
    pass


def plain(value: Any) -> Any:
    """The value in a form whose `repr` is the same for equal values."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(f"{value:.9g}")
    if isinstance(value, dict):
        return {key: plain(value[key]) for key in sorted(value, key=repr)}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple | Iterator):
        return [plain(item) for item in itertools.islice(value, MOST_ITEMS)]
    if dataclasses.is_dataclass(value) or " at 0x" in repr(value):
        return plain(getattr(value, "__dict__", type(value).__name__))
    return value


def outcome(source: str, module: Any) -> str | None:
    """What the call returns or raises; None if it takes too long."""
    call: Any = ast.parse(source, mode="eval").body
    arguments = [ast.literal_eval(argument) for argument in call.args]
    keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    printed = io.StringIO()
    signal.setitimer(signal.ITIMER_REAL, SECONDS_A_CALL)
    try:
        with contextlib.redirect_stdout(printed):
            value = plain(getattr(module, call.func.id)(*arguments, **keywords))
        if value is None:  # its effect is its result
            return f"None, leaving {plain(arguments)!r} {printed.getvalue()}".strip()[:MAX_CHARS]
        return repr(value)[:MAX_CHARS]
    except TooSlow:
        return None
    except (Exception, SystemExit):
        return RAISED
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def interrupt(*_: object) -> None:
    raise TooSlow


def main() -> None:
    calls = json.load(sys.stdin)
    signal.signal(signal.SIGALRM, interrupt)
    with contextlib.redirect_stdout(io.StringIO()):
        module = importlib.import_module("solution")
    print("\n" + json.dumps([outcome(call, module) for call in calls]))


if __name__ == "__main__":
    main()
