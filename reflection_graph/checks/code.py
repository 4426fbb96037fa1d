"""The checks `ruff` and `mypy`, which run a linter on the draft."""

import importlib.util
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from reflection_graph.checks.base import PASS, Check, CheckInput, CheckResult
from reflection_graph.checks.diagnostics import (
    Diagnostic,
    build_failure,
    get_content,
    locate,
    parse_diagnostics,
)
from reflection_graph.documents.text import clip
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.sandbox.project import Project, find_project
from reflection_graph.sandbox.result import ProcessResult
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.sandbox.visibility import PYTHON

# A draft that is checked without a project is written to this file.
SOLUTION_FILE = "solution.py"
_MAX_DIAGNOSTICS_SHOWN = 8
_LINTED_SUFFIXES = (".py", ".pyi", ".typed", ".toml", ".cfg", ".ini")  # with those of settings


def build_ruff_check(spec: str, _value: str, sandbox: Sandbox) -> Check:
    """Build the check `ruff`. A file that is fixed in place is held to its project's rules."""
    project = find_project(sandbox, _LINTED_SUFFIXES)
    argv = ruff_command(sandbox, project)
    demand = "Write Python with no unused imports or names."
    if project is None:
        return _build_linter_check(spec, demand, SOLUTION_FILE, partial(_lint_alone, argv, sandbox))
    argv.append(f"./{project.draft_path}")
    return _build_linter_check(spec, demand, project.draft_path, partial(project.run, argv))


def build_mypy_check(spec: str, _value: str, sandbox: Sandbox) -> Check:
    """Build the check `mypy`. A file that is fixed in place is held to its project's settings."""
    project = find_project(sandbox, _LINTED_SUFFIXES)
    argv = mypy_command(sandbox, project)
    demand = "Write Python with correct type annotations."
    if project is None:
        return _build_linter_check(spec, demand, SOLUTION_FILE, partial(_lint_alone, argv, sandbox))
    argv.append(f"./{project.draft_path}")
    return _build_linter_check(spec, demand, project.draft_path, partial(project.run, argv))


def ruff_command(sandbox: Sandbox, project: Project | None) -> list[str]:
    """Return the command that lints the files which are added to it."""
    argv = _choose_linter("ruff", sandbox, project)
    argv += ["check", "--no-cache", "--output-format=concise"]
    if project is None:
        return [*argv, "--isolated", "--select=E4,E7,E9,F"]
    return [*argv, "--no-fix", "--no-force-exclude"]


def mypy_command(sandbox: Sandbox, project: Project | None) -> list[str]:
    """Return the command that checks the types of the files which are added to it."""
    argv = _choose_linter("mypy", sandbox, project)
    argv += ["--check-untyped-defs", "--ignore-missing-imports"]
    if project is None:
        return [*argv, "--config-file="]
    return [
        *argv,
        "--follow-imports=silent",
        "--no-pretty",
        f"--python-executable={project.python}",
    ]


def require_python_tool(name: str, sandbox: Sandbox) -> list[str]:
    """Return the command that runs the module `name`.

    Raises SetupError if the module is not installed, or if the sandbox cannot start.
    """
    if importlib.util.find_spec(name) is None:
        raise SetupError(f"The check needs {name}. Install it here: pip install {name}")
    sandbox.require()
    return [PYTHON, "-m", name]


def _choose_linter(name: str, sandbox: Sandbox, project: Project | None) -> list[str]:
    """Return the command of a linter. A project's settings may need its own version or plugins."""
    program = _find_projects_linter(name, project) if project else None
    if program is None:
        return require_python_tool(name, sandbox)
    sandbox.require()
    return [str(program)]


def _find_projects_linter(name: str, project: Project) -> Path | None:
    """Find the linter in the project's environment, or else as a compiled program on PATH."""
    in_environment = project.python.with_name(name)
    if project.python != Path(PYTHON) and in_environment.is_file():
        return in_environment
    on_path = shutil.which(name)
    # A script on PATH, such as a version manager's shim, needs more than the sandbox shows.
    if on_path and not _is_script(Path(on_path)):
        return Path(on_path).absolute()
    return None


def _is_script(program: Path) -> bool:
    with program.open("rb") as stream:
        return stream.read(2) == b"#!"


def _lint_alone(argv: list[str], sandbox: Sandbox, content: str | bytes) -> ProcessResult:
    """Run the linter in a folder that holds nothing but the draft."""
    return sandbox.run([*argv, SOLUTION_FILE], {SOLUTION_FILE: content})


def _build_linter_check(
    spec: str, demand: str, draft_path: str, lint: Callable[[str | bytes], ProcessResult]
) -> Check:
    """Build a check from `lint`, which runs a linter that knows the draft as `draft_path`."""

    def run(check_input: CheckInput) -> CheckResult:
        result = lint(get_content(check_input))
        if result.code == 0 and not result.limit:
            return PASS
        # A fault in code is seldom mended in one word, so its place is the whole line.
        diagnostics = [
            diagnostic._replace(column=None)
            for diagnostic in parse_diagnostics(result, draft_path, check_input)
            if not diagnostic.is_note
        ]
        if not diagnostics:
            reason = result.limit or clip(result.stderr.strip() or result.stdout.strip(), 300)
            raise CheckError(
                f"The check {spec} could not run: {reason}\nIf the project needs another version "
                f"or a plugin, install {spec} in the project's environment."
            )
        feedback = f"{spec}: {_describe(diagnostics, check_input)}"
        return build_failure(feedback, diagnostics, check_input)

    return Check(spec, run, demand, kind="code")


def _describe(diagnostics: list[Diagnostic], check_input: CheckInput) -> str:
    """List the first diagnostics, each with the line that it is about."""
    descriptions = []
    for diagnostic, span in locate(diagnostics[:_MAX_DIAGNOSTICS_SHOWN], check_input):
        line = clip(check_input.draft[slice(*span)].strip(), 80) if span else ""
        descriptions.append(f"{diagnostic.message} (line {diagnostic.line_number}: {line})")
    return "\n".join(descriptions)
