"""What the writer of one file is shown of its tests."""

from pathlib import Path

from reflection_graph.checks.suites.named import NamedTests
from reflection_graph.checks.suites.runs import SuiteRun
from reflection_graph.checks.surroundings import describe_surroundings, find_mentioned_tests
from reflection_graph.documents.text import clip
from reflection_graph.prompts import joined

_MAX_FAILING_TESTS_SHOWN = 3
_MAX_CHARS_PER_TEST = 800


def write_hints(named: NamedTests, on_probe: SuiteRun) -> str:
    """Show the file's imports, and its failing tests or else whole test files."""
    project = named.workspace.project
    failing_tests = _format_failing_tests(named.before) if project.sandbox.in_place else ""
    if failing_tests:
        return joined(describe_surroundings(project), failing_tests)
    test_files: list[Path] = [named.path]
    if named.path.is_dir():
        with_errors = " ".join([*named.before.errors, *on_probe.errors])
        test_files = find_mentioned_tests(with_errors, project)
    return describe_surroundings(project, test_files)


def _format_failing_tests(run: SuiteRun) -> str:
    """Show the source of the first tests that failed, or return "" if none did.

    A parametrised test is shown once, under a comment that gives the first case that it failed.
    """
    case_by_source: dict[str, str] = {}
    for event in run.events:
        if event.get("source"):
            case_by_source.setdefault(event["source"].strip(), event["case"])

    snippets = []
    for source, case in list(case_by_source.items())[:_MAX_FAILING_TESTS_SHOWN]:
        comment = f"# with {case}\n" if case else ""
        snippets.append(comment + clip(source, _MAX_CHARS_PER_TEST))
    code = joined(*snippets)
    if not code:
        return ""
    return f"These tests fail, and must pass:\n```python\n{code}\n```"
