"""What the new text of a project's file must keep, whatever the checks would say."""

import ast
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from reflection_graph import markup
from reflection_graph.checks.base import Check, DraftFile
from reflection_graph.checks.running import find_failures
from reflection_graph.edits.silencing import find_new_silencers, switches_checks_off
from reflection_graph.edits.syntax import find_syntax_fault
from reflection_graph.kinds.code import parse_python
from reflection_graph.kinds.elision import find_elision

_RUST_TESTS = "#[cfg(test)]"


def find_fault(path: Path, old: str, new: str, task: str) -> str | None:
    """Why the file may not be changed so, or None. The loss rule holds, as edits quote what they change."""
    if fault := find_syntax_fault(old, new, path):
        return fault
    if switches_checks_off(old, new, task):
        return "It switches checks off with a comment. That is no fix."
    if silencers := find_new_silencers(old, new, task):
        return f'It adds "{silencers[0]}", which hides the fault. Correct the fault itself.'
    if placeholder := find_elision(new, old, task):
        return f'It says "{placeholder}" in place of content.'
    return None


def changes_inner_tests(path: Path, old: str, new: str) -> bool:
    """Whether it changes tests that stand within a source file: doctests, or a module of Rust's."""
    if path.suffix == ".rs":
        return _RUST_TESTS in old and old[old.index(_RUST_TESTS) :].rstrip("} \n") not in new
    return path.suffix == ".py" and bool(_doctests(old) - _doctests(new))


def _doctests(source: str) -> Counter[str]:
    """The paragraphs of docstrings that hold an example, without their white space."""
    examples: Counter[str] = Counter()
    for node in ast.walk(parse_python(source) or ast.Module([], [])):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            paragraphs = (ast.get_docstring(node) or "").split("\n\n")
            examples.update(" ".join(x[x.index(">>>") :].split()) for x in paragraphs if ">>>" in x)
    return examples


def rewrites_protected(path: Path, old: str, new: str, text_checks: Sequence[Check]) -> bool:
    """Whether a document has lost a finding that lay in its code or in a link target."""
    if markup.format_of(path) is markup.PLAIN:
        return False

    def count(text: str) -> int:
        failures = find_failures(text_checks, text, DraftFile(path, in_place=True))
        return sum(len(getattr(failure, "protected", ())) for failure in failures)

    return count(new) < count(old)
