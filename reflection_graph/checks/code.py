"""The checks `ruff` and `mypy`, which run a linter on the draft."""

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import regex

from reflection_graph.checks.base import PASS, Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import ProcessResult
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.sandbox.visibility import PYTHON
from reflection_graph.text import clip

# A draft that is checked without a project is written to this file.
SOLUTION_FILE = "solution.py"
_MAX_DIAGNOSTICS_SHOWN = 8
_LINE = regex.compile(r"(?m)^.*$")


class _Diagnostic(NamedTuple):
    """One complaint of a linter, with the text and span of the line that it is about."""

    message: str
    line_number: str
    line: str
    span: tuple[int, int]


def build_ruff_check(spec: str, _value: str, sandbox: Sandbox) -> Check:
    """Build the check `ruff`. A file that is fixed in place is held to its project's rules."""
    argv = [*require_python_tool("ruff", sandbox), "check", "--no-cache", "--output-format=concise"]
    demand = "Write Python with no unused imports or names."
    project = _find_project(sandbox)
    if project is None:
        argv += ["--isolated", "--select=E4,E7,E9,F"]
        return _build_linter_check(spec, demand, SOLUTION_FILE, partial(_lint_alone, argv, sandbox))
    argv += ["--no-fix", "--no-force-exclude", f"./{project.draft_path}"]
    return _build_linter_check(spec, demand, project.draft_path, partial(project.run, argv))


def build_mypy_check(spec: str, _value: str, sandbox: Sandbox) -> Check:
    """Build the check `mypy`. A file that is fixed in place is held to its project's settings."""
    argv = [
        *require_python_tool("mypy", sandbox),
        "--check-untyped-defs",
        "--ignore-missing-imports",
    ]
    demand = "Write Python with correct type annotations."
    project = _find_project(sandbox)
    if project is None:
        argv.append("--config-file=")
        return _build_linter_check(spec, demand, SOLUTION_FILE, partial(_lint_alone, argv, sandbox))
    argv += ["--follow-imports=silent", "--no-pretty", f"--python-executable={project.python}"]
    argv.append(f"./{project.draft_path}")
    return _build_linter_check(spec, demand, project.draft_path, partial(project.run, argv))


def require_python_tool(name: str, sandbox: Sandbox) -> list[str]:
    """Return the command that runs the module `name`.

    Raises SetupError if the module is not installed, or if the sandbox cannot start.
    """
    if importlib.util.find_spec(name) is None:
        raise SetupError(f"The check needs {name}. Install it here: pip install {name}")
    sandbox.require()
    return [PYTHON, "-m", name]


def _find_project(sandbox: Sandbox) -> Project | None:
    """Return the project of a file that is fixed in place, if it has one that can be copied."""
    if not sandbox.in_place:
        return None
    try:
        return Project(sandbox)
    except SetupError:
        return None


def _lint_alone(argv: list[str], sandbox: Sandbox, draft: str) -> ProcessResult:
    """Run the linter in a folder that holds nothing but the draft."""
    return sandbox.run([*argv, SOLUTION_FILE], {SOLUTION_FILE: draft.rstrip("\n") + "\n"})


def _build_linter_check(
    spec: str, demand: str, draft_path: str, lint: Callable[[str], ProcessResult]
) -> Check:
    """Build a check from `lint`, which runs a linter that knows the draft as `draft_path`."""

    def run(check_input: CheckInput) -> CheckResult:
        result = lint(check_input.draft)
        if result.code == 0 and not result.limit:
            return PASS
        diagnostics = _parse_diagnostics(result.stdout, draft_path, check_input.draft)
        if not diagnostics:
            reason = result.limit or clip(result.stderr.strip() or result.stdout.strip(), 300)
            raise CheckError(f"The check {spec} could not run: {reason}")
        return _build_failure(spec, diagnostics)

    return Check(spec, run, demand, kind="code")


def _parse_diagnostics(output: str, draft_path: str, draft: str) -> list[_Diagnostic]:
    # This matches "solution.py:3:1: F401 ..." and "solution.py:3: error: ...", but not a note.
    pattern = rf"(?m)^{regex.escape(draft_path)}:(\d+)(?::\d+)?: (?!note:)(.*)"
    lines = list(_LINE.finditer(draft))
    diagnostics = []
    for line_number, message in regex.findall(pattern, output):
        # A linter may point past the last line, as it does for an unexpected end of file.
        line = lines[min(int(line_number), len(lines)) - 1]
        diagnostics.append(_Diagnostic(message, line_number, line.group(), line.span()))
    return diagnostics


def _build_failure(spec: str, diagnostics: list[_Diagnostic]) -> CheckResult:
    descriptions = []
    for diagnostic in diagnostics[:_MAX_DIAGNOSTICS_SHOWN]:
        line = clip(diagnostic.line.strip(), 80)
        descriptions.append(f"{diagnostic.message} (line {diagnostic.line_number}: {line})")
    return DetailedResult(
        passed=False,
        feedback=f"{spec}: " + "\n".join(descriptions),
        # The distance grows with each diagnostic, but stays below 1.
        distance=len(diagnostics) / (len(diagnostics) + 1),
        spans=[diagnostic.span for diagnostic in diagnostics],
        notes=[diagnostic.message for diagnostic in diagnostics],
    )
