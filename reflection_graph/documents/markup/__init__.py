"""Tell a document's prose from its code and markup, with one parser for each format.

To add a format, write a module that defines `FORMAT`, and name it here with its suffixes.
"""

from functools import lru_cache
from importlib import import_module
from pathlib import Path

from reflection_graph.documents.markup import plain
from reflection_graph.documents.markup.blocks import Format as Format
from reflection_graph.documents.markup.blocks import Parsed, Unreadable
from reflection_graph.documents.markup.blocks import Span as Span
from reflection_graph.documents.markup.document import Document as Document
from reflection_graph.documents.patterns import lazy_pattern

# The module for each suffix. It is imported when the first such file is read.
_MODULES = {
    "markdown": [".md", ".markdown", ".mdown", ".mkd", ".rmd", ".qmd", ""],
    "text": [".txt", ".text"],
    "mdx": [".mdx"],
    "rst": [".rst", ".rest"],
    "html": [".html", ".htm", ".xhtml"],
    "latex": [".tex", ".ltx"],
}
_MODULE_BY_SUFFIX = {suffix: name for name, suffixes in _MODULES.items() for suffix in suffixes}
DOCUMENT_SUFFIXES = frozenset(_MODULE_BY_SUFFIX) - {""}
PLAIN = plain.FORMAT
# What other processes have read of the next files, by the source and the format's name.
read_ahead: dict[tuple[str, str], Parsed] = {}
# Sources of Sphinx may be named .txt. They have a directive, a label, a role, a literal block,
# or an underline that Markdown does not have.
_SIGN_OF_RST = lazy_pattern(
    r"(?m)^[ \t]*+\.\. (?:[\w:-]+::|_[^:\n]++:)|(?<!\S):[\w:]+:`[^`\n]++`|::\r?\n\s*\n[ \t]++\S"
    r"|(?<=\n\r?\n\w[^\n]{0,99}\n)(?:~{4,}+|\^{4,}+)\r?\n\r?\n"
)


def format_of(path: Path | None) -> Format:
    """The format that a file's suffix names, or else plain text. A draft with no file is Markdown."""
    return _load(_MODULE_BY_SUFFIX.get(path.suffix.lower() if path else "", "plain"))


def _load(module: str) -> Format:
    markup_format: Format = import_module(f"{__name__}.{module}").FORMAT
    return markup_format


@lru_cache(maxsize=16)  # every check reads the same draft
def parse(source: str, markup_format: Format | None = None) -> Document:
    """Parse the source, as Markdown by default. If that fails, it is read as plain text."""
    markup_format = markup_format or format_of(None)
    if source.startswith("#!"):  # a script, which may well have no suffix
        markup_format = PLAIN
    elif markup_format.name == "text" and _SIGN_OF_RST.search(source):
        markup_format = _load("rst")
    try:
        parsed = read_ahead.pop((source, markup_format.name), None) or markup_format.read(source)
        return Document(source, markup_format, parsed)
    except Unreadable as error:
        return Document(source, PLAIN, PLAIN.read(source), error=str(error))


def parse_file(source: str, path: Path | None) -> Document:
    return parse(source, format_of(path))
