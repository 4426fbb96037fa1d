"""Which file an edit is for, from the lines above it. Where that is unclear, the writer is asked."""

import os
from pathlib import Path, PurePath

from reflection_graph.checks.scope import Scope
from reflection_graph.documents.io.files import resolve_path
from reflection_graph.documents.io.git import is_ignored
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.sandbox.project import Project
from reflection_graph.subjects.edits.protocol import Edit, EditError

_DECORATION = lazy_pattern(
    r"(?i)\A[#*`\s]*+(?:\d++\. |- )?(?:(?:new )?(?:file|path): )?[*`\s]*+|[*`:\s]++\Z"
)
_WORD = lazy_pattern(r"[\w./\\@+\[\]-]*\w")
_SUFFIX = lazy_pattern(r"\.\p{L}\w{0,9}")
_MAX_PATH_CHARS = 500
_MAX_NAME_BYTES = 240


def find_file(edit: Edit, previous: Path | None, scope: Scope) -> Path:
    """A line that is only a path names the file; else the nearest that has one. With none, it is `previous`."""
    bare_lines = [_DECORATION.sub("", line) for line in edit.headings]
    for index, bare in enumerate(bare_lines):
        is_one_word = bool(_WORD.fullmatch(bare))
        # A new file's name may have spaces, but talk does not stand right above an empty search.
        is_new_with_spaces = edit.creates and index == 0 and _is_path_with_spaces(bare)
        if (
            _exists(bare, scope)
            or is_new_with_spaces
            or (is_one_word and _is_path(bare, edit, scope))
        ):
            return _locate(bare, edit, scope)
    for line in edit.headings:
        words = [word for word in _WORD.findall(line) if _is_path(word, edit, scope)]
        paths = {_locate(word, edit, scope) for word in words}
        if len(paths) == 1:
            return paths.pop()
        if paths:
            raise _unclear(edit)
    if previous is None or (edit.creates and edit.number > 1):
        raise _unclear(edit)
    return previous


def _unclear(edit: Edit) -> EditError:
    return EditError(
        f"Which file is edit {edit.number} for? Put its path alone on the line above it."
    )


def _exists(name: str, scope: Scope) -> bool:
    project = scope.project
    return any(project.has_other_file(x / name) for x in (project.root, project.working_folder))


def _is_path_with_spaces(line: str) -> bool:
    first_word, *others = line.split(" ")
    return bool(others) and "/" in first_word and bool(_SUFFIX.fullmatch(PurePath(line).suffix))


def _is_path(word: str, edit: Edit, scope: Scope) -> bool:
    """Whether a word names a file, as "Cart.total" and "and/or" do not."""
    path = PurePath(word.replace("\\", "/"))
    has_suffix = bool(_SUFFIX.fullmatch(path.suffix))
    is_alone = edit.creates and word in (_DECORATION.sub("", line) for line in edit.headings[:1])
    if len(path.parts) > 1:
        return has_suffix or is_alone or _exists(word, scope)
    return (
        path.suffix in scope.suffixes
        or (is_alone and "." in word)
        or ("." in word and _exists(word, scope))
    )


def _locate(name: str, edit: Edit, scope: Scope) -> Path:
    """A name without its folders stands for the one file that has it."""
    if not edit.creates and not _exists(name, scope):
        namesakes = [path for path in scope.project.other_files if path.name == name]
        if len(namesakes) == 1:
            return locate(scope.name_of(namesakes[0]), scope.project)
    return locate(name, scope.project)


def locate(name: str, project: Project) -> Path:
    """The path that the writer means. It is a file of the project's copy, or none exists there."""
    relative = PurePath(name.replace("\\", "/"))
    is_too_long = any(len(os.fsencode(part)) > _MAX_NAME_BYTES for part in relative.parts)
    if len(name) > _MAX_PATH_CHARS or is_too_long or not name.isprintable() or not name:
        raise EditError("A file's name is too long, or has characters that it may not have.")
    root = project.root
    candidates = [Path(os.path.normpath(x / relative)) for x in (root, project.working_folder)]
    # It starts at the top, unless only the working folder has such a file, or the folder for it.
    path = max(candidates, key=lambda x: (x in project.other_files, x.parent.is_dir()))
    if not path.is_relative_to(root) or path == root:
        raise EditError(f"{name} lies outside the project.")
    if resolve_path(path) != path:
        raise EditError(f"{name} leads through a symbolic link.")
    if any(part.startswith(".") for part in path.relative_to(root).parts):
        raise EditError(f"{name} is hidden.")
    is_installed = project.is_installed(path) or "node_modules" in path.parts
    is_new = path not in project.other_files
    is_left_out = is_new and (path.exists() or is_ignored(root, path))
    if is_installed or is_left_out or any(folder.is_file() for folder in path.parents):
        raise EditError(
            f"{name} is no file of the project's own: it is installed, or git ignores it."
        )
    return path
