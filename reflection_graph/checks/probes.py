"""Drafts that are plainly wrong. Tests that cannot tell them from the real file do not test it."""

import regex

from reflection_graph.errors import SetupError
from reflection_graph.sandbox.supervision import ProcessResult
from reflection_graph.text import clip

MARK = "not_the_draft"
JUNK = f") {MARK} (\n"  # in no language
# Python that has every name, and can do nothing.
HOLLOW = f"""\
print("{MARK}")

class _Called(Exception):
    pass

def {MARK}(*args, **kwargs):
    raise _Called("{MARK}")

def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return {MARK}
"""
NOTHING = HOLLOW.replace(f"return {MARK}", "return None")  # for tests that want only a true value


class Unrelated(SetupError):
    """The tests run, but the draft makes no difference to them."""


def alike(one: ProcessResult, other: ProcessResult) -> bool:
    """Whether two runs ended in the same way, but for times, addresses and temporary names."""

    def gist(ran: ProcessResult) -> tuple[int, list[str]]:
        lines = regex.sub(r"0x\w+|tmp[\w-]+|[\d_.:]+", "", ran.output).splitlines()
        return ran.code, sorted(lines)

    return MARK not in one.output + other.output and gist(one) == gist(other)


def ends(output: str, limit: int = 1000) -> str:
    """Programs say most at the start and at the end."""
    if len(output) < limit:
        return output
    return f"{clip(output, limit * 2 // 5)}\n{output[-limit * 3 // 5 :]}"
