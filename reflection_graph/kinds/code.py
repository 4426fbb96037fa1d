"""Find the solution in a reply that mixes prose and code fences."""

import ast
import warnings

import regex

from reflection_graph.kinds.markdown import Block, blocks
from reflection_graph.kinds.replies import SPREAD, Draft, ReplyContext, taken_from

_ASIDES = {"bash", "sh", "shell", "console", "zsh", "text", "txt", "plaintext", "output", "pycon"}
_ASIDES |= {"json", "csv", "diff"}
_SPELLINGS = {"py": "python", "python3": "python", "js": "javascript", "ts": "typescript"}
DEFINITION = regex.compile(
    r"(?m)^(?:export |pub |async )*(?:def|class|function|func|fn) +(?!test_|Test)(\w+)"
    r"(?![^\n]*:\s*(?:\.\.\.|pass)[ \t]*(?:#.*)?$(?!\s*\n[ \t]))"  # but not a stub
)
_BINDING = regex.compile(
    r"(?m)^(?:(?:export )?(?:const|let|var) )?(?P<names>\w+)(?:: [^=\n]+)? *=(?!=)"
    r"|^(?:from \S+ )?import (?P<names>.+)"
)
_TRIAL = regex.compile(r"(?m)^(?:from|import) solution\b|^>>> |^def test_|^class Test")
_HOW_TO_USE = regex.compile(
    r"(?i)\b(?:us(?:e|ing)|call\w*|run\w*|try|outputs?|prints?|install\w*)\b"
)
_PYTHON_START = regex.compile(
    r"^(?:import \w|from [\w.]+ import |(?:async )?def |class |@\w)", regex.M
)


def parse_python(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def to_draft(reply: str, known: ReplyContext) -> Draft:
    reply, flaw = reply.strip("\n"), None
    found = blocks(reply)
    # A string in the code may hold a fence of its own, which ends the block too early.
    outermost = regex.search(r"(?ms)^```\w*\n(.*)\n```$", reply)
    if parse_python(reply):
        code = reply
    elif not found:
        code = _without_prose(reply)
    elif outermost and "```" in outermost[1] and parse_python(outermost[1]):
        code = outermost[1]
    else:
        parts = _solution(found, known.asked)
        code = "\n\n\n".join(part.body for part in parts)
        languages = {_SPELLINGS.get(part.language, part.language) for part in parts} - {""}
        loose_method = any(regex.search(r"(?m)^def \w+\(self\b", part.body) for part in parts[1:])
        flaw = SPREAD if len(languages) > 1 or loose_method else None
    return taken_from(reply, without_tests(code.rstrip(), known.shown), flaw)


def _defined(block: Block) -> set[str]:
    return set(DEFINITION.findall(block.body))


def _bound(block: Block) -> set[str]:
    names = " ".join(found["names"] for found in _BINDING.finditer(block.body))
    return _defined(block) | set(regex.findall(r"\w+", names)) - {"as"}


def _solution(found: list[Block], asked: str) -> list[Block]:
    """The blocks that make up the program: not its examples, tests or earlier versions."""

    def merit(block: Block) -> tuple[bool, bool, bool, int]:
        aside = block.language in _ASIDES and not block.body.startswith("#!")
        defines, is_trial = bool(_defined(block)), _is_trial(block, asked)
        return defines, not is_trial, not aside, len(block.body)

    main = max(found, key=merit)
    found = [block for block in found if block.language not in _ASIDES - {main.language}]
    parts: list[Block] = []
    for block in found:
        names, inside = _defined(block), block is not main and block.body in main.body
        if inside or (block is not main and _is_example(block, main, asked)):
            continue
        # In "before and after", the last one counts.
        if names:
            parts = [part for part in parts if not (_defined(part) and _defined(part) <= names)]
        elif not _defined(main) and block.replaces:
            parts = []
        parts.append(block)
    # Whatever a block looks like, it stays if the program needs a name from it.
    used = set(regex.findall(r"(?<![\w.])\w+", "\n".join(part.body for part in parts)))
    lacking = used.difference(*map(_bound, parts))
    before = found[: found.index(parts[-1])]
    return [x for x in found if x in parts or (_bound(x) if x in before else _defined(x)) & lacking]


def _is_trial(block: Block, asked: str) -> bool:
    """Whether it tries the program out, and defines nothing that the task names."""
    wanted = _defined(block) & set(regex.findall(r"\w+", asked))
    return not wanted and bool(_TRIAL.search(block.body) or block.is_example)


def _is_example(block: Block, main: Block, asked: str) -> bool:
    if _defined(block):
        tries_it = _defined(main) & set(regex.findall(r"\w+", block.body))
        is_variant = block.is_example and _defined(block) <= _defined(main)
        return is_variant or bool(tries_it and _is_trial(block, asked))
    only_shows = all(
        regex.match(r"print\(|assert |console\.|#|$", x) for x in block.body.split("\n")
    )
    is_stub = regex.search(r"(?m)^(?:def|class) ", block.body)
    labelled = _is_trial(block, asked) or _HOW_TO_USE.search(block.lead)
    return bool(labelled or is_stub or (only_shows and _defined(main)))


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
