"""`check`: judge a file with no model."""

import sys
from typing import Any

import click

from reflection_graph.cli import options
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.cli.terminal import DONE, NOT_DONE, answer, answer_json, read_input
from reflection_graph.errors import SetupError


@click.command()
@click.argument("file")
@options.checks
@options.encoding
@options.as_json
def check(file: str, checks: tuple[str, ...], as_json: bool, **how: Any) -> None:
    """Run checks on FILE (- for stdin), with no model.

    \b
    Example:
      reflection-graph check note.txt --check max-words=120 --check include=refund
    """
    from reflection_graph.checks import build_checks, valid_specs
    from reflection_graph.checks.base import Subject
    from reflection_graph.checks.running import run_checks
    from reflection_graph.checks.sandbox import Sandbox

    if not checks:
        raise SetupError(f"Give at least one --check.\n{valid_specs()}")
    built = build_checks(checks, Sandbox(how["sandbox"], how["check_timeout"]))
    draft = read_input(file, how["encoding"]).strip("\n")
    records = run_until_stopped(run_checks(built, Subject(draft)))
    passed = all(record["passed"] for record in records)
    if as_json:
        answer_json({"passed": passed, "checks": records})
    else:
        for r in records:
            answer(f"pass  {r['name']}" if r["passed"] else f"FAIL  {r['name']}: {r['feedback']}")
    sys.exit(DONE if passed else NOT_DONE)
