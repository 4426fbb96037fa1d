"""How `check` judges one file: by its checks alone, or with a model."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from reflection_graph import views
from reflection_graph.apps.checking.lines import by_line
from reflection_graph.apps.evaluation.encoder_alone import without_needless_model
from reflection_graph.apps.fixing import preparing
from reflection_graph.apps.fixing.options import FixOptions
from reflection_graph.checks import NEEDS_TASK_AND_DOCUMENT, CheckSpec, format_valid_specs, name_of
from reflection_graph.checks.base import CheckInput, DraftFile
from reflection_graph.checks.running import Checking
from reflection_graph.documents.io.files import (
    SAVE_OR_NAME,
    explaining_read_errors,
    read_stream,
    read_within_limit,
)
from reflection_graph.documents.text import without_margins
from reflection_graph.errors import SetupError
from reflection_graph.review import review
from reflection_graph.state import Usage
from reflection_graph.verdict import Verdict

if TYPE_CHECKING:
    from reflection_graph.settings.resolved import Settings


class JudgedFile(NamedTuple):
    verdict: Verdict
    text: str
    start: int  # the offset in the text at which the judged draft begins
    usage: Usage | None = None  # if a model has judged it

    def as_json(self) -> dict[str, Any]:
        verdict = self.verdict
        shown = {"passed": verdict.approved, "checks": views.checks(verdict)}
        if self.usage is None:
            return shown
        return shown | {
            "judged": verdict.judged,
            "issues": views.issues(verdict),
            "judgements": views.judgements(verdict),
            "doubts": views.doubts(verdict),
            "usage": self.usage,
        }

    def as_one_of_many(self, name: str) -> dict[str, Any]:
        findings = by_line(self.verdict, self.text, self.start)
        return {"file": name, **self.as_json(), "findings": findings, "error": None}


def unjudged_as_json(name: str, error: Exception) -> dict[str, Any]:
    return {"file": name, "passed": False, "findings": [], "error": str(error)}


def list_files(names: Sequence[str], options: FixOptions) -> list[str]:
    coverage = options.coverage
    if not (names or coverage.paths or coverage.checks_for):
        raise SetupError(
            'Name files or folders, give --since REV, or give paths = ["docs"] in reflection-graph.toml.'
        )
    return preparing.covered(names, options.task, options.arguments, coverage)


class Checker:
    """Judges files with one set of options. Several calls of `judge` may run at once."""

    def __init__(self, options: FixOptions) -> None:
        arguments = options.arguments
        self._specs = arguments.get("checks") or ()
        all_specs = [*self._specs, *options.coverage.all_checks]
        require_a_reader(options, all_specs)
        preparing.require_sound_text_checks(all_specs)
        self.usages: list[Usage] = []  # of each run of a model, even one that raised
        self._options = options
        self._settings: Settings | None = None
        if calls_for_a_model(options):
            from reflection_graph.models.local.server import start_early

            changes = without_needless_model(arguments, self._specs, has_demands=bool(options.task))
            arguments = {**arguments, **changes}
            start_early(arguments.get("model"))
            self._settings = replace(options, arguments=arguments).build_settings()

    async def start_many(self) -> int:
        """Get ready for many files, and return how many to judge at once by default."""
        if self._settings is None:
            return preparing.FILES_AT_ONCE
        from reflection_graph.apps.batch.local import default_concurrency
        from reflection_graph.run import Run

        await Run(self._settings).load_models()
        return default_concurrency(self._settings)

    async def judge(self, name: str) -> JudgedFile:
        """Judge the file of this name, or standard input for "-"."""
        text, file = _read(name, self._options.encoding)
        draft = without_margins(text)
        specs = [*self._specs, *self._options.coverage.checks_of(Path(name))]
        checked = await preparing.with_checks(
            CheckInput(draft, file=file), specs, self._options.sandbox
        )
        start = _count_leading_lines(text)
        if self._settings is not None:
            settings = preparing.settings_for(checked, self._settings)
            verdict, usage = await self._ask_the_judge(draft, settings)
            return JudgedFile(verdict, text, start, usage)
        checking = Checking(checked.checks, checked.subject, may_block=True)
        reviewed = await review(draft, [checking.reviewers])
        return JudgedFile(reviewed.verdict_or_raise(), text, start)

    async def _ask_the_judge(self, draft: str, settings: "Settings") -> tuple[Verdict, Usage]:
        from reflection_graph.apps.evaluation.alone import judge_alone
        from reflection_graph.run import Run

        run = Run(settings)
        try:
            return await judge_alone({"task": self._options.task}, draft, run), run.usage
        finally:
            self.usages.append(run.usage)


def calls_for_a_model(options: FixOptions) -> bool:
    return bool(options.task) or any(map(options.arguments.get, ("documents", "criteria")))


def require_a_reader(options: FixOptions, specs: Sequence[CheckSpec]) -> None:
    """Refuse options with which a file would pass, though a demand on it was never looked at."""
    task = options.task
    criteria = options.arguments.get("criteria")
    has_grounded = "grounded" in map(name_of, specs)
    has_facts = task or options.arguments.get("documents")
    if has_grounded and not has_facts:
        raise SetupError(
            "The check grounded needs facts. Give a --document, or put them in --task."
        )
    has_complete = "complete" in map(name_of, specs)
    if has_complete and not (task and options.arguments.get("documents")):
        raise SetupError(NEEDS_TASK_AND_DOCUMENT)
    if "keeps-meaning" in map(name_of, specs):
        raise SetupError(
            "The check keeps-meaning compares a revision with its original. Use `fix`."
        )
    if not (has_facts or criteria or specs):
        raise SetupError(
            f"Give at least one --check, --criterion or --document.\n{format_valid_specs()}"
        )
    if options.has_critic:
        return
    if criteria:
        raise SetupError("With no critic, nothing judges a --criterion. Drop one of the two.")
    if has_facts and not (has_grounded or has_complete):
        flag = "--task" if task else "--document"
        raise SetupError(
            f"With no critic, nothing reads {flag}. Add --check grounded, or drop one of the two."
        )


def _read(name: str, encoding: str | None) -> tuple[str, DraftFile | None]:
    """Read a file's text, and describe the file to the checks. A stream is no file."""
    if name == "-":
        return read_stream(sys.stdin.buffer, "Standard input", encoding, SAVE_OR_NAME), None
    path = Path(name)
    with explaining_read_errors(name), path.open("rb") as stream:
        data = read_within_limit(stream, name)
    text = read_stream(BytesIO(data), name, encoding, SAVE_OR_NAME)
    if not path.is_file():
        return text, None
    # Nothing is revised, so the only draft is the one that these bytes hold.
    return text, DraftFile(path, lambda draft: data, _count_leading_lines(text))


def _count_leading_lines(text: str) -> int:
    return len(text) - len(text.lstrip("\n"))
