"""`check`: judge files, and leave them as they are."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from reflection_graph.cli import findings, options, terminal
from reflection_graph.cli.help import GroupedHelp
from reflection_graph.cli.options import option
from reflection_graph.cli.ordering import map_in_order
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.cli.status import status_line
from reflection_graph.cli.terminal import DONE, NOT_DONE, answer, answer_json
from reflection_graph.documents.text import format_count, printable
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.findings import describe
from reflection_graph.settings.coverage import Coverage
from reflection_graph.verdict import Verdict

if TYPE_CHECKING:
    from reflection_graph.cli.checker import Checker, JudgedFile


@click.command(cls=GroupedHelp)
@click.argument("files", metavar="[FILE|FOLDER]...", nargs=-1)
@option("--task", metavar="TEXT", help="What the files were written for.")
@option("--by-line", is_flag=True, help="Print FILE:LINE: findings even for a single file.")
@option(
    "--format",
    "output_format",
    type=click.Choice(["text", "github"]),
    default="text",
    help="`github` prints annotations for GitHub Actions.",
)
@options.judge
@options.files_at_once
@options.as_json
@status_line()
def check(
    files: tuple[str, ...],
    task: str | None,
    by_line: bool,
    output_format: str,
    concurrency: int | None,
    as_json: bool,
    coverage: Coverage,
    **judge_options: Any,
) -> None:
    """Judge files, and leave them as they are.

    \b
    Examples:
      reflection-graph check docs --check max-words=900 --check avoid=simply
      reflection-graph check reply.txt --document policy.txt --check grounded -m local

    A FOLDER stands for the documents in it, and - for stdin. With no path, it takes the `paths`
    of the configuration. Only a task, a criterion, a document or the check `grounded`
    brings in a model.
    """
    from reflection_graph.cli.checker import Checker

    if as_json and output_format != "text":
        raise SetupError(f"Give --json or --format {output_format}, not both.")
    from reflection_graph.apps.fixing import preparing

    if not (files or coverage.paths or coverage.checks_for):
        raise SetupError(
            'Name files or folders, or give paths = ["docs"] in reflection-graph.toml.'
        )
    checker = Checker(task, judge_options, coverage)
    names = preparing.covered(files, task, judge_options, coverage)
    is_one_file = len(files) == 1 and names == list(files)
    if by_line or output_format != "text" or not is_one_file:
        style = "json" if as_json else output_format
        sys.exit(run_until_stopped(_check_all(names, checker, style, concurrency)))
    judged = run_until_stopped(checker.judge(names[0]))
    if as_json:
        answer_json(judged.as_json())
    else:
        answer(printable("\n".join(_lines(judged.verdict))))
    sys.exit(DONE if judged.verdict.approved else NOT_DONE)


async def _check_all(
    files: list[str], checker: "Checker", style: str, concurrency: int | None
) -> int:
    """Judge each file, and return the exit code. One that cannot be judged does not stop the others."""
    codes: list[int] = []

    async def check_one(file: str) -> dict[str, Any]:
        try:
            judged = await checker.judge(file)
        except ReflectionError as error:
            codes.append(terminal.gave_up_on(file, error))
            if style == "github":
                _annotate(file, findings.Located(1, None, str(error)))
            return {"file": file, "passed": False, "findings": [], "error": str(error)}
        codes.append(DONE if judged.verdict.approved else NOT_DONE)
        _show_findings(file, judged, style)
        if style != "json":
            return {}
        return {
            "file": file,
            **judged.as_json(),
            "findings": findings.by_line(judged.verdict, judged.text, judged.start),
            "error": None,
        }

    default_concurrency = await checker.start_many()
    results = await map_in_order(check_one, files, concurrency or default_concurrency)
    exit_code = terminal.worst(codes)
    if style == "json":
        answer_json({"passed": exit_code == DONE, "files": results})
    terminal.say(_summarise(codes, checker))
    return exit_code


def _show_findings(file: str, judged: "JudgedFile", style: str) -> None:
    if style == "github":
        for finding in findings.locate(judged.verdict, judged.text, judged.start):
            _annotate(file, finding)
    elif style == "text":
        name = " ".join(file.splitlines())
        for entry in findings.by_line(judged.verdict, judged.text, judged.start):
            answer(printable(f"{name}:{entry['line']}: {entry['text']}"))


def _annotate(file: str, finding: findings.Located) -> None:
    answer(printable(findings.format_annotation(file, finding)))


def _summarise(codes: list[int], checker: "Checker") -> str:
    sentences = [f"{codes.count(DONE)} of {format_count(len(codes), 'file')} passed."]
    errors = sum(code not in (DONE, NOT_DONE) for code in codes)
    if errors:
        sentences.append(f"{errors} could not be judged.")
    if checker.usages:
        sentences.append(f"{terminal.total_cost_line(checker.usages)}.")
    return " ".join(sentences)


def _lines(verdict: Verdict) -> Iterator[str]:
    for check in verdict.checks:
        if check["status"] == "fault":
            yield f"FAIL  {check['by']}: {check['message']}"
        elif check["status"] != "doubt":
            yield f"pass  {check['by']}"
    for found in verdict.judgements:
        if found["about"] == "criterion" and found["status"] == "pass":
            yield f"pass  {found['text']}"
    for issue in verdict.issues:
        yield f"{'note' if issue['status'] == 'note' else 'FAIL'}  {issue['message']}"
    for doubt in verdict.doubts:
        yield f"READ  {describe(doubt)}"
    if verdict.judged and verdict.approved:
        yield "pass  critic"
