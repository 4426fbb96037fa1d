"""`fix` never damages a document. The rows of `documents.jsonl` are model-written."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.projects import write

ROWS = list(map(json.loads, Path(__file__).with_name("documents.jsonl").read_text().splitlines()))


def as_parameter(row):
    return pytest.param(row, id=row["id"], marks=[pytest.mark.external] * ("pytest" in row["args"]))


@pytest.mark.parametrize("row", list(map(as_parameter, ROWS)))
def test_row(shell, stub, folder, row):
    """`after` is written with exit 0, or else nothing is. `keeps` and `lacks` hold either way."""
    write(row["files"])
    subprocess.run(["git", "init", "-q"], check=True)
    stub.script(*[row.get("reply", "")] * 20)
    done = shell("fix", *shlex.split(row["args"]), "--critic", "none")
    texts = {name: Path(name).read_text() for name in row["files"]}
    if row.get("untouched") or (row.get("or_untouched") and done.returncode):
        assert (done.returncode, texts) == (3, row["files"])
    elif "after" in row:
        assert (done.returncode, texts) == (row.get("exit", 0), row["files"] | row["after"])
    assert all(text in "".join(texts.values()) for text in row.get("keeps", []))
    assert not any(text in "".join(texts.values()) for text in row.get("lacks", []))
    assert row.get("says", "") in done.stderr
    assert done.returncode in (0, 3)
