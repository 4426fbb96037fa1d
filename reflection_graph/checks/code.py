"""Linters as checks."""

import importlib.util
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import regex

from reflection_graph.checks.base import PASS, Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.sandbox.bubblewrap import PYTHON
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.sandbox.supervision import ProcessResult
from reflection_graph.text import clip

SOLUTION = "solution.py"
_LINE = regex.compile(r"(?m)^.*$")


def python_tool(name: str, sandbox: Sandbox) -> list[str]:
    if importlib.util.find_spec(name) is None:
        raise SetupError(f"The check needs {name}. Install it here: pip install {name}")
    sandbox.require()
    return [PYTHON, "-m", name]


def _project(sandbox: Sandbox) -> Project | None:
    """A file that is fixed in place is held to its project's own settings."""
    with suppress(SetupError):
        return Project(sandbox) if sandbox.in_place else None
    return None


def _alone(argv: list[str], sandbox: Sandbox, draft: str) -> ProcessResult:
    return sandbox.run([*argv, SOLUTION], {SOLUTION: draft.rstrip("\n") + "\n"})


def _linter(spec: str, demand: str, name: str, run_on: Callable[[str], ProcessResult]) -> Check:
    complaint = regex.compile(rf"(?m)^{regex.escape(name)}:(\d+)(?::\d+)?: (?!note:)(.*)")

    def run(subject: CheckInput) -> CheckResult:
        ran = run_on(subject.draft)
        if ran.code == 0 and not ran.limit:
            return PASS
        lines, complaints = list(_LINE.finditer(subject.draft)), complaint.findall(ran.stdout)
        if not complaints:
            reason = ran.limit or clip(ran.stderr.strip() or ran.stdout.strip(), 300)
            raise CheckError(f"The check {spec} could not run: {reason}")
        at = [lines[min(int(number), len(lines)) - 1] for number, _ in complaints]
        found = [
            f"{message} (line {number}: {clip(line[0].strip(), 80)})"
            for (number, message), line in zip(complaints, at, strict=True)
        ]
        return DetailedResult(
            False,
            f"{spec}: " + "\n".join(found[:8]),
            len(found) / (len(found) + 1),
            spans=[line.span() for line in at],
            notes=[message for _, message in complaints],
        )

    return Check(spec, run, demand, kind="code")


def ruff(spec: str, _: str, sandbox: Sandbox) -> Check:
    argv = [*python_tool("ruff", sandbox), "check", "--no-cache", "--output-format=concise"]
    demand = "Write Python with no unused imports or names."
    if project := _project(sandbox):
        argv += ["--no-fix", "--no-force-exclude", f"./{project.name}"]
        return _linter(spec, demand, project.name, partial(project.run, argv))
    argv += ["--isolated", "--select=E4,E7,E9,F"]
    return _linter(spec, demand, SOLUTION, partial(_alone, argv, sandbox))


def mypy(spec: str, _: str, sandbox: Sandbox) -> Check:
    argv = [*python_tool("mypy", sandbox), "--check-untyped-defs", "--ignore-missing-imports"]
    demand = "Write Python with correct type annotations."
    if project := _project(sandbox):
        argv += ["--follow-imports=silent", "--no-pretty", f"--python-executable={project.python}"]
        argv.append(f"./{project.name}")
        return _linter(spec, demand, project.name, partial(project.run, argv))
    return _linter(spec, demand, SOLUTION, partial(_alone, [*argv, "--config-file="], sandbox))
