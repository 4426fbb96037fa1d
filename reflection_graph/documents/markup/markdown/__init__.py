"""Markdown: CommonMark with GitHub's extensions, and the directives of documentation tools."""

import regex

from reflection_graph.documents.markup.blocks import Format, Parsed
from reflection_graph.documents.markup.markdown.dialects import find_foreign
from reflection_graph.documents.markup.markdown.front_matter import find_front_matter
from reflection_graph.documents.markup.markdown.masking import read_around
from reflection_graph.documents.patterns import lazy_pattern

_TAG_START = lazy_pattern(r"<(?=/?(?P<name>[A-Za-z][\w.-]*+)(?:[ /][^<>\n]*+)?>)")
_TAG_NAMES = """a abbr address article aside audio b blockquote body br button caption center cite
    code col colgroup dd del details div dl dt em figcaption figure font footer form h1 h2 h3 h4 h5 h6
    head header hr html i iframe img input ins kbd label li link main mark meta nav ol p picture pre q
    s samp script section small source span strong style sub summary sup svg table tbody td textarea
    tfoot th thead title tr tt u ul var video"""
_HTML_TAGS = frozenset(_TAG_NAMES.split())
# A template is filled in first, so this fence begins its line by then.
_TAG_BEFORE_FENCE = lazy_pattern(r"(?m)^[ \t]*+\K\{%-? ?endraw ?-?%\}(?P<fence>`{3,}+|~{3,}+)")
_BETWEEN_DOLLARS = lazy_pattern(r"(?<!\$)\$(?=[^\s$])[^$]{1,1000}+(?<=\S)\$(?P<digit>\d)?")
_SPECIAL = lazy_pattern(r"[\\`*\[\]<|]|(?<!\w)_|_(?!\w)")


def read(source: str) -> Parsed:
    rendered = _TAG_BEFORE_FENCE.sub(lambda line: line["fence"].ljust(len(line[0])), source)
    # "<your name>" and "<<A Title>>" would be taken for tags, which no reader or judge sees.
    masked = _TAG_START.sub(lambda tag: "<" if tag["name"].lower() in _HTML_TAGS else "(", rendered)
    masked = _BETWEEN_DOLLARS.sub(_without_prices, masked)
    front_matter = find_front_matter(source)
    foreign = find_foreign(rendered, front_matter.end() if front_matter else 0)
    return read_around(foreign, source, masked)


def _without_prices(pair: regex.Match[str]) -> str:
    """As in Pandoc, a dollar before a digit closes no formula."""
    return pair[0].replace("$", "S") if pair["digit"] else pair[0]


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


FORMAT = Format("Markdown", read, escape)
