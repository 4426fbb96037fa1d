"""Find the solution in a reply that mixes prose and code blocks."""

import ast
import warnings
from typing import NamedTuple

import regex

from reflection_graph.documents.kinds.fences import Fence, find_fences
from reflection_graph.documents.kinds.replies import (
    SEVERAL_ANSWERS_FLAW,
    SEVERAL_BLOCKS_FLAW,
    Draft,
    ReplyContext,
    build_draft,
)
from reflection_graph.documents.patterns import lazy_pattern

# A block with one of these tags usually holds a command, its output or data, and not the program.
_AUXILIARY_LANGUAGES = {
    "bash",
    "sh",
    "shell",
    "console",
    "zsh",
    "text",
    "txt",
    "plaintext",
    "output",
    "pycon",
    "json",
    "csv",
    "diff",
}
_LANGUAGE_ALIASES = {"py": "python", "python3": "python", "js": "javascript", "ts": "typescript"}
# The search for the end of unfenced code stops after so many paragraphs.
_MAX_TRAILING_PARAGRAPHS = 5

# Captures the name of a top-level function or class, as in "def add(a, b):" or "pub fn add(".
# It does not match a test, or a stub whose body is only `...` or `pass`.
DEFINITION = lazy_pattern(
    r"(?m)^(?:export |pub |async )*(?:def|class|function|func|fn) +(?!test_|Test)(\w+)"
    r"(?![^\n]*:\s*(?:\.\.\.|pass)[ \t]*(?:#.*)?$(?!\s*\n[ \t]))"
)
# Captures the names of a top-level assignment or import: "LIMIT = 3", "import numpy as np".
_ASSIGNMENT_OR_IMPORT = lazy_pattern(
    r"(?m)^(?:(?:export )?(?:const|let|var) )?(?P<names>\w+)(?:: [^=\n]+)? *=(?!=)"
    r"|^(?:from \S+ )?import (?P<names>.+)"
)
_NAME = lazy_pattern(r"\w+")
_NAME_NOT_AFTER_A_DOT = lazy_pattern(r"(?<![\w.])\w+")
_TOP_LEVEL_DEF_OR_CLASS = lazy_pattern(r"(?m)^(?:def|class) ")
# Matches a method that stands outside any class: "def area(self)".
_UNINDENTED_METHOD = lazy_pattern(r"(?m)^def \w+\(self\b")
# Matches a line of code that tries the program out: "import solution", ">>> ", "def test_".
_TEST_CODE = lazy_pattern(r"(?m)^(?:from|import) solution\b|^>>> |^def test_|^class Test")
# Matches the start of a line that only prints, asserts or comments, and an empty line.
_DEMONSTRATION_LINE = lazy_pattern(r"print\(|assert |console\.|#|$")
# Matches a word that introduces an example, as in "You can call it like this:".
_HOW_TO_USE = lazy_pattern(
    r"(?i)\b(?:us(?:e|ing)|call\w*|run\w*|try|outputs?|prints?|install\w*)\b"
)
# Matches a line that could be the first of a Python program: "import os", "def ", "@cache".
_PYTHON_START = lazy_pattern(
    r"^(?:import \w|from [\w.]+ import |(?:async )?def |class |@\w)", regex.M
)
# Matches the first two words of a sentence: "This function ".
_PROSE_START = lazy_pattern(r"\p{Lu}\p{Ll}* \p{L}+ ")
# Captures all that lies between the first fence of a reply and the last.
_OUTERMOST_FENCES = lazy_pattern(r"(?ms)^```\w*\n(.*)\n```$")
_LINE_BREAK = lazy_pattern(r"\r\n?|\n")


