"""Find the solution in a reply that mixes prose and code fences."""

import ast
import textwrap
import warnings
from typing import NamedTuple

import regex

_FENCE = regex.compile(r"^( *+)(`{3,}+|~{3,}+)[ \t]*+([\w+#-]*+)[^`\n]*+$")
_ASIDES = {"bash", "sh", "shell", "console", "zsh", "text", "plaintext", "output", "pycon"}
_DEFINITION = regex.compile(
    r"^(?:export |pub |async )*(?:def|class|function|func|fn) +(?!test_|Test)(\w+)", regex.M
)
_USES_SOLUTION = regex.compile(r"^(?:from|import) solution\b|^>>> ", regex.M)
_PYTHON_START = regex.compile(
    r"^(?:import \w|from [\w.]+ import |(?:async )?def |class |@\w)", regex.M
)
_QUERY_START = regex.compile(
    r"^[ \t]*+(?:SELECT\b|WITH (?:RECURSIVE )?\S+ ?(?:AS\b|\())", regex.M | regex.I
)


class Block(NamedTuple):
    language: str
    body: str


def blocks(reply: str) -> list[Block]:
    """The fenced blocks of a reply. The last one need not be closed."""
    found: list[tuple[str, list[str]]] = []
    opening = None
    for line in reply.split("\n"):
        fence = _FENCE.match(line.rstrip())
        if opening is None:
            if opening := fence:
                found.append((opening[3].lower(), []))
        elif fence and fence[2].startswith(opening[2]) and len(fence[1]) < len(opening[1]) + 4:
            opening = fence if fence[3] else None
            if opening:
                found.append((opening[3].lower(), []))
        else:
            found[-1][1].append(line)
    bodies = [Block(tag, textwrap.dedent("\n".join(lines)).strip("\n")) for tag, lines in found]
    return [block for block in bodies if block.body.strip()]


def parse_python(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def extract_code(reply: str) -> str:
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


def extract_query(reply: str) -> str:
    if found := blocks(reply):
        queries = [block for block in found if _QUERY_START.search(block.body)]
        return (queries or found)[-1].body
    start = _QUERY_START.search(reply)
    lead = reply[: start.start()].rstrip() if start else ""
    query = reply[start.start() :] if start and lead.endswith((":", ".")) else reply
    return regex.split(r"(?<=;)\s*\n\s*(?=\p{Lu}\p{Ll}+ \p{Ll})", query)[0].strip()
