"""`check` on many files beside few and beside Vale, on one beside a release, and `fix` beside `check`."""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from reflection_graph.documents.io.folders import expand_folders

COMMAND = [sys.executable, "-m", "reflection_graph"]
FEW = 100
MANY = 1000
TO_FIX = 2000
VALE_SETTINGS = "StylesPath = styles\n\n[*]\nBasedOnStyles = House\n"


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    lines: int  # of its output, which are its findings


def time_command(command, folder, exit_codes):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in exit_codes:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Timing(seconds, cpu_seconds, len(done.stdout.splitlines()))


def time_in_turns(commands, folder, repeats):
    """The fastest run of each command. They take turns, so that a busy spell slows all alike."""
    timings = {name: [] for name in commands}
    for _ in range(repeats):
        shutil.copytree(folder / str(TO_FIX), folder / "fixed", dirs_exist_ok=True)
        for name, (command, exit_codes) in commands.items():
            timings[name].append(time_command(command, folder, exit_codes))
    return {name: min(runs) for name, runs in timings.items()}


def copy_trees(documents, folder):
    """The larger tree is the smaller one ten times over, so it has exactly ten times the text."""
    step = max(1, len(documents) // FEW)
    sample = list(islice(cycle(documents[::step]), FEW))
    for size in (FEW, MANY, TO_FIX):
        (folder / str(size)).mkdir()
        for number, document in enumerate(islice(cycle(sample), size)):
            shutil.copy(document, folder / str(size) / f"{number}{Path(document).suffix}")


def write_vale_rule(phrase, folder):
    rule = {
        "extends": "existence",
        "message": "Avoid '%s'.",
        "level": "error",
        "ignorecase": True,
        "tokens": [phrase],
    }
    (folder / "styles/House").mkdir(parents=True)
    (folder / "styles/House/Avoid.yml").write_text(json.dumps(rule), "utf-8")  # JSON is YAML
    (folder / ".vale.ini").write_text(VALE_SETTINGS, "utf-8")


def print_ratio(label, one, other):
    print(
        f"{label}: {one.seconds / other.seconds:.2f} times the time "
        f"({one.seconds:.2f} s and {other.seconds:.2f} s), "
        f"{one.cpu_seconds / other.cpu_seconds:.2f} times the CPU "
        f"({one.cpu_seconds:.2f} s and {other.cpu_seconds:.2f} s)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a tree of documents")
    # For other formats Vale needs a converter of its own.
    parser.add_argument("--suffixes", default=".md")
    parser.add_argument("--check", default="avoid=simply")
    parser.add_argument("--vale", default=shutil.which("vale"), help="the path of the program")
    parser.add_argument("--release", type=Path, help="a checkout of an earlier commit")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    documents = expand_folders([str(args.data.resolve())], args.suffixes.split(","))
    check = ["--check", args.check, "--config", "none"]
    commands = {
        "few": ([*COMMAND, "check", str(FEW), *check], (0, 3)),
        "many": ([*COMMAND, "check", str(MANY), *check], (0, 3)),
        "one": ([*COMMAND, "check", f"{FEW}/0.md", *check], (0, 3)),
        "check": ([*COMMAND, "check", str(TO_FIX), *check], (0, 3)),
        "fix": (
            [*COMMAND, "fix", "fixed", "--check", f"{args.check}->just", "--config", "none"],
            (0, 3),
        ),
    }
    if args.release:
        commands["release"] = (
            ["env", f"PYTHONPATH={args.release.resolve()}", *commands["one"][0]],
            (0, 3),
        )
    if args.vale:
        commands["vale"] = ([Path(args.vale).absolute(), "--output", "line", str(MANY)], (0, 1))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        copy_trees(documents, folder)
        write_vale_rule(args.check.partition("=")[2], folder)
        timings = time_in_turns(commands, folder, args.repeats)

    many = timings["many"]
    print_ratio(f"check on {MANY:,} files, beside {FEW}", many, timings["few"])
    if args.vale:
        print_ratio(f"check on {MANY:,} files, beside Vale", many, timings["vale"])
        print(f"  lines of findings: {many.lines} and {timings['vale'].lines}")
    if args.release:
        print_ratio("check on one file, beside the release", timings["one"], timings["release"])
    print_ratio(f"fix on {TO_FIX:,} files, beside check", timings["fix"], timings["check"])


if __name__ == "__main__":
    main()
