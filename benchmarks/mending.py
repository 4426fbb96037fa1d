"""RAGTruth drafts as the user's own: are the labelled faults mended, and the rest left alone?"""

from functools import partial
from statistics import fmean

from benchmarks.rows import arguments, measured, read, spent
from reflection_graph import build_graph
from reflection_graph.documents import markup

KEPT = 0.8  # of the other sentences, for a draft to count as mended


def ragtruth(path, acceptable):
    """The three sets take turns."""
    rows = [x for x in read(path) if "ragtruth" in x["set"] and x["acceptable"] == acceptable]
    seen = [row["set"] for row in rows]
    return [rows[i] for i in sorted(range(len(rows)), key=lambda i: seen[:i].count(seen[i]))]


def measure(graph, row):
    old = row["draft"]
    given = {"task": row["task"], "documents": row["documents"], "initial_draft": old}
    result = graph.invoke(given)
    new, spans = result["draft"], row["spans"]
    others = [
        old[start:end]
        for start, end in (sentence.span for sentence in markup.parse(old).sentences)
        if not any(a < end and start < b for a, b in spans)
    ]

    def is_gone(start, end):
        """A short span may also stand in a place where it is right."""
        words = old[start:end].strip()
        return new.count(words) < old.count(words)

    return {
        "set": row["set"],
        "acceptable": row["acceptable"],
        "unchanged": new.strip() == old.strip(),
        "spans": len(spans),
        "gone": sum(is_gone(*span) for span in spans),
        "others": len(others),
        "kept": sum(sentence in new for sentence in others),
        **spent(result),
    }


def show(rows):
    def count(name, rows, test):
        print(f"  {name}: {sum(map(test, rows))} of {len(rows)}")

    def is_clean(row):
        return row["gone"] == row["spans"]

    for acceptable in (False, True):
        own = [row for row in rows if row["acceptable"] == acceptable]
        print("Right drafts" if acceptable else "Wrong drafts")
        if acceptable:
            count("unchanged or approved", own, lambda x: x["unchanged"] or x["approved"])
            count("unchanged", own, lambda x: x["unchanged"])
        else:
            count("all spans gone", own, is_clean)
            count(
                "and the rest kept", own, lambda x: is_clean(x) and x["kept"] >= KEPT * x["others"]
            )
            count("approved with a span left", own, lambda x: x["approved"] and not is_clean(x))
            print(f"  spans gone: {sum(x['gone'] for x in own)} of {sum(x['spans'] for x in own)}")
        count("approved", own, lambda x: x["approved"])
        print(
            f"  other sentences kept: {sum(x['kept'] for x in own)} of {sum(x['others'] for x in own)}"
        )
        print(f"  calls: {fmean(x['calls'] for x in own):.1f}")


def main():
    args = arguments(__doc__, "mending", 24).parse_args()
    graph = build_graph(model=args.model, checks=["grounded"])
    rows = [row for right in (False, True) for row in ragtruth(args.data, right)[: args.rows]]
    rows.sort(key=lambda row: row["documents"])  # so that the cache reads each once
    show(measured(args.out, {row["id"]: partial(measure, graph, row) for row in rows}))


if __name__ == "__main__":
    main()
