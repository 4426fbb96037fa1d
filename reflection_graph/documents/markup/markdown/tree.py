"""The syntax tree of a Markdown text, from pulldown-cmark, with places in the source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyromark

from reflection_graph.documents.markup.blocks import require_depth
from reflection_graph.documents.markup.offsets import byte_to_character, to_utf8

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_GFM
    | pyromark.Options.ENABLE_MATH
)


@dataclass(slots=True)
class Node:
    name: str  # as the parser has it: "Paragraph", "Link", "Text"
    value: Any  # such as a leaf's text, or a link's type
    start: int
    end: int
    children: list["Node"]


def parse_tree(text: str, to_source: Callable[[int], int], depth: int = 0) -> list[Node]:
    """Parse a part of a source. `to_source` converts its offsets, and `depth` is how deep it lies."""
    to_character = byte_to_character(text)
    root = Node("Document", None, 0, len(text), [])
    open_nodes = [root]
    events: Any = pyromark.events_with_range(
        to_utf8(text).decode(), options=_OPTIONS, broken_link_callback=_link_defined_elsewhere
    )
    for event, place in events:
        if "End" in event:
            open_nodes.pop()
            continue
        name, value = _name_and_value(event)
        start = to_source(to_character(place["start"]))
        # An end is found from its last character, so that it never takes in the next line's indent.
        end = max(start, to_source(max(0, to_character(place["end"]) - 1)) + 1)
        if name == "Start":
            node = Node(*_name_and_value(value), start, end, [])
            open_nodes[-1].children.append(node)
            open_nodes.append(node)
            require_depth(depth + len(open_nodes) // 2)  # a level of a list is a list and an item
        else:
            open_nodes[-1].children.append(Node(name, value, start, end, []))
    return root.children


def _link_defined_elsewhere(link: Any) -> tuple[str, str] | None:
    """Take `[words][label]` for a link though the label is not defined here, unless it is a citation."""
    is_citation = not any(map(str.isalpha, link["reference"]))
    return ("", "") if link["link_type"] in ("Reference", "Collapsed") and not is_citation else None


def _name_and_value(event: Any) -> tuple[str, Any]:
    """The parser gives a name alone, or a dictionary with that name as its one key."""
    if isinstance(event, str):
        return event, None
    ((name, value),) = event.items()
    return name, value