def parse_python(source: str) -> ast.Module | None:
    """Return the syntax tree of the source, or None if it is not valid Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def to_draft(reply: str, context: ReplyContext) -> Draft:
    """Extract the program from a reply, without its prose, examples and copies of the tests."""
    reply = reply.strip("\n")
    program = _extract_program(reply, context)
    code = remove_copied_tests(program.text.rstrip(), context.check_text)
    return build_draft(reply, code, program.flaw)


def _extract_program(reply: str, context: ReplyContext) -> Draft:
    if parse_python(reply):
        return Draft(reply)
    code_blocks = find_fences(reply)
    if not code_blocks:
        return Draft(_strip_prose(reply))

    # A string in the code may hold a fence of its own, which ends the block too early.
    if outermost := _OUTERMOST_FENCES.search(reply):
        code = outermost[1]
        if "```" in code and parse_python(code):
            return Draft(code)

    code_blocks = [x for x in code_blocks if not _is_corrected_later(x, code_blocks, context)]
    program_blocks = _select_program_blocks(code_blocks, context.user_text)
    code = "\n\n\n".join(block.body for block in program_blocks)
    if _offers_a_choice(code_blocks, program_blocks):
        return Draft(code, SEVERAL_ANSWERS_FLAW)
    flaw = None if _can_be_joined(program_blocks) else SEVERAL_BLOCKS_FLAW
    return Draft(code, flaw)


def _is_corrected_later(block: Fence, code_blocks: list[Fence], context: ReplyContext) -> bool:
    """Return whether the block quotes code that the writer was given, and another is its new version."""

    def is_quoted(other: Fence) -> bool:
        return other.body in context.previous_draft or other.body in context.user_text

    return is_quoted(block) and any(_differ(block, x) for x in code_blocks if not is_quoted(x))


def _offers_a_choice(code_blocks: list[Fence], program_blocks: list[Fence]) -> bool:
    """Return whether the reply may hold two programs. Only the writer can say which it means."""
    if any(_differ(chosen, other) for chosen in program_blocks for other in code_blocks):
        return True
    has_definitions = any(map(_find_defined_names, program_blocks))
    return not has_definitions and any(block.may_replace for block in program_blocks[1:])


def _differ(one: Fence, other: Fence) -> bool:
    """Return whether two blocks define the same name in different ways."""
    shared_names = _find_defined_names(one) & _find_defined_names(other)
    if not shared_names:
        return False
    trees = parse_python(one.body), parse_python(other.body)
    if not (trees[0] and trees[1]):
        return one.body not in other.body and other.body not in one.body
    first, second = (
        [ast.dump(node) for node in tree.body if getattr(node, "name", "") in shared_names]
        for tree in filter(None, trees)
    )
    return sorted(first) != sorted(second)


def _can_be_joined(program_blocks: list[Fence]) -> bool:
    """Return whether the blocks make one program when they are put end to end."""
    tags = {block.language for block in program_blocks if block.language}
    languages = {_LANGUAGE_ALIASES.get(tag, tag) for tag in tags}
    has_loose_method = any(_UNINDENTED_METHOD.search(block.body) for block in program_blocks[1:])
    return len(languages) <= 1 and not has_loose_method


def _select_program_blocks(code_blocks: list[Fence], user_text: str) -> list[Fence]:
    """Return the blocks that make up the program, without examples, tests or earlier versions."""
    main = max(code_blocks, key=lambda block: _rank_block(block, user_text))
    ignored_languages = _AUXILIARY_LANGUAGES - {main.language}
    candidates = [block for block in code_blocks if block.language not in ignored_languages]

    selected: list[Fence] = []
    for block in candidates:
        if block is not main:
            is_excerpt = block.body in main.body
            if is_excerpt or _is_example(block, main, user_text):
                continue
        selected = [earlier for earlier in selected if not _supersedes(block, earlier)]
        selected.append(block)
    return _restore_needed_blocks(selected, candidates)


class _BlockRank(NamedTuple):
    """How likely a block is to be the main part of the program. Earlier fields count for more."""

    has_definitions: bool
    is_not_a_test: bool
    is_not_auxiliary: bool
    length: int


def _rank_block(block: Fence, user_text: str) -> _BlockRank:
    is_script = block.body.startswith("#!")
    return _BlockRank(
        has_definitions=bool(_find_defined_names(block)),
        is_not_a_test=not _is_test_or_demo(block, user_text),
        is_not_auxiliary=is_script or block.language not in _AUXILIARY_LANGUAGES,
        length=len(block.body),
    )


def _supersedes(block: Fence, earlier: Fence) -> bool:
    """Return whether a block defines again all that an earlier one does."""
    earlier_names = _find_defined_names(earlier)
    return bool(earlier_names) and earlier_names <= _find_defined_names(block)


def _restore_needed_blocks(selected: list[Fence], candidates: list[Fence]) -> list[Fence]:
    """Add each candidate that supplies a name which the selected blocks use but lack.

    Such a block is needed whatever it looks like. The result is in the order of the reply.
    """
    missing_names = set()
    for block in selected:
        missing_names.update(_NAME_NOT_AFTER_A_DOT.findall(block.body))
    for block in selected:
        missing_names -= _find_bound_names(block)

    before_the_last = candidates[: candidates.index(selected[-1])]
    needed = []
    for block in candidates:
        supplied_names = _find_defined_names(block)
        # Variables and imports count only here, since those after the program are an example's.
        if block in before_the_last:
            supplied_names |= _find_bound_names(block)
        if block in selected or supplied_names & missing_names:
            needed.append(block)
    return needed


def _find_defined_names(block: Fence) -> set[str]:
    """Return the names of the block's top-level functions and classes, apart from tests and stubs."""
    return set(DEFINITION.findall(block.body))


