"""The requests of whole runs, as a server receives them.

A changed prompt changes the published figures and misses every reply cache, so it must be meant.
Then write the record again with `RECORD_REQUESTS=1 pytest tests/release/test_requests.py`.
"""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reflection_graph import build_graph
from reflection_graph.models.local.embedded import EmbeddedModel
from reflection_graph.models.local.process import Server
from tests.scripts import ALL_MET, verdict

RECORD = Path(__file__).with_name("requests.json")
TEXT = " ".join(f"The kettle number {n} was made of steel." for n in ("one", "two", "six", "ten"))
CODE = "```python\ndef f():\n    return {}\n```"
DIAGNOSIS = {"cause": "It is off by one.", "next_time": "Add one."}
CHECKS_ONLY = {"critic": False, "max_iters": 5}
RUNS = {
    "text": (
        {"checks": ["max-words=5"], "criteria": ["Warm"], "max_iters": 5},
        {"documents": ["House style"], "initial_draft": "This one is much too long"},
        ["A kettle.", verdict("moderate"), "A kettle.", "A warm kettle.", ALL_MET],
    ),
    "code": (
        {"checks": ["pytest=test_f.py"], **CHECKS_ONLY},
        {},
        [CODE.format(1), CODE.format(2), DIAGNOSIS, CODE.format(3)],
    ),
    "sql": ({"checks": ["sql=shop.db"]}, {}, ["SELECT x", "SELECT total FROM orders", "APPROVE"]),
    "research": (
        {"sources": lambda query: [f"A passage on {query}"]},
        {},
        [{"queries": ["steel"]}, {"enough": True}, "Steel.", "Steel [2].", "APPROVE"],
    ),
    "small model": (
        {"checks": ["include=tea", "exclude=tin", "exclude=!", "start=The"], **CHECKS_ONLY},
        {},
        [f"{TEXT} Buy!", TEXT, "It was of iron.", "It was of brass.", "Then came tea."],
    ),
    "small model, code": (
        {"checks": ["pytest=test_f.py"], **CHECKS_ONLY},
        {},
        [CODE.format(1), "Hm.\n" + CODE.format(1), "It must be 3.\n" + CODE.format(3)],
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_requests_are_as_recorded(stub, folder, name):
    (folder / "test_f.py").write_text("from solution import f\ndef test_f():\n    assert f() == 3")
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE orders (total)")
    options, given, replies = RUNS[name]
    model = EmbeddedModel("local", Server(stub.url, "key", None)) if "small" in name else None
    stub.script(*replies)
    assert build_graph(model=model, **options).invoke({"task": "Do the task", **given})["approved"]
    record = json.loads(RECORD.read_text())
    if os.environ.get("RECORD_REQUESTS"):
        RECORD.write_text(json.dumps(record | {name: stub.requests}, indent=1) + "\n")
    assert stub.requests == record[name]
