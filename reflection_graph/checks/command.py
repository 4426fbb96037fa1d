"""`command=CMD`: exit 0 passes. No shell ever sees the draft."""

import logging
import os
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import regex

from reflection_graph.checks import surroundings
from reflection_graph.checks.base import Check, CheckInput, CheckResult
from reflection_graph.checks.probes import JUNK, MARK, alike, ends
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.bubblewrap import PYTHON
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.scratch import CANNOT_START, Sandbox
from reflection_graph.sandbox.supervision import ProcessResult

logger = logging.getLogger("reflection_graph")
_FILE = regex.compile(r"\{\}(\.\w+)?")
_PASSED = regex.compile(
    r"(?m)^\s*(?:ok \d|[✓✔]|# Subtest|duration_ms|at .*node:|node:internal).*\n"
)
Runner = Callable[[str], ProcessResult]


def command(spec: str, line: str, sandbox: Sandbox) -> Check:
    if not (argv := shlex.split(line)):
        raise ValueError("it needs a command")
    sandbox.require()
    run_on, hints = _placed(spec, argv, sandbox)

    def run(subject: CheckInput) -> CheckResult:
        ran = run_on(subject.draft.rstrip("\n") + "\n")
        if ran.limit:
            return CheckResult(False, f"The code was stopped: {ran.limit}.")
        output = ends(_PASSED.sub("", ran.output))
        return CheckResult(ran.code == 0, f"`{line}` exited with {ran.code}:\n{output}".strip())

    demand = f"Pass the command `{line}`."
    return Check(spec, run, demand, kind="code", hints=hints, paths=(*argv,), any_language=True)


def _placed(spec: str, argv: list[str], sandbox: Sandbox) -> tuple[Runner, str]:
    """In the project if there is one, unless the command can do with the draft alone."""
    names_draft, named = any(map(_FILE.search, argv)), _named_files(argv[1:]).values()
    if names_draft and sandbox.in_place:
        with suppress(SetupError):
            return _in_project(spec, argv, Project(sandbox), proof=False)
    if sandbox.file and not names_draft and sandbox.file.resolve() in map(Path.resolve, named):
        return _in_project(spec, argv, Project(sandbox), proof=True)  # else it reads the old one
    try:
        run_on = _alone(spec, argv, sandbox)
        junk = _started(spec, run_on(JUNK))
    except SetupError:
        if names_draft or not sandbox.file:
            raise
    else:
        if names_draft or junk.read_stdin or _finds_draft(argv, junk, run_on):
            return run_on, ""
        if not sandbox.file:
            logger.warning(
                "The check %s does not seem to read the draft. Put {} for its file, or name its "
                "place in your project with -o.",
                spec,
            )
            return run_on, ""
    return _in_project(spec, argv, Project(sandbox), proof=True)


def _finds_draft(argv: list[str], junk: ProcessResult, run_on: Runner) -> bool:
    """Whether it reads the file `solution`, or /dev/stdin, of its own accord."""
    scripts = (path.read_bytes()[:100_000] for path in _named_files(argv[1:]).values())
    said = " ".join([*argv, *(script.decode(errors="replace") for script in scripts)])
    if junk.code and regex.search(r"""(?:^|[\s"'<])(?:solution|/dev/stdin)(?:$|[\s"'])""", said):
        return True
    return junk.code != run_on("\n").code


def _started(spec: str, ran: ProcessResult) -> ProcessResult:
    # A program that runs its input, as a shell does, says the same of the probe.
    if ran.code in CANNOT_START and MARK not in ran.output:
        raise SetupError(
            f"The check {spec} cannot start in the sandbox: {ends(ran.output, 400)}\n"
            "Install what it lacks, or try --sandbox none."
        )
    return ran


def _program(spec: str, name: str, path: str) -> Path:
    if not (program := shutil.which(name, path=path)):
        raise SetupError(f"The check {spec} needs {name}. Install it, or give its path.")
    return Path(program).absolute()


def _named_files(argv: list[str]) -> dict[str, Path]:
    return {
        word: Path(word).absolute() for word in argv if len(word) < 250 and Path(word).is_file()
    }


def _alone(spec: str, argv: list[str], sandbox: Sandbox) -> Runner:
    """Files that the command names, such as a script or a linter's settings, are beside the draft."""
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(PYTHON).parent)])
    name = "solution" + next((m[1] for word in argv if (m := _FILE.search(word)) and m[1]), "")
    named = _named_files(argv[1:])
    arguments = [named[word].name if word in named else _FILE.sub(name, word) for word in argv[1:]]
    argv = [str(_program(spec, argv[0], path)), *arguments]
    return lambda source: sandbox.run(argv, {name: source}, [*named.values()], stdin=source)


def _in_project(spec: str, argv: list[str], project: Project, proof: bool) -> tuple[Runner, str]:
    named = _named_files(argv[1:]) | {argv[0]: _program(spec, argv[0], project.programs)}
    outside = [path for path in named.values() if not path.resolve().is_relative_to(project.root)]

    def placed(word: str) -> str:
        if (path := named.get(word)) is None:
            return _FILE.sub(lambda _: project.name, word)
        return str(path) if path in outside else f"./{os.path.relpath(path, project.folder)}"

    argv = [*map(placed, argv)]
    today = _started(spec, project.run(argv, project.current() or b"", outside))
    junk = project.run(argv, JUNK, outside) if proof else today
    if proof and (today.code == junk.code == 0 or alike(today, junk)):
        how = "passes" if junk.code == 0 else "fails in the same way"
        raise SetupError(
            f"The check {spec} does not depend on {project.name}: it {how} with nonsense in that "
            "file. Give a command that tests the file, or put {} for its path.\n"
            + ends(junk.output, 400)
        )
    hints = surroundings.of(project, surroundings.named_in(today.output + " ".join(argv), project))
    return lambda source: project.run(argv, source, outside), hints