def _find_bound_names(block: Fence) -> set[str]:
    """Return the names that the block defines, assigns or imports at its top level."""
    names = set()
    for statement in _ASSIGNMENT_OR_IMPORT.finditer(block.body):
        names.update(_NAME.findall(statement["names"]))
    names.discard("as")
    return names | _find_defined_names(block)


def _is_test_or_demo(block: Fence, user_text: str) -> bool:
    """Return whether the block tries the program out, and defines nothing that the user named."""
    requested_names = _find_defined_names(block) & set(_NAME.findall(user_text))
    if requested_names:
        return False
    return bool(_TEST_CODE.search(block.body)) or block.is_example


def _is_example(block: Fence, main: Fence, user_text: str) -> bool:
    """Return whether a block only illustrates the main block, and is no part of the program."""
    names = _find_defined_names(block)
    main_names = _find_defined_names(main)
    if names:
        is_variant = block.is_example and names <= main_names
        uses_main = not main_names.isdisjoint(_NAME.findall(block.body))
        return is_variant or (uses_main and _is_test_or_demo(block, user_text))

    if _is_test_or_demo(block, user_text) or _HOW_TO_USE.search(block.lead):
        return True
    # The block defines no name that counts, so a `def` or `class` in it is a stub or a test.
    if _TOP_LEVEL_DEF_OR_CLASS.search(block.body):
        return True
    only_demonstrates = all(_DEMONSTRATION_LINE.match(line) for line in block.body.split("\n"))
    return only_demonstrates and bool(main_names)


def _strip_prose(reply: str) -> str:
    """Remove the sentences around Python code that has no fence.

    The reply is returned whole if that does not leave valid Python.
    """
    code_start = _PYTHON_START.search(reply)
    if not code_start:
        return reply
    before = reply[: code_start.start()]
    has_preamble = before.rstrip().endswith((":", ".", "!")) and not parse_python(before)
    code = reply[code_start.start() :] if has_preamble else reply

    for _ in range(_MAX_TRAILING_PARAGRAPHS):
        if parse_python(code):
            return code
        code, _, last_paragraph = code.rpartition("\n\n")
        if not _PROSE_START.match(last_paragraph):  # It is broken code, which must stay.
            break
    return reply


def remove_copied_tests(code: str, check_text: str) -> str:
    """Remove from Python code its copies of the test functions that `check_text` defines."""
    tree = parse_python(code)
    if tree is None:
        return code
    copied_tests = [node for node in tree.body if _is_copied_test(node, check_text)]
    if not copied_tests:
        return code

    lines = _LINE_BREAK.split(code)
    # Deleting from the end keeps the line numbers of the earlier tests valid.
    for test in reversed(copied_tests):
        decorators = getattr(test, "decorator_list", ())
        first_line = min(node.lineno for node in (test, *decorators))
        del lines[first_line - 1 : test.end_lineno]
    return "\n".join(lines).rstrip()


def _is_copied_test(node: ast.stmt, check_text: str) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return False
    return node.name.startswith("test") and f"def {node.name}(" in check_text
