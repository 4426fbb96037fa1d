"""`pytest=`: run tests against the draft, in its project or as the module `solution`."""

import ast
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import regex

from reflection_graph.checks import pytest_events
from reflection_graph.checks.base import Check, CheckResult
from reflection_graph.checks.code import SOLUTION, python_tool
from reflection_graph.checks.probes import HOLLOW, JUNK, MARK, NOTHING, Unrelated, alike
from reflection_graph.checks.project_suite import in_project
from reflection_graph.checks.pytest_events import require_sound, verdict_of
from reflection_graph.errors import SetupError
from reflection_graph.io.files import read_text
from reflection_graph.sandbox.bubblewrap import too_wide
from reflection_graph.sandbox.project import declaring_utf8
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.sandbox.supervision import ProcessResult
from reflection_graph.text import clip

logger = logging.getLogger("reflection_graph")
SHOWN_CHARS = 2500  # of the test file, to the generator
CROWDED = 200
_OPTIONS = ["-o", "verbosity_assertions=1", "--rootdir=.", "-p", "no:cacheprovider"]


class Suite(NamedTuple):
    """The source of tests, with the neighbours that they may use."""

    source: str
    sandbox: Sandbox
    name: str = "test_it.py"  # of their file, or of a folder that is shown
    shown: Sequence[Path] = ()
    node: str = ""  # as in "::test_sum"

    def run(self, draft: str) -> ProcessResult:
        alias = "import sys, solution\nsys.modules[__name__] = solution\n"
        files = {f"{self.sandbox.module}.py": alias, SOLUTION: draft}
        if self.name.endswith(".py"):
            files[self.name] = declaring_utf8(self.source)
        argv = pytest_events.command(SOLUTION, *_OPTIONS, self.name + self.node)
        return self.sandbox.run(argv, files, self.shown)

    def judge(self, draft: str) -> CheckResult:
        return verdict_of(self.run(draft))


def _neighbours(file: Path, source: str) -> list[Path]:
    """What lies beside the test, without hidden files and links that lead away."""
    folder = file.parent
    entries = [
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith((".", "__"))
        and entry.resolve().is_relative_to(folder)
        and (entry.is_file() or entry.is_dir())
    ]
    if too_wide(folder) or len(entries) > CROWDED:
        named = set(regex.findall(r"[\w.-]+", source)) | {"conftest.py"}
        named |= {f"{word}.py" for word in regex.findall(r"\w+", source)}
        return [entry for entry in entries if entry.name in named and not too_wide(entry)]
    return entries


def pytest(spec: str, value: str, sandbox: Sandbox) -> Check:
    """Tests that import the draft by a bare name can do without its project."""
    path = value.partition("::")[0]
    source = _source(path)

    needs_no_project = _imports("solution", source) and Path(path).is_file()
    if sandbox.file and (sandbox.in_place or not needs_no_project):
        try:
            return in_project(spec, value, sandbox)
        except SetupError as error:
            bare = _imports(sandbox.module, source) and not isinstance(error, Unrelated)
            if not (bare or regex.search(r"\bsolution\b", source)):
                raise
    return _alone(spec, value, source, sandbox)


def _imports(module: str, source: str) -> bool:
    return bool(regex.search(rf"(?m)^\s*(?:from|import(?: [\w, ]+,)?) {module}\b(?!\.)", source))


def _source(path: str) -> str:
    """Of a test file, or of the first ones in a folder."""
    if Path(path).is_dir():
        files = sorted({*Path(path).glob("*.py"), *Path(path).glob("[!.]*/test_*.py")})
        return "\n".join(read_text(file) for file in files[:CROWDED] if file.stat().st_size)
    return read_text(path)


def _alone(spec: str, value: str, source: str, sandbox: Sandbox) -> Check:
    path, colons, node = value.partition("::")
    if (file := Path(path).resolve()).is_dir():
        if too_wide(file) or file == Path.cwd():
            raise SetupError(f"Name the folder that holds the tests alone, not {path}.")
        suite = Suite(source, sandbox, file.name, [file])
    else:
        _require_test_file(file, path, source, sandbox)
        suite = Suite(source, sandbox, f"{file.stem}.py", _neighbours(file, source), colons + node)
    python_tool("pytest", sandbox)
    _require_usable(suite, path)
    check = Check(spec, lambda it: suite.judge(it.draft), kind="code", context=showing(suite))
    return replace(check, paths=(path,), runs_tests=True)


def _require_test_file(file: Path, path: str, source: str, sandbox: Sandbox) -> None:
    if file.suffix.lower() != ".py" or file.stem in ("solution", sandbox.module):
        raise SetupError(f"The test file {path} needs another name, such as test_it.py.")
    try:
        ast.parse(source)
    except SyntaxError as error:
        raise SetupError(
            f"The test file {path} has a syntax error in line {error.lineno}: {error.msg}."
        ) from None


def showing(suite: Suite) -> str:
    """The tests, for the generator. A small model would copy their import of its own module."""
    own_import = rf"(?m)^from (?:solution|{suite.sandbox.module}) import ([\w, ]+?) *\n"
    names = ", ".join(regex.findall(own_import, suite.source))
    shown = clip(regex.sub(own_import, "", suite.source).strip(), SHOWN_CHARS)
    lead = f"Define {names} so that" if names else "Write the module `solution` so that"
    return f"{lead} these tests pass:\n```python\n{shown}\n```"


def _require_usable(suite: Suite, path: str) -> None:
    hollow = suite.run(HOLLOW)
    how = "Import it with `from solution import ...`, or name its file in your project with -o."
    unused = MARK not in hollow.output and alike(hollow, suite.run(JUNK))
    require_sound(hollow, path, how if unused else "Install it, or put it beside the test.")
    if unused:
        raise SetupError(f"{path} never uses the draft. {how}")
    if verdict_of(hollow).passed and verdict_of(suite.run(NOTHING)).passed:
        weak = f"{path} passes a module that does nothing, so it proves little."
        if suite.sandbox.in_place:
            raise SetupError(f"{weak} Name tests that use the file.")
        logger.warning(weak)
