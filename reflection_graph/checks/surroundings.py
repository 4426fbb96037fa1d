"""Shows the writer the parts of a project that concern the draft: its imports and its tests."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reflection_graph.documents.kinds.code import parse_python
from reflection_graph.documents.kinds.definitions import outline
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.privacy.files import is_source
from reflection_graph.documents.text import clip
from reflection_graph.prompts import joined, quoted
from reflection_graph.sandbox.project import Project

_MAX_IMPORTED_FILES = 4
_MAX_IMPORTED_FILE_CHARS = 1500
_MAX_TEST_FILES = 2
_MAX_TEST_FILE_CHARS = 2500
_MAX_MENTIONS = 50
_MAX_LEADING_FOLDERS_DROPPED = 7

# This captures the path in `from "./sum"`, `require('./sum')` or `#include "sum.h"`.
_QUOTED_IMPORT = lazy_pattern(
    r"""(?:from|import|require\w*|include)\W{1,3}(?<=["'])([\w./-]+)["']"""
)
# This matches a path such as "tests/test_cart.py" or "src/sum.spec.js".
_TEST_PATH = lazy_pattern(r"(?i)[\w./-]*(?:test|spec)[\w./-]*\.\w+")


def describe_surroundings(project: Project, test_files: Sequence[Path] = ()) -> str:
    """Write the part of the prompt that names the file, and quotes its first imports and tests."""
    paragraphs = [f"The file is {project.draft_path}."]

    imported_files = _keep_project_files(_guess_imported_paths(project), project)
    for path in imported_files[:_MAX_IMPORTED_FILES]:
        source = _read_source(path)
        if path.suffix == ".py" and len(source) > _MAX_IMPORTED_FILE_CHARS:
            source = outline(source, ())
        quotation = _quote_file(path, source, project, _MAX_IMPORTED_FILE_CHARS)
        paragraphs.append(f"It imports {quotation}")

    for path in test_files[:_MAX_TEST_FILES]:
        quotation = _quote_file(path, _read_source(path), project, _MAX_TEST_FILE_CHARS)
        paragraphs.append(f"It is tested by {quotation}")
    return joined(*paragraphs)


def find_mentioned_tests(output: str, project: Project) -> list[Path]:
    """Find the project's test files that a command's output mentions.

    Those with a colon after them, as in "test_cart.py:12", come first, since a failure is usually
    reported with its line number.
    """
    with_line_number = []
    without_line_number = []
    for mention in _TEST_PATH.finditer(output):
        if output.startswith(":", mention.end()):
            with_line_number.append(mention.group())
        else:
            without_line_number.append(mention.group())
    mentions = with_line_number + without_line_number

    candidates = []
    for mentioned_path in mentions[:_MAX_MENTIONS]:
        # The path may begin with the folder of a temporary copy, so shorter endings are tried too.
        parts = Path(mentioned_path).parts
        for dropped in range(_MAX_LEADING_FOLDERS_DROPPED + 1):
            candidates.append(project.working_folder.joinpath(*parts[dropped:]))
    return _keep_project_files(candidates, project)


def _keep_project_files(candidates: Iterable[Path], project: Project) -> list[Path]:
    """Keep the candidates that are other source files of the project, in order and without repeats."""
    files = dict.fromkeys(path for path in candidates if project.has_other_file(path))
    return [path for path in files if is_source(path)]


def _read_source(path: Path) -> str:
    """Read a file as text, or return "" if it does not exist."""
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _quote_file(path: Path, source: str, project: Project, max_chars: int) -> str:
    relative_path = path.resolve().relative_to(project.root)
    quotation = quoted("file", clip(source.strip(), max_chars))
    return f"{relative_path}:\n{quotation}"


def _guess_imported_paths(project: Project) -> Iterator[Path]:
    """Yield every path that an import in the original file could refer to. Most do not exist."""
    file = project.file
    source = _read_source(file)
    for name in _QUOTED_IMPORT.findall(source):
        yield file.parent / name
        yield file.parent / f"{name}{file.suffix}"
        yield file.parent / f"{name}/index{file.suffix}"

    tree = parse_python(source) if file.suffix == ".py" else None
    if tree is None:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from _guess_python_import_paths(node, project)


def _guess_python_import_paths(
    node: ast.Import | ast.ImportFrom, project: Project
) -> Iterator[Path]:
    """Yield the files that one import statement could load."""
    modules = [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module:
        # In `from shop import cart`, `cart` is either a module or a name that `shop` defines.
        modules = [f"{node.module}.{name}" for name in modules]
        modules.append(node.module)

    if isinstance(node, ast.ImportFrom) and node.level > 0:
        # Each dot of a relative import is one folder up. The slice is empty if there are too many.
        folders = list(project.file.parents[node.level - 1 : node.level])
    else:
        folders = [*project.import_roots, project.file.parent]

    for module in modules:
        for folder in folders:
            path = folder / module.replace(".", "/")
            yield path.with_name(f"{path.name}.py")
            yield path / "__init__.py"
