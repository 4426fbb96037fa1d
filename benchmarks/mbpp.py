"""MBPP (Austin et al. 2021). The loop sees the first test; all of them score.

python -m benchmarks.mbpp DATA.jsonl    tests the checker itself, on right and on empty solutions
"""

import ast
import json
import sys
import tempfile
from functools import cache
from pathlib import Path

from reflection_graph.apps.evaluation.trial import Case
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import Check, CheckInput
from reflection_graph.checks.suites.alone import Suite, format_tests_prompt
from reflection_graph.sandbox.scratch import Sandbox


def source(row, tests):
    called = {node.id for node in ast.walk(ast.parse(tests[0])) if isinstance(node, ast.Name)}
    defined = [node.name for node in ast.parse(row["code"]).body if hasattr(node, "name")]
    names = ", ".join(sorted(called.intersection(defined)))
    # Under its own name, a solution called test_... would be collected as a test.
    hide = [f"{name}.__test__ = False" for name in names.split(", ") if name.startswith("test")]
    cases = [f"\ndef test_{n}():\n    {test}" for n, test in enumerate(tests, 1)]
    # Some tests use a module that only the reference solution imports.
    imports = [
        f"import {name}"
        for name in sorted(called & sys.stdlib_module_names)
        if f"{name}." in tests[0]
    ]
    return "\n".join(
        [
            *dict.fromkeys([*row["test_imports"], *imports]),
            f"from solution import {names}",
            *hide,
            *cases,
        ]
    )


def case(row):
    def check(tests):
        suite = Suite(source(row, tests), Sandbox(seconds=20))
        judge = cache(suite.judge)  # the arms share many drafts
        return Check(
            "pytest", lambda it: judge(it.draft), kind="code", context=format_tests_prompt(suite)
        )

    tests = row["test_list"]
    return Case(str(row["task_id"]), {"task": row["prompt"]}, [check(tests[:1])], [check(tests)])


def emptied(code):
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.body = [ast.Pass()]
    return ast.unparse(tree)


def main():
    rows = [json.loads(line) for line in Path(sys.argv[1]).read_text("utf-8").splitlines()]
    refused, accepted = [], []
    for row in rows:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "test_it.py")
            file.write_text(source(row, row["test_list"]), "utf-8")
            check = parse_check(f"pytest={file}", Sandbox())
            refused += [row["task_id"]] * (not check.run(CheckInput(row["code"])).passed)
            accepted += [row["task_id"]] * check.run(CheckInput(emptied(row["code"]))).passed
    print(f"{len(rows)} rows. Reference solutions failed: {refused}. Empty ones passed: {accepted}")


if __name__ == "__main__":
    main()
