"""`check`: judge files, and leave them as they are."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from reflection_graph.cli import findings, options
from reflection_graph.cli.options import Options, option
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.cli.terminal import (
    DONE,
    NOT_DONE,
    answer,
    answer_json,
    gave_up_on,
    read_input,
    say,
    worst,
)
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.text import format_count, printable

Verdict = dict[str, Any]
# From a file's text to its verdict, and the offset in the text at which the judged draft starts.
JudgeText = Callable[[str], tuple[Verdict, int]]


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@option("--task", metavar="TEXT", help="What the files were written for.")
@option("--by-line", is_flag=True, help="Print FILE:LINE: findings even for a single file.")
@options.judge
@options.as_json
def check(
    files: tuple[str, ...], task: str | None, by_line: bool, as_json: bool, **judge_options: Any
) -> None:
    """Judge each FILE (- for stdin) without rewriting it.

    Only a task, a criterion, a document or the check `grounded` brings in a model.

    \b
    Examples:
      reflection-graph check docs/*.md --check max-words=900 --check exclude=leverage
      reflection-graph check reply.txt --document policy.txt --check grounded -m local
    """
    if not (task or judge_options["documents"]) and "grounded" in map(
        str.strip, judge_options["checks"]
    ):
        raise SetupError(
            "The check grounded needs facts. Give a --document, or put them in --task."
        )
    needs_a_model = task or judge_options["documents"] or judge_options["criteria"]
    judge = _by_model(task, judge_options) if needs_a_model else _by_checks(judge_options)
    if by_line or len(files) > 1:
        sys.exit(_check_all([*dict.fromkeys(files)], judge, judge_options["encoding"], as_json))
    result, _ = judge(read_input(files[0], judge_options["encoding"]))
    if as_json:
        answer_json(result)
    else:
        answer(printable("\n".join(_lines(result))))
    sys.exit(DONE if result["passed"] else NOT_DONE)


def _check_all(files: list[str], judge: JudgeText, encoding: str | None, as_json: bool) -> int:
    """Judge each file, and return the exit code. One that cannot be judged does not stop the others."""
    codes: list[int] = []
    results: list[Verdict] = []
    for file in files:
        try:
            text = read_input(file, encoding)
            result, start = judge(text)
        except ReflectionError as error:
            codes.append(gave_up_on(file, error))
            results.append({"file": file, "passed": False, "findings": [], "error": str(error)})
            continue
        found = findings.by_line(result, text, start)
        codes.append(DONE if result["passed"] else NOT_DONE)
        results.append({"file": file, **result, "findings": found, "error": None})
        for finding in [] if as_json else found:
            answer(printable(f"{' '.join(file.splitlines())}:{finding['line']}: {finding['text']}"))
    if as_json:
        answer_json({"passed": worst(codes) == DONE, "files": results})
    say(f"{codes.count(DONE)} of {format_count(len(codes), 'file')} passed.")
    return worst(codes)


def _by_checks(judge_options: Options) -> JudgeText:
    from reflection_graph.checks import build_checks, format_valid_specs
    from reflection_graph.checks.base import CheckInput
    from reflection_graph.checks.running import run_checks
    from reflection_graph.sandbox.scratch import Sandbox

    if not judge_options["checks"]:
        raise SetupError(
            f"Give at least one --check, --criterion or --document.\n{format_valid_specs()}"
        )
    built = build_checks(
        judge_options["checks"], Sandbox(judge_options["sandbox"], judge_options["check_timeout"])
    )

    def judge(text: str) -> tuple[Verdict, int]:
        records = run_until_stopped(run_checks(built, CheckInput(text.strip("\n"))))
        passed = all(record["passed"] for record in records)
        start = len(text) - len(text.lstrip("\n"))
        return {"passed": passed, "checks": records}, start

    return judge


def _by_model(task: str | None, judge_options: Options) -> JudgeText:
    from reflection_graph.evaluation.alone import judge_alone
    from reflection_graph.run import Run

    given = {"task": task, "documents": options.read_documents(judge_options)}
    settings = options.build_settings(judge_options)

    def judge(text: str) -> tuple[Verdict, int]:
        run = Run(settings)
        round_: Any = run_until_stopped(judge_alone(given, text.rstrip("\n"), run))
        shown = {key: round_[key] for key in ("checks", "judged", "issues", "judgements")}
        return {"passed": round_["approved"], **shown, "usage": run.usage}, 0

    return judge


def _lines(result: Verdict) -> Iterator[str]:
    for record in result["checks"]:
        if record["passed"]:
            yield f"pass  {record['name']}"
        else:
            yield f"FAIL  {record['name']}: {record['feedback']}"
    for found in result.get("judgements", []):
        if found["about"] == "criterion" and found["passed"]:
            yield f"pass  {found['text']}"
    for issue in result.get("issues", []):
        yield f"{'note' if issue['severity'] == 'minor' else 'FAIL'}  {issue['description']}"
    if result.get("judged") and result["passed"]:
        yield "pass  critic"
