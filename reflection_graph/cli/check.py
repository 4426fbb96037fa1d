"""`check`: judge a file, and leave it as it is."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from reflection_graph.cli import options
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.cli.terminal import DONE, NOT_DONE, answer, answer_json, read_input
from reflection_graph.errors import SetupError
from reflection_graph.text import printable

if TYPE_CHECKING:
    from reflection_graph.settings import Settings


@click.command()
@click.argument("file")
@options.option("--task", metavar="TEXT", help="What the file was written for.")
@options.judge
@options.as_json
def check(file: str, task: str | None, as_json: bool, **how: Any) -> None:
    """Judge FILE (- for stdin) without rewriting it.

    Only a task, a criterion, a document or the check `grounded` brings in a model.

    \b
    Examples:
      reflection-graph check note.txt --check max-words=120 --check include=refund
      reflection-graph check reply.txt --document policy.txt --check grounded -m local
    """
    from reflection_graph.checks import build_checks, valid_specs
    from reflection_graph.checks.base import Subject
    from reflection_graph.checks.running import run_checks
    from reflection_graph.checks.sandbox import Sandbox

    if not (task or how["documents"]) and "grounded" in map(str.strip, how["checks"]):
        raise SetupError(
            "The check grounded needs facts. Give a --document, or put them in --task."
        )
    if task or how["documents"] or how["criteria"]:
        given = {"task": task, "documents": options.read_documents(how)}
        settings, draft = options.build_settings(how), read_input(file, how["encoding"])
        result = _judged(given, draft, settings)
    elif how["checks"]:
        built = build_checks(how["checks"], Sandbox(how["sandbox"], how["check_timeout"]))
        draft = read_input(file, how["encoding"]).strip("\n")
        records = run_until_stopped(run_checks(built, Subject(draft)))
        result = {"passed": all(record["passed"] for record in records), "checks": records}
    else:
        raise SetupError(f"Give at least one --check, --criterion or --document.\n{valid_specs()}")
    if as_json:
        answer_json(result)
    else:
        answer(printable("\n".join(_lines(result))))
    sys.exit(DONE if result["passed"] else NOT_DONE)


def _judged(given: dict[str, Any], draft: str, settings: "Settings") -> dict[str, Any]:
    from reflection_graph.evaluation.alone import judge_alone
    from reflection_graph.run import Run

    run = Run(settings)
    round_: Any = run_until_stopped(judge_alone(given, draft.rstrip("\n"), run))
    shown = {key: round_[key] for key in ("checks", "judged", "issues", "judgements")}
    return {"passed": round_["approved"], **shown, "usage": run.usage}


def _lines(result: dict[str, Any]) -> Iterator[str]:
    for r in result["checks"]:
        yield f"pass  {r['name']}" if r["passed"] else f"FAIL  {r['name']}: {r['feedback']}"
    for found in result.get("judgements", []):
        if found["about"] == "criterion" and found["passed"]:
            yield f"pass  {found['text']}"
    for issue in result.get("issues", []):
        yield f"{'note' if issue['severity'] == 'minor' else 'FAIL'}  {issue['description']}"
    if result.get("judged") and result["passed"]:
        yield "pass  critic"
