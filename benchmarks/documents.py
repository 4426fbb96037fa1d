"""`fix` on files of real documentation trees. How many flagged sentences get fixed?

The files themselves stay as they are. `--diffs` names a folder for the diffs, which are for reading.
"""

import asyncio
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

import regex

from benchmarks.rows import arguments, measured, spent
from reflection_graph.apps.fixing.files import fix_file
from reflection_graph.apps.fixing.options import FixOptions
from reflection_graph.checks import build_checks
from reflection_graph.checks.base import DraftFile
from reflection_graph.checks.running import find_failures
from reflection_graph.documents import markup
from reflection_graph.documents.io.folders import expand_folders
from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.documents.markup.document import overlaps
from reflection_graph.documents.text import without_margins

PHRASES = ["simply", "easily", "in order to", "utilize", "leverage", "a number of", "obviously"]
CHECKS = [f"avoid={phrase}" for phrase in PHRASES]
UNDERLINE = regex.compile(r"(?m)^([=~^*#+-])\1{2,}$")  # it follows a reworded title


def flagged_sentences(path, text=None):
    """The file's text, or another, and the places of its sentences that have a finding."""
    text = text or without_margins(TextFile(path, None).text)
    failures = find_failures(build_checks(CHECKS), text, DraftFile(path))
    findings = [span for failure in failures for span in failure.spans]
    sentences = markup.parse(text, markup.format_of(path)).sentences
    return text, [x.span for x in sentences if any(overlaps(x.span, span) for span in findings)]


def keeps_the_rest(old, spans, new):
    """Whether all that stood around the flagged sentences is still there, in order, byte for byte."""
    starts = [0, *(end for _, end in spans)]
    ends = [*(start for start, _ in spans), len(old)]
    between = [
        UNDERLINE.sub("===", old[start:end]) for start, end in zip(starts, ends, strict=True)
    ]
    pattern = r"(?:(?!\n\s*\n).)*?".join(map(regex.escape, between))
    return bool(regex.fullmatch(pattern, UNDERLINE.sub("===", new), regex.DOTALL))


def measure(path, name, args):
    old, spans = flagged_sentences(path)
    options = FixOptions({"model": args.model, "checks": CHECKS}, dry_run=True)
    fixed = asyncio.run(fix_file(path, options))
    would_write = fixed.approved or fixed.is_partial
    new, left = flagged_sentences(path, fixed.draft if would_write else old)
    if args.diffs and would_write:
        args.diffs.mkdir(exist_ok=True)
        (args.diffs / f"{name.replace('/', '_')}.diff").write_text(fixed.patch, "utf-8")
    return {
        "sentences": len(spans),
        "fixed": len(spans) - len(left),
        "rest_kept": keeps_the_rest(old, spans, new),
        **spent(fixed.result),
    }


def main():
    parser = arguments(__doc__, "documents", 40)
    parser.add_argument("--diffs", type=Path)
    parser.add_argument("--skip", type=int, default=0, help="files before the first that is used")
    args = parser.parse_args()
    by_tree = []
    for tree in sorted(args.data.iterdir()):
        paths = map(Path, expand_folders([str(tree)], [".md", ".mdx", ".rst"]))
        by_tree.append([path for path in paths if flagged_sentences(path)[1]])
    in_turns = [path for path in chain(*zip_longest(*by_tree)) if path][args.skip :][: args.rows]
    names = {path.relative_to(args.data).as_posix(): path for path in in_turns}
    jobs = {name: partial(measure, path, name, args) for name, path in names.items()}
    rows = measured(args.out, jobs)
    print(f"Fixed: {sum(row['approved'] for row in rows)} of {len(rows)} files")
    sentences = sum(row["sentences"] for row in rows)
    print(f"Sentences fixed: {sum(row['fixed'] for row in rows)} of {sentences}")
    print(f"Files changed elsewhere: {sum(not row['rest_kept'] for row in rows)}")


if __name__ == "__main__":
    main()
