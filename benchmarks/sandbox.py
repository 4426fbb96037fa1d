"""`pytest=` in the sandbox beside a bare pytest run of the same file, in turns."""

import statistics
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from benchmarks.processes import measured
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput
from reflection_graph.sandbox.scratch import Sandbox

CODE = "def add(a, b):\n    return a + b\n"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("solution.py").write_text(CODE)
        Path("test_it.py").write_text(
            "from solution import add\ndef test_add():\n    assert add(1, 2) == 3\n"
        )
        check, bare, boxed = parse_check("pytest=test_it.py", Sandbox()), [], []
        for _ in range(15):
            # The same plugins on both sides: the check leaves LangSmith's out.
            bare.append(
                measured([sys.executable, "-m", "pytest", "-q", "-p", "no:langsmith_plugin"])[0]
            )
            began = time.perf_counter()
            assert check.run(CheckInput(CODE)).passed
            boxed.append(time.perf_counter() - began)
    bare, boxed = statistics.median(bare), statistics.median(boxed)
    print(f"bare {bare * 1000:.0f} ms, sandbox {boxed * 1000:.0f} ms, ratio {boxed / bare:.2f}")
