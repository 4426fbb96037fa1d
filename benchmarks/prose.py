"""`avoid=` on real documentation trees, beside the prose that other parsers find in them.

Those are markdown-it-py, docutils, and remark-mdx, which `--node` names a folder with. Each file
and word on which the counts differ is printed, to be read.
"""

import argparse
import json
import subprocess
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from textwrap import dedent

import regex
from docutils import nodes
from docutils.core import publish_doctree
from docutils.parsers.rst import Directive, directives, roles
from docutils.parsers.rst.directives.admonitions import Note
from markdown_it import MarkdownIt

from reflection_graph.checks import parse_check
from reflection_graph.checks.base import DraftFile
from reflection_graph.checks.running import find_failures
from reflection_graph.documents.io.folders import expand_folders

# These are common in prose, and also in code, links and markup.
WORDS = [
    "the",
    "this",
    "from",
    "with",
    "data",
    "test",
    "type",
    "name",
    "value",
    "class",
    "function",
    "return",
    "import",
    "example",
]
NOT_PROSE_TAGS = {"code", "pre", "script", "style", "kbd", "samp", "tt"}
NOT_PROSE_NODES = (
    nodes.literal,
    nodes.literal_block,
    nodes.doctest_block,
    nodes.comment,
    nodes.raw,
    nodes.system_message,
    nodes.problematic,
    nodes.substitution_definition,
    nodes.title_reference,
)
SPHINX_NOTES = ["versionadded", "versionchanged", "deprecated", "seealso"]
SPHINX_BODIES = [
    "only",
    "option",
    "confval",
    "envvar",
    "function",
    "py:function",
    "data",
    "py:data",
]
ADMONITION = regex.compile(r"(?m)^!!! \w+(?P<title>.*\n)(?P<body>(?:(?: {4}.*)?\n)+)")


class Body(Directive):
    """A directive of Sphinx whose content is prose, and whose arguments and options are not."""

    optional_arguments = 1
    final_argument_whitespace = True
    has_content = True

    def run(self):
        body = nodes.container()
        self.state.nested_parse(self.content, self.content_offset, body)
        return [body]


class VisibleText(HTMLParser):
    def __init__(self):
        super().__init__()
        self.parts = []
        self.hidden = 0

    def handle_starttag(self, tag, attributes):
        self.hidden += tag in NOT_PROSE_TAGS
        if tag not in ("em", "strong", "a"):
            self.parts.append(f"\n{dict(attributes).get('alt') or ''}\n")

    def handle_endtag(self, tag):
        self.hidden -= tag in NOT_PROSE_TAGS

    def handle_data(self, data):
        self.parts.append("\n" if self.hidden else data)


def markdown_prose(path):
    source = regex.sub(r"(?s)\A---\n.*?\n---\n", "", path.read_text("utf-8"))
    source = ADMONITION.sub(lambda note: f"{note['title']}\n{dedent(note['body'])}", source)
    page = VisibleText()
    page.feed(MarkdownIt("commonmark").enable("table").render(source))
    return "".join(page.parts)


def sphinx_role(name, raw, text, *rest):
    """A reference's title is prose, and its target is not."""
    titled = regex.fullmatch(r"(?s)(.+?)\s*<[^<>]+>", text)
    return [nodes.Text(titled[1]) if titled else nodes.literal(raw, text)], []


def rst_prose(path):
    source = path.read_text("utf-8")
    for name in regex.findall(r":([\w:-]+):`", source):
        roles.register_local_role(name, sphinx_role)
    for name in SPHINX_NOTES:
        directives.register_directive(name, Note)
    for name in SPHINX_BODIES:
        directives.register_directive(name, Body)
    settings = {"report_level": 5, "halt_level": 5, "file_insertion_enabled": False}
    return node_prose(publish_doctree(source, settings_overrides=settings))


def node_prose(node):
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, NOT_PROSE_NODES):
        return "\n"
    inner = "".join(map(node_prose, node.children))
    return inner if isinstance(node, nodes.Inline) else f"\n{inner}\n"


def mdx_prose(paths, node_folder):
    script = Path(__file__).with_name("mdx_prose.mjs").read_text("utf-8")
    done = subprocess.run(
        ["node", "--input-type=module", "--eval", script],
        input="\n".join(map(str, paths)),
        cwd=node_folder,
        capture_output=True,
        text=True,
        check=True,
    )
    return dict(zip(paths, json.loads(done.stdout), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--node", type=Path, required=True)
    args = parser.parse_args()
    paths = list(map(Path, expand_folders([str(args.data.resolve())], [".md", ".mdx", ".rst"])))
    prose = mdx_prose([path for path in paths if path.suffix == ".mdx"], args.node)
    prose |= {path: markdown_prose(path) for path in paths if path.suffix == ".md"}
    prose |= {path: rst_prose(path) for path in paths if path.suffix == ".rst"}
    totals = Counter()
    for path in paths:
        visible = regex.sub(r"\w+://\S+", "", prose[path])
        source = path.read_text("utf-8")
        for word in WORDS:
            failures = find_failures([parse_check(f"avoid={word}")], source, DraftFile(path))
            ours = sum(len(failure.spans) for failure in failures)
            theirs = len(regex.findall(rf"(?i)\b{word}\b", visible))
            totals.update(findings=ours, more=max(0, ours - theirs), fewer=max(0, theirs - ours))
            totals.update(in_source=len(regex.findall(rf"(?i)\b{word}\b", source)))
            if ours != theirs:
                print(f"{path}: {word}: {ours} beside {theirs}")
    print(dict(Counter(path.suffix for path in paths)), dict(totals))


if __name__ == "__main__":
    main()
