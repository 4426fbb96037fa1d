"""QuixBugs (Lin et al. 2017) through `fix`. The loop sees every other test case; all of them score."""

import asyncio
import shutil
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.rows import arguments, measured, spent
from reflection_graph.apps.fixing.files import fix_file
from reflection_graph.apps.fixing.options import FixOptions
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.small.redefine import merge_into_best
from reflection_graph.writers.repair import Repair
from reflection_graph.writers.resample import Resample

CALLS = 5
SECONDS = 10
HALF = "\n\ndef pytest_collection_modifyitems(items):\n    items[:] = items[{}::2]\n"


class Resampled(Resample):
    """Its functions are put into the file as the loop's are, so it need not copy the rest."""

    async def write(self, situation, plan, ask):
        return await merge_into_best(await super().write(situation, plan, ask), situation)


ARMS = {"reflect": [], "resample": [Resampled()], "edits": [Repair()]}


def passes(file, spec, seconds):
    check = parse_check(spec, Sandbox(seconds=seconds, file=file.absolute(), in_place=True))
    return check.run(CheckInput(file.read_text("utf-8"))).passed


def fixed(file, spec, arm, model):
    limits = {"max_iters": CALLS, "max_calls": CALLS, "max_output_tokens": 1280}
    options = FixOptions(
        {"model": model, "checks": [spec], **limits},
        check_timeout=SECONDS,
        first_strategies=ARMS[arm],
    )
    return asyncio.run(fix_file(file, options)).result


def measure(data, name, arm, model):
    """In a copy without the corrected programs. The half in view is one with a failing case."""
    file, spec = Path(f"python_programs/{name}.py"), f"pytest=python_testcases/test_{name}.py"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in ("python_programs", "python_testcases", "json_testcases"):
            # The tests of other programs never end, and a fix would wait for them.
            shutil.copytree(data / part, part, ignore=shutil.ignore_patterns("test_*.py"))
        shutil.copy(data / f"python_testcases/test_{name}.py", "python_testcases")
        settings, before = (data / "conftest.py").read_text("utf-8"), file.read_bytes()
        for first in (0, 1):
            Path("conftest.py").write_text(settings + HALF.format(first), "utf-8")
            if not passes(file, spec, SECONDS):
                break
        result = fixed(file, spec, arm, model)
        Path("conftest.py").write_text(settings, "utf-8")
        changed = file.read_bytes() != before
        solved = changed and passes(file, spec, 6 * SECONDS)
    return {"arm": arm, "fixed": solved, "changed": changed, **spent(result)}


def main():
    parser = arguments(__doc__, "quixbugs", 40)
    parser.add_argument("--arms", default="reflect,resample", help=f"out of {', '.join(ARMS)}")
    args = parser.parse_args()
    data, arms = args.data.resolve(), args.arms.split(",")
    names = sorted(path.stem[5:] for path in data.glob("python_testcases/test_*.py"))[: args.rows]
    if not names:
        parser.error(f"{data} is no clone of QuixBugs")
    jobs = {f"{x} {arm}": partial(measure, data, x, arm, args.model) for x in names for arm in arms}
    rows = measured(args.out.resolve(), jobs)
    for arm in arms:
        own = [row for row in rows if row["arm"] == arm]
        print(
            f"{arm}: {sum(x['fixed'] for x in own)} of {len(own)} fixed; "
            f"{sum(x['approved'] and not x['fixed'] for x in own)} approved yet wrong; "
            f"{sum(x['changed'] and not x['approved'] for x in own)} changed without approval; "
            f"{fmean(x['calls'] for x in own):.1f} calls and "
            f"{fmean(x['output_tokens'] for x in own):.0f} output tokens each"
        )


if __name__ == "__main__":
    main()
