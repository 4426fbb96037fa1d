"""Find the solution in a reply that mixes prose and code fences."""

import ast
import warnings

import regex

from reflection_graph.kinds.replies import Block, Known, blocks

_ASIDES = {"bash", "sh", "shell", "console", "zsh", "text", "plaintext", "output", "pycon"}
_DEFINITION = regex.compile(
    r"^(?:export |pub |async )*(?:def|class|function|func|fn) +(?!test_|Test)(\w+)", regex.M
)
_USES_SOLUTION = regex.compile(r"^(?:from|import) solution\b|^>>> ", regex.M)
_PYTHON_START = regex.compile(
    r"^(?:import \w|from [\w.]+ import |(?:async )?def |class |@\w)", regex.M
)


def parse_python(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def to_draft(reply: str, known: Known) -> str:
    return without_tests(_solution(reply.strip("\n")).rstrip(), known.shown)


def _solution(reply: str) -> str:
    if parse_python(reply):
        return reply
    if not (found := blocks(reply)):
        return _without_prose(reply)

    def merit(block: Block) -> tuple[bool, bool, bool, int]:
        defines = bool(_DEFINITION.search(block.body))
        aside = block.language in _ASIDES and not block.body.startswith("#!")
        return not _USES_SOLUTION.search(block.body), defines, not aside, len(block.body)

    best = max(found, key=merit)
    if names := set(_DEFINITION.findall(best.body)):  # in "before and after", the last one counts
        best = [block for block in found if names <= set(_DEFINITION.findall(block.body))][-1]
    return best.body


def _without_prose(reply: str) -> str:
    if not (start := _PYTHON_START.search(reply)):
        return reply
    lead, code = reply[: start.start()], reply[start.start() :]
    if parse_python(lead) or not lead.rstrip().endswith((":", ".", "!")):
        code = reply
    for _ in range(5):
        if parse_python(code):
            return code
        code, _, tail = code.rpartition("\n\n")
        if not regex.match(r"\p{Lu}\p{Ll}* \p{L}+ ", tail):  # broken code is not prose
            break
    return reply


def without_tests(code: str, shown: str) -> str:
    """The code without its copies of the tests in `shown`."""
    lines, tree = regex.split(r"\r\n?|\n", code), parse_python(code)
    for node in reversed(tree.body if tree else []):
        name = getattr(node, "name", "")
        if name.startswith("test") and f"def {name}(" in shown:
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            del lines[first - 1 : node.end_lineno]
            code = "\n".join(lines).rstrip()
    return code
