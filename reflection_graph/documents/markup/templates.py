"""The tags of Liquid, Jinja and Hugo, with what lies between two that belong together."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from reflection_graph.documents.markup.blocks import Span
from reflection_graph.documents.patterns import lazy_pattern

# `{% name %}` and `{% endname %}`, or `{{< name >}}` and `{{< /name >}}`.
_NAMED = lazy_pattern(
    r"\{%[-+]?\s*+(?P<closes>end_?)?(?P<name>\w++)|\{\{[<%]\s*+(?P<closes>/\s*+)?(?P<name>\w[\w./-]*+)"
)
_CLOSES_ITSELF = lazy_pattern(r"(?r)/\s*[>%]\}\}")


def with_content(
    tags: Iterable[Span], source: str, transparent: Collection[str] = ()
) -> list[Span]:
    """The tags in their order, with one span for each pair. Between `transparent` ones lies prose."""
    spans: list[Span] = []
    openers: dict[str, list[int]] = defaultdict(list)  # where each starts, by name
    outer_starts: set[int] = set()
    for start, end in tags:
        tag = _NAMED.match(source, start, end)
        if tag and tag["closes"]:
            start = _close(openers[tag["name"]], outer_starts, start)
            while spans and spans[-1][0] >= start:
                outer_starts.discard(spans.pop()[0])
        elif (
            tag and tag["name"] not in transparent and not _CLOSES_ITSELF.match(source, start, end)
        ):
            openers[tag["name"]].append(start)
            outer_starts.add(start)
        spans.append((start, end))
    return spans


def _close(openers: list[int], outer_starts: set[int], default: int) -> int:
    """The start of the last opener that no pair has taken in."""
    while openers:
        if (start := openers.pop()) in outer_starts:
            return start
    return default
