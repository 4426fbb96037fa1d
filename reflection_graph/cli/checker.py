"""How `check` judges one file: by its checks alone, or with a model."""

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from reflection_graph import views
from reflection_graph.apps.fixing import preparing
from reflection_graph.checks import format_valid_specs, name_of
from reflection_graph.checks.base import CheckInput, DraftFile
from reflection_graph.checks.running import Checking
from reflection_graph.cli import options
from reflection_graph.cli.options import Options
from reflection_graph.cli.terminal import read_input
from reflection_graph.documents.io.files import (
    SAVE_OR_NAME,
    explaining_read_errors,
    read_stream,
    read_within_limit,
)
from reflection_graph.errors import SetupError
from reflection_graph.review import review
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.settings.coverage import Coverage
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


class Checker:
    """Judges files with one set of options. Several calls of `judge` may run at once."""

    def __init__(self, task: str | None, judge_options: Options, coverage: Coverage) -> None:
        all_specs = [*judge_options["checks"], *coverage.all_checks]
        _require_a_reader(task, judge_options | {"checks": all_specs})
        self._coverage = coverage
        self.usages: list[Usage] = []  # of each run of a model, even one that raised
        self._options = judge_options
        self._specs = judge_options["checks"]
        self._sandbox = Sandbox(judge_options["sandbox"], judge_options["check_timeout"])
        preparing.require_sound_text_checks(all_specs)
        self._input: dict[str, Any] = {
            "task": task,
            "documents": options.read_documents(judge_options),
        }
        self._settings: Settings | None = None
        if task or judge_options["documents"] or judge_options["criteria"]:
            from reflection_graph.models.local.server import start_early

            start_early(judge_options["model"])
            self._settings = options.build_settings(judge_options, checks=())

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
        text, file = _read(name, self._options["encoding"])
        draft = preparing.without_margins(text)
        specs = [*self._specs, *self._coverage.checks_of(Path(name))]
        checked = await preparing.with_checks(CheckInput(draft, file=file), specs, self._sandbox)
        start = _count_leading_lines(text)
        if self._settings is not None:
            settings = preparing.settings_for(checked, self._settings, self._input["task"])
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
            return await judge_alone(self._input, draft, run), run.usage
        finally:
            self.usages.append(run.usage)


def _require_a_reader(task: str | None, judge_options: Options) -> None:
    """Refuse options with which a file would pass, though a demand on it was never looked at."""
    has_grounded = "grounded" in map(name_of, judge_options["checks"])
    has_facts = task or judge_options["documents"]
    if has_grounded and not has_facts:
        raise SetupError(
            "The check grounded needs facts. Give a --document, or put them in --task."
        )
    if "keeps-meaning" in map(name_of, judge_options["checks"]):
        raise SetupError(
            "The check keeps-meaning compares a revision with its original. Use `fix`."
        )
    if not (has_facts or judge_options["criteria"] or judge_options["checks"]):
        raise SetupError(
            f"Give at least one --check, --criterion or --document.\n{format_valid_specs()}"
        )
    if judge_options["critic"] != "none":
        return
    if judge_options["criteria"]:
        raise SetupError("With no critic, nothing judges a --criterion. Drop one of the two.")
    if has_facts and not has_grounded:
        flag = "--task" if task else "--document"
        raise SetupError(
            f"With no critic, nothing reads {flag}. Add --check grounded, or drop one of the two."
        )


def _read(name: str, encoding: str | None) -> tuple[str, DraftFile | None]:
    """Read a file's text, and describe the file to the checks. A stream is no file."""
    if name == "-":
        return read_input(name, encoding), None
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
