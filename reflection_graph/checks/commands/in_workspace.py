"""A command that runs in the copy of a project: once, or with `{}` once for each file."""

import json
import logging
import os
from functools import partial
from pathlib import Path

import regex

from reflection_graph.checks.base import Check, CheckInput, CheckResult
from reflection_graph.checks.changes.change import Change, as_text
from reflection_graph.checks.clues import OutputClues
from reflection_graph.checks.commands.comparison import CommandComparison
from reflection_graph.checks.commands.line import CommandLine
from reflection_graph.checks.probes import JUNK_PROBE, ended_alike
from reflection_graph.checks.surroundings import describe_surroundings, find_mentioned_tests
from reflection_graph.checks.workspace import Contents, OneFile, Workspace
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.obstacles import GENERAL_ADVICE, find_obstacle
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import ProcessResult, clip_middle

logger = logging.getLogger("reflection_graph")
_RULE = lazy_pattern(r"(?m)^(?P<target>[\w.-]++):.*\n(?P<recipe>(?:\t.*\n?)++)")
_SCRIPT = lazy_pattern(r"(?:\t[@-]?|(?i:python[\d.]*|node|ruby|sh)\)? )([\w./-]++)")


class CommandInWorkspace:
    """It is tried here on the project as it stands."""

    def __init__(self, line: CommandLine, workspace: Workspace) -> None:
        self._line = line
        self._workspace = workspace
        self._project = project = workspace.project
        _require_uv_environment(line.spec, line.argv, project)
        self._program = line.find_program(project.search_path)
        files = [*line.files.values(), self._program]
        self._outside_files = [x for x in files if not x.resolve().is_relative_to(project.root)]
        self._clues = OutputClues(project)
        scripts = self._find_npm_scripts() | self._find_make_scripts()
        workspace.scope.add_tests({path.resolve() for path in files} | scripts)
        finished = workspace.finished_change or {}
        if finished and not line.takes_file:
            versions = Change(workspace, finished).versions
            workspace.side_by_side(*(partial(self._run_once, x) for x in versions))
        file = workspace.first_file if line.takes_file else project.file
        self._before = self._run(file, finished)
        if not (finished and self._run(file, {}).code == 0):
            line.require_started(self._before)

    def as_check(self) -> Check:
        line = self._line
        hints = ""
        if isinstance(self._workspace, OneFile):
            if not line.takes_file:
                on_junk = self._run(self._project.file, {self._project.file: JUNK_PROBE.encode()})
                _require_dependence(line.spec, self._project, self._before, on_junk)
            tests = find_mentioned_tests(f"{self._before.output} {line.text}", self._project)
            hints = describe_surroundings(self._project, tests)
        # The words may come from a test that passes, so they are no reason to refuse the command.
        if self._before.code and (obstacle := find_obstacle(self._before.output, self._project)):
            logger.warning("The check %s may not be able to pass here. %s", line.spec, obstacle)
        return self._workspace.check(
            line.spec,
            self._judge_each_file if line.takes_file else self._judge_once,
            demand=line.demand,
            hints=hints,
            paths=tuple(line.argv),
            any_language=True,
            clues=self._clues,
        )

    def _judge_each_file(self, subject: CheckInput) -> CheckResult:
        workspace = self._workspace
        files = workspace.files(subject)
        contents = workspace.contents(subject)
        runs = {path: self._run(path, contents) for path in files}
        self._clues.outputs[subject.draft] = "\n".join(x.output for x in runs.values() if x.code)
        results = {x: self._line.judge(runs[x], workspace.argument_for(x), files[x]) for x in files}
        return workspace.sum_up(files, results)

    def _judge_once(self, subject: CheckInput) -> CheckResult:
        contents = self._workspace.contents(subject)
        result = self._run_once(contents)
        self._clues.outputs[subject.draft] = result.output if result.code else ""
        verdict = self._line.judge(result, self._project.draft_path, subject)
        if not (verdict.passed and contents):
            return verdict
        change = Change(self._workspace, contents)
        return CommandComparison(self._line.text, change, self._run_once).judge()

    def _run_once(self, contents: Contents) -> ProcessResult:
        return self._run(self._project.file, contents)

    def _run(self, file: Path, contents: Contents) -> ProcessResult:
        """Run it with this file in place of `{}`, and on stdin."""
        names = {word: self._name_of(path) for word, path in self._line.files.items()}
        draft_path = self._workspace.argument_for(file)
        argv = self._line.words(self._name_of(self._program), names, draft_path)
        on_disk = file.read_bytes() if file.is_file() else b""
        stdin = contents.get(file, on_disk) or b""
        return self._workspace.run(argv, contents, stdin, self._outside_files)

    def _name_of(self, path: Path) -> str:
        if path in self._outside_files:
            return str(path)
        return f"./{os.path.relpath(path, self._project.working_folder)}"

    def _find_npm_scripts(self) -> set[Path]:
        """The files that npm's scripts for tests name."""
        project = self._project
        manifest = as_text(self._workspace.in_base(project.working_folder / "package.json"))
        try:
            scripts = json.loads(manifest)["scripts"].items()
            words = " ".join(x for name, x in scripts if "test" in name or name in self._line.argv)
        except (ValueError, LookupError, TypeError, AttributeError):
            return set()
        return self._own_files(regex.findall(r"[\w./-]+", words))

    def _find_make_scripts(self) -> set[Path]:
        """The scripts that the recipes of the named targets run."""
        if Path(self._line.argv[0]).name != "make":
            return set()
        makefile = as_text(self._workspace.in_base(self._project.working_folder / "Makefile"))
        rules = _RULE.finditer(makefile)
        recipes = "".join(rule["recipe"] for rule in rules if rule["target"] in self._line.argv)
        return self._own_files(_SCRIPT.findall(recipes, overlapped=True))

    def _own_files(self, names: list[str]) -> set[Path]:
        paths = (self._project.working_folder / name for name in names)
        return {path.resolve() for path in paths if self._project.has_other_file(path)}


def _require_dependence(
    spec: str, project: Project, on_original: ProcessResult, on_junk: ProcessResult
) -> None:
    """Raise SetupError if the command does the same with junk in the file as with the original."""
    passes_both = on_original.code == 0 and on_junk.code == 0
    if not passes_both and not ended_alike(on_original, on_junk):
        return
    output = on_junk.limit or clip_middle(on_junk.output, 400)
    if not passes_both and (obstacle := find_obstacle(on_junk.output, project)):
        raise SetupError(f"The check {spec} cannot pass here: {output}\n{obstacle}")
    outcome = "passes" if passes_both else "fails in the same way"
    advice = "" if passes_both else f"\n{GENERAL_ADVICE}"
    raise SetupError(
        f"The check {spec} does not depend on {project.draft_path}: it {outcome} with nonsense "
        f"in that file. Give a command that tests the file, or put {{}} for its path.\n{output}{advice}"
    )


def _require_uv_environment(spec: str, argv: list[str], project: Project) -> None:
    """Raise SetupError if `uv run` would have to make the project's environment first."""
    is_uv_run = Path(argv[0]).name == "uv" and "run" in argv
    is_uv_project = (project.root / "pyproject.toml").exists()
    has_environment = project.python.is_relative_to(project.root)
    uses_another = "UV_PROJECT_ENVIRONMENT" in os.environ or {"--active", "--no-project"} & {*argv}
    if is_uv_run and is_uv_project and not has_environment and not uses_another:
        raise SetupError(
            f"The check {spec} cannot install packages in the sandbox. Run `uv sync` first."
        )
