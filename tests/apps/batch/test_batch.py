import csv
import errno
import json
import os
import signal
import time
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.stub import Fail, Stall
from reflection_graph import ReflectionError, SetupError, run_batch
from reflection_graph.documents.io.tables import open_table
from tests.scripts import wait_until

CHECKED = {"critic": False, "checks": ["exclude=bad"], "max_iters": 1}
CLEAN = 'id,task,note\n007,"Café, two\nlines",x\n1E5,Thé,\nNA,Thé,z\nNA,Thé,z\n'
ROWS = [
    ["007", "Café, two\nlines", "x"],
    ["1E5", "Thé", ""],
    ["NA", "Thé", "z"],
    ["NA", "Thé", "z"],
]


def echo(body):
    return body["messages"][1]["content"].partition("\n\nRequirements")[0]


@pytest.fixture(autouse=True)
def echoing(stub, folder):
    stub.script(echo)


def write_tasks(folder, tasks):
    (folder / "in.csv").write_text("\n".join(["task", *map(str, tasks)]))


def results(folder, name="out.csv"):
    with (folder / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n").encode(),
        *(CLEAN.replace(",", mark).replace(f"{mark} two", ", two").encode() for mark in ";\t"),
        ("My tasks\n\n" + CLEAN.replace("task", " Task ").replace("z\n", "z\n,,\n\n")).encode(),
    ],
)
def test_untidy_file_reads_as_the_clean_one(folder, data):
    (folder / "in.csv").write_bytes(data)
    assert [
        list(row.values.values()) for row in open_table(folder / "in.csv", ["task"]).rows()
    ] == ROWS


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl"])
def test_output_keeps_order_ids_twins_and_clashing_columns(folder, stub, suffix):
    (folder / "in.csv").write_text(CLEAN.replace("note", "Draft"))
    assert run_batch("in.csv", f"out{suffix}", **CHECKED)["approved"] == len(stub.requests) == 4
    rows = [row.values for row in open_table(folder / f"out{suffix}", ["task"]).rows()]
    assert [[r["id"], r["draft"], r["input_Draft"]] for r in rows] == ROWS


def test_workbook_as_excel_shows_it(folder):
    book = openpyxl.Workbook()
    book.active["A1"] = "Cover"
    sheet = book.create_sheet("Data")
    for row in (["Preis (€)", "a.b"], [4.5, 0.15], ["#N/A", 0.1], [1, None]):
        sheet.append(row)
    sheet["A2"].number_format, sheet["B2"].number_format = "0.00", "0%"
    book.save("in.xlsx")
    run_batch("in.xlsx", "out.csv", template="{{x}} {Preis (€)} less {a.b}", **CHECKED)
    first, second, third = results(folder)
    assert first["draft"] == "{x} 4.50 less 15%"
    assert second["error"].startswith("Row 3: The column 'Preis (€)' is #N/A")
    assert third["error"].startswith("Row 4: The column 'a.b' is empty")


@given(
    st.lists(
        st.text('ab,;\t"\n é', max_size=8).map(lambda text: f"x{text}x"), min_size=1, max_size=5
    ),
    st.sampled_from(",;\t"),
)
def test_any_cell_survives_any_delimiter(tmp_path_factory, tasks, mark):
    path = tmp_path_factory.mktemp("table") / "in.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=mark).writerows([("id", "task"), *enumerate(tasks)])
    assert [row.values["task"] for row in open_table(path, ["task"]).rows()] == tasks


@pytest.mark.parametrize(
    "bad", ["{oops", '{"task": ""}', '{"task": "x", "checks": ["command=true"]}']
)
def test_one_bad_row_among_a_hundred(folder, bad):
    lines = [bad if n == 42 else json.dumps({"task": f"t{n}"}) for n in range(1, 101)]
    (folder / "in.jsonl").write_text("\n".join(lines))
    summary = run_batch("in.jsonl", "out.csv", **CHECKED)
    assert (summary["approved"], summary["failed"]) == (99, 1)
    assert results(folder)[41]["error"].startswith("Row 42")


def test_formulas_stay_text(folder):
    write_tasks(folder, tasks := ["=1+1", "+1", "-x", "@x"])
    for name in ("out.csv", "out.xlsx"):
        run_batch("in.csv", name, **CHECKED)
    assert [row["draft"] for row in results(folder)] == [f"'{task}" for task in tasks]
    cells = openpyxl.load_workbook("out.xlsx").active["B"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(task, "s") for task in tasks]


