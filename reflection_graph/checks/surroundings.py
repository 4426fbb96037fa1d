"""What the writer is shown of a project: the tests that fail, and what the file imports."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from reflection_graph.kinds.code import parse_python
from reflection_graph.kinds.definitions import outline
from reflection_graph.prompts import joined, quoted
from reflection_graph.sandbox.project import Project
from reflection_graph.text import clip

MOST_FILES = 4
FILE_CHARS = 1500
TEST_CHARS = 2500
_RELATIVE = regex.compile(r"""(?:from|import|require\w*|include)\W{1,3}(?<=["'])([\w./-]+)["']""")
_TEST = regex.compile(r"(?i)[\w./-]*(?:test|spec)[\w./-]*\.\w+")


def of(project: Project, tests: Sequence[Path] = ()) -> str:
    imported = list(dict.fromkeys(filter(project.holds, _imported(project))))[:MOST_FILES]
    return joined(
        f"The file is {project.name}.",
        *(f"It imports {_shown(path, project, FILE_CHARS, brief=True)}" for path in imported),
        *(f"It is tested by {_shown(path, project, TEST_CHARS)}" for path in tests[:2]),
    )


def named_in(output: str, project: Project) -> list[Path]:
    """The test files that a command's output names, those beside a line number first."""
    found = sorted(_TEST.finditer(output), key=lambda x: output[x.end() : x.end() + 1] != ":")
    tails = (Path(*Path(x[0]).parts[cut:]) for x in found[:50] for cut in range(8))
    paths = (project.folder / tail for tail in tails)
    return list(dict.fromkeys(filter(project.holds, paths)))


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _shown(path: Path, project: Project, limit: int, brief: bool = False) -> str:
    source = _text(path)
    if brief and len(source) > limit and path.suffix == ".py":
        source = outline(source, ())
    return f"{path.resolve().relative_to(project.root)}:\n{quoted('file', clip(source.strip(), limit))}"


def _imported(project: Project) -> Iterator[Path]:
    """Where each import may lead."""
    file, source = project.file, _text(project.file)
    for name in _RELATIVE.findall(source):
        yield from (
            file.parent / f"{name}{end}" for end in ("", file.suffix, f"/index{file.suffix}")
        )
    tree = parse_python(source) if file.suffix == ".py" else None
    for node in ast.walk(tree) if tree else ():
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        names, level = [alias.name for alias in node.names], getattr(node, "level", 0)
        if module := getattr(node, "module", None):
            names = [*(f"{module}.{name}" for name in names), module]
        roots = file.parents[level - 1 : level] if level else [*project.import_roots, file.parent]
        for stem in (root / name.replace(".", "/") for name in names for root in roots):
            yield from (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")
