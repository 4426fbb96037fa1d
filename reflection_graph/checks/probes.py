"""Probes are drafts that are plainly wrong, used to try a check before any real draft.

Tests or commands that cannot tell a probe from the real file do not test that file.
"""

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.result import ProcessResult

# Every probe contains this word, so output that has it shows that the probe was read.
PROBE_MARKER = "not_the_draft"

# This is a syntax error in any language.
JUNK_PROBE = f") {PROBE_MARKER} (\n"

# Any name can be imported from this module, and is a function that raises when it is called.
RAISING_PROBE = f"""\
import atexit as _atexit

print("{PROBE_MARKER}")
_atexit.register(print, "{PROBE_MARKER}")  # by then pytest captures nothing

class _Called(Exception):
    pass

def {PROBE_MARKER}(*args, **kwargs):
    raise _Called("{PROBE_MARKER}")

def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return {PROBE_MARKER}
"""

# Here every name is None. A test that only asks for a true value passes the raising probe, since
# a function is true, but it fails this one.
NONE_PROBE = RAISING_PROBE.replace(f"return {PROBE_MARKER}", "return None")

# This matches what differs from run to run, such as "0x7f3a", "tmpk2j_x" and the "0.12" of a time.
_VARYING_TEXT = lazy_pattern(r"0x\w+|tmp[\w-]+|[\d_.:]+")


class UnrelatedTestsError(SetupError):
    """The tests run, but the draft makes no difference to them."""


def ended_alike(first: ProcessResult, second: ProcessResult) -> bool:
    """Tell whether two runs had the same exit code and output, and neither mentions a probe.

    Times, addresses, temporary names and the order of lines are ignored.
    """
    if PROBE_MARKER in first.output + second.output:
        return False
    return first.code == second.code and _normalise_output(first) == _normalise_output(second)


def _normalise_output(result: ProcessResult) -> list[str]:
    return sorted(_VARYING_TEXT.sub("", result.output).splitlines())
