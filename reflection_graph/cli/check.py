"""`check`: judge files, and leave them as they are."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from reflection_graph.apps.checking import lines
from reflection_graph.cli import github, options, terminal
from reflection_graph.cli.help import GroupedHelp
from reflection_graph.cli.options import option
from reflection_graph.cli.ordering import map_in_order
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.cli.status import status_line
from reflection_graph.cli.terminal import DONE, NOT_DONE, answer, answer_json
from reflection_graph.documents.io.ahead import parsing_ahead
from reflection_graph.documents.io.history import Base
from reflection_graph.documents.text import format_count, printable
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.findings import describe
from reflection_graph.verdict import Verdict

if TYPE_CHECKING:
    from reflection_graph.apps.checking.change import JudgedChange
    from reflection_graph.apps.checking.files import Checker, JudgedFile


@click.command(cls=GroupedHelp)
@click.argument("files", metavar="[FILE|FOLDER]...", nargs=-1)
@option("--since", metavar="REV", help="Judge the working tree's change since it left REV.")
@option("--task", metavar="TEXT", help="What the files were written or changed for.")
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
    since: Base | None,
    task: str | None,
    by_line: bool,
    output_format: str,
    concurrency: int | None,
    as_json: bool,
    **judge_options: Any,
) -> None:
    """Judge files or a change, and leave them as they are.

    \b
    Examples:
      reflection-graph check docs --check max-words=900 --check avoid=simply
      reflection-graph check reply.txt --document policy.txt --check grounded -m local
      reflection-graph check --since main --check pytest=tests

    A FOLDER stands for the documents in it, and - for stdin. With no path, it takes the `paths`
    of the configuration. Only a task, a criterion, a document or the check `grounded`
    brings in a model.
    """
    from reflection_graph.apps.checking.files import Checker, list_files

    if as_json and output_format != "text":
        raise SetupError(f"Give --json or --format {output_format}, not both.")
    style = "json" if as_json else output_format
    check_options = options.for_checking(task, judge_options)
    if since:
        from reflection_graph.apps.checking.change import judge_change

        change = run_until_stopped(judge_change(since, files, check_options))
        _show_change(change, style)
        sys.exit(DONE if change.verdict.approved else NOT_DONE)
    checker = Checker(check_options)
    names = list_files(files, check_options)
    is_one_file = len(files) == 1 and names == list(files)
    if by_line or output_format != "text" or not is_one_file:
        sys.exit(run_until_stopped(_check_all(names, checker, style, concurrency)))
    judged = run_until_stopped(checker.judge(names[0]))
    if as_json:
        answer_json(judged.as_json())
    else:
        answer(printable("\n".join(_lines(judged.verdict))))
    sys.exit(DONE if judged.verdict.approved else NOT_DONE)


def _show_change(change: "JudgedChange", style: str) -> None:
    if style == "json":
        answer_json(change.as_json())
    for remark in change.remarks if style != "json" else ():
        located = lines.Located(remark.line, None, remark.text)
        level = "notice" if remark.status == "note" else "error"
        annotation = github.format_annotation(str(remark.file), located, level)
        answer(printable(annotation if style == "github" else str(remark)))
    if style == "github":
        github.add_to_summary(change.headline, list(map(str, change.remarks)))
    cost = f" {terminal.cost_line(change.usage)}." if change.usage else ""
    terminal.say(change.headline + cost)


async def _check_all(
    files: list[str], checker: "Checker", style: str, concurrency: int | None
) -> int:
    """Judge each file, and return the exit code. One that cannot be judged does not stop the others."""
    from reflection_graph.apps.checking.files import unjudged_as_json

    codes: list[int] = []

    async def check_one(file: str) -> dict[str, Any]:
        take_next_parse()
        try:
            judged = await checker.judge(file)
        except ReflectionError as error:
            codes.append(terminal.gave_up_on(file, error))
            if style == "github":
                _annotate(file, lines.Located(1, None, str(error)))
            return unjudged_as_json(file, error)
        codes.append(DONE if judged.verdict.approved else NOT_DONE)
        _show_findings(file, judged, style)
        return judged.as_one_of_many(file) if style == "json" else {}

    default_concurrency = await checker.start_many()
    with parsing_ahead(files) as take_next_parse:
        results = await map_in_order(check_one, files, concurrency or default_concurrency)
    exit_code = terminal.worst(codes)
    if style == "json":
        answer_json({"passed": exit_code == DONE, "files": results})
    terminal.say(_summarise(codes, checker))
    return exit_code


def _show_findings(file: str, judged: "JudgedFile", style: str) -> None:
    if style == "github":
        for finding in lines.locate(judged.verdict, judged.text, judged.start):
            _annotate(file, finding)
    elif style == "text":
        name = " ".join(file.splitlines())
        for entry in lines.by_line(judged.verdict, judged.text, judged.start):
            answer(printable(f"{name}:{entry['line']}: {entry['text']}"))


def _annotate(file: str, finding: lines.Located) -> None:
    answer(printable(github.format_annotation(file, finding)))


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
        if found["about"] != "claim" and found["status"] == "pass":
            lead = "covered: " if found["about"] == "need" else ""
            yield f"pass  {lead}{found['text']}"
    for issue in verdict.issues:
        yield f"{'note' if issue['status'] == 'note' else 'FAIL'}  {issue['message']}"
    for doubt in verdict.doubts:
        yield f"READ  {describe(doubt)}"
    if verdict.judged and verdict.approved:
        yield "pass  critic"