def test_input_past_a_limit_is_refused(folder):
    write_tasks(folder, ["x" * 2_000_001])
    with zipfile.ZipFile("in.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sheet.xml", bytes(201 << 20))
    (folder / "open.csv").write_text('task\n"one\ntwo\nthree\n')
    for name, message in (("in.csv", "limit"), ("in.xlsx", "unpacks"), ("open.csv", "not closed")):
        with pytest.raises(SetupError, match=message):
            run_batch(name, "out.csv", **CHECKED)


def test_resume_does_only_what_is_new_failed_or_changed(folder):
    def ran(**options):
        return run_batch("in.csv", "out.csv", **CHECKED | options)["ran"]

    write_tasks(folder, ["a", "b", "bad"])
    assert [ran(limit=2), ran(), ran()] == [2, 1, 0]
    write_tasks(folder, ["bad", "c", "a"])
    assert [ran(), ran(redo_unapproved=True), ran(max_iters=2), ran(documents=["style"])] == [
        1,
        1,
        3,
        3,
    ]
    assert [row["task"] for row in results(folder)] == ["bad", "c", "a"]


def test_nothing_of_the_users_is_overwritten(folder, stub):
    write_tasks(folder, ["a"])
    (folder / "mine.csv").write_text("mine")
    run_batch("in.csv", "out.csv", **CHECKED)
    (folder / "out.csv").write_text("edited")
    for name in ("in.csv", "mine.csv", "out.csv"):
        before = (folder / name).read_text()
        with pytest.raises(SetupError):
            run_batch("in.csv", name, **CHECKED)
        assert (folder / name).read_text() == before
    assert len(stub.requests) == 1


def test_bad_key_stops_at_once(folder, stub):
    write_tasks(folder, range(200))
    stub.script(Fail(401))
    with pytest.raises(ReflectionError, match="key was refused"):
        run_batch("in.csv", "out.csv", concurrency=4, **CHECKED)
    assert len(stub.requests) <= 4


@pytest.mark.parametrize(
    ("budget", "used", "most"),
    [
        ("batch_max_calls", ["calls"], 17),
        ("batch_max_tokens", ["input_tokens", "output_tokens"], 900),
        ("batch_max_cost", ["cost_usd"], 0.001),
    ],
)
def test_batch_budget_holds_and_the_rest_is_done_later(folder, budget, used, most):
    write_tasks(folder, range(40))
    summary = run_batch("in.csv", "out.csv", **CHECKED, **{budget: most})
    assert most / 2 < sum(summary[key] for key in used) <= most
    assert run_batch("in.csv", "out.csv", **CHECKED)["ran"] == summary["unfinished"] > 0


def test_concurrency_and_rate_are_bounded(folder, stub):
    write_tasks(folder, range(8))
    began = time.monotonic()
    run_batch("in.csv", "out.csv", concurrency=2, rate=600, **CHECKED)
    assert time.monotonic() - began >= 0.7
    assert stub.connections <= 2


def test_full_disk_keeps_finished_rows(folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_tasks(folder, range(3))
    with monkeypatch.context() as disk, pytest.raises(ReflectionError, match="No space"):
        disk.setattr(os, "fsync", full)
        run_batch("in.csv", "out.csv", **CHECKED)
    assert (run_batch("in.csv", "out.csv", **CHECKED)["ran"], len(results(folder))) == (0, 3)


COMMAND = ["batch", "in.csv", "-o", "out.csv", "--critic", "none", "--check", "exclude=bad"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_killed_batch_pays_for_no_finished_row_again(folder, stub, shell, spawn, how):
    write_tasks(folder, range(10))
    stub.script(*[echo] * 6, Stall("hang"), echo)
    process = spawn(*COMMAND, "--concurrency", 1)
    wait_until(lambda: len(stub.requests) == 7)
    process.send_signal(how)
    process.wait()
    assert (shell(*COMMAND).returncode, len(stub.requests)) == (0, 11)
    assert [row["draft"] for row in results(folder)] == list(map(str, range(10)))


def test_dry_run_and_exit_codes(folder, stub, shell):
    write_tasks(folder, ["fine", "bad"])
    shown = shell(*COMMAND, "--dry-run").stdout
    assert all(part in shown for part in ("gpt-5.4-mini", "Row 2: fine", "cost $"))
    assert (stub.requests, len(list(folder.iterdir()))) == ([], 1)
    stub.script(Fail(400), echo)
    assert [shell(*COMMAND).returncode for _ in range(2)] == [1, 3]


def test_warning_is_given_once_for_all_rows(folder, stub, shell):
    (folder / "rows.csv").write_text("task\na\nb\n")
    options = ["--critic", "none", "--check", "max-words=9", "--criterion", "Warm"]
    assert shell("batch", "rows.csv", "-o", "out.csv", *options).stderr.count("no critic") == 1
