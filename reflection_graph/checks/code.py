"""Linters and commands as checks."""

import importlib.util
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import regex

from reflection_graph.checks.base import PASS, Check, CheckResult, Subject
from reflection_graph.checks.sandbox import Sandbox
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.text import clip

SOLUTION = "solution.py"
_COMPLAINT = regex.compile(r"(?m)^solution\.py:(\d+)(?::\d+)?: (.*)")
_FILE = regex.compile(r"\{\}(\.\w+)?")


def python_tool(name: str, sandbox: Sandbox) -> list[str]:
    if importlib.util.find_spec(name) is None:
        raise SetupError(f"The check needs {name}. Install it here: pip install {name}")
    sandbox.require()
    return [sys.executable, "-m", name]


def _linter(spec: str, demand: str, argv: Sequence[str], sandbox: Sandbox) -> Check:
    def run(subject: Subject) -> CheckResult:
        ran = sandbox.run([*argv, SOLUTION], {SOLUTION: subject.draft.rstrip("\n") + "\n"})
        if ran.code == 0 and not ran.limit:
            return PASS
        lines = subject.draft.split("\n")
        found = [
            f"{message} (line {line}: {clip(''.join(lines[int(line) - 1 : int(line)]).strip(), 80)})"
            for line, message in _COMPLAINT.findall(ran.stdout)
            if not message.startswith("note:")
        ]
        if not found:
            reason = ran.limit or clip(ran.stderr.strip() or ran.stdout.strip(), 300)
            raise CheckError(f"The check {spec} could not run: {reason}")
        return CheckResult(False, f"{spec}: " + "\n".join(found[:8]), len(found) / (len(found) + 1))

    return Check(spec, run, demand, kind="code")


def ruff(spec: str, _: str, sandbox: Sandbox) -> Check:
    options = ["--isolated", "--no-cache", "--output-format=concise", "--select=E4,E7,E9,F"]
    argv = [*python_tool("ruff", sandbox), "check", *options]
    return _linter(spec, "Write Python with no unused imports or names.", argv, sandbox)


def mypy(spec: str, _: str, sandbox: Sandbox) -> Check:
    options = ["--config-file=", "--check-untyped-defs", "--ignore-missing-imports"]
    argv = [*python_tool("mypy", sandbox), *options]
    return _linter(spec, "Write Python with correct type annotations.", argv, sandbox)


def command(spec: str, line: str, sandbox: Sandbox) -> Check:
    """The draft is on stdin, and `{}` or `{}.ext` is its file. No shell ever sees the draft."""
    argv = shlex.split(line)
    if not argv:
        raise ValueError("it needs a command")
    sandbox.require()
    program = shutil.which(argv[0]) or shutil.which(argv[0], path=Path(sys.executable).parent)
    if not program:
        raise SetupError(f"The check {spec} needs {argv[0]}. Install it, or give its path.")
    name = "solution" + next((m[1] for word in argv if (m := _FILE.search(word)) and m[1]), "")
    # Files that the command names, such as a script or a linter's settings, appear beside the draft.
    named = {w: Path(w).absolute() for w in argv[1:] if len(w) < 250 and Path(w).is_file()}
    arguments = [named[word].name if word in named else _FILE.sub(name, word) for word in argv[1:]]
    argv = [str(Path(program).absolute()), *arguments]

    def run(subject: Subject) -> CheckResult:
        source = subject.draft.rstrip("\n") + "\n"
        ran = sandbox.run(argv, {name: source}, list(named.values()), stdin=source)
        if ran.limit:
            return CheckResult(False, f"The code was stopped: {ran.limit}.")
        output = (ran.stdout + ran.stderr).strip()
        if ran.code in (126, 127) and output.startswith("prlimit:"):
            raise CheckError(f"The check {spec} cannot start in the sandbox: {clip(output, 200)}")
        shown = output if len(output) < 1000 else f"{output[:400]}\n…\n{output[-600:]}"
        return CheckResult(ran.code == 0, f"`{line}` exited with {ran.code}:\n{shown}".strip())

    demand, paths = f"Pass the command `{line}`.", tuple(shlex.split(line))
    return Check(spec, run, demand, kind="code", paths=paths, any_language=True)
