"""The project around a file, and commands in a copy of it that has the draft at the file's path."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from reflection_graph.errors import SetupError
from reflection_graph.sandbox import bubblewrap
from reflection_graph.sandbox.bubblewrap import PYTHON, SCRATCH, too_wide
from reflection_graph.sandbox.scratch import Sandbox, environment
from reflection_graph.sandbox.supervision import ProcessResult
from reflection_graph.text import clip

MOST_FILES = 20_000
MOST_BYTES = 100 << 20
LISTING_SECONDS = 20
_MARKS = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "package.json"]
_MARKS += ["go.mod", "Cargo.toml", "pom.xml", "Gemfile"]
# Any other hidden file may hold a secret.
_SETTINGS = regex.compile(
    r"\.(?:pytest|coveragerc|ruff|mypy|flake8|pylintrc|editorconfig|gitignore|gitkeep|babelrc|swcrc"
    r"|eslint|prettier|mocharc|nycrc|c8rc|markdownlint|codespellrc|vale|rspec|rubocop)"
)
_INCOMING = "/incoming"
_COPY_IN = ["/bin/sh", "-c", f'cp -RP --preserve=mode {_INCOMING}/. "$0" && exec "$@"']


class Project:
    def __init__(self, sandbox: Sandbox) -> None:
        assert sandbox.file
        self.sandbox, self.file, here = sandbox, sandbox.file.resolve(), Path.cwd()
        self.root = _root(self.file, here)
        self.folder = here if here.is_relative_to(self.root) else self.root  # where commands run
        self.name = os.path.relpath(self.file, self.folder)
        near = [*self.file.parents, self.folder, *self.folder.parents]
        self.homes = [path for path in dict.fromkeys(near) if path.is_relative_to(self.root)]
        pythons = (venv / "bin/python" for venv in _environments(self.homes))
        self.python = next(filter(Path.exists, pythons), Path(PYTHON))
        own = {Path(sys.prefix).resolve(), self.python.parents[1]}
        self._packages = [path for path in own if path.is_relative_to(self.root)]
        self._packages += [p for home in self.homes if (p := home / "node_modules").is_dir()]
        self.others = set(self._files()) - {self.file}

    @property
    def import_roots(self) -> list[Path]:
        """They come before any installed copy of the project."""
        homes = [
            home for home in self.homes if home in (self.root, self.folder) or _is_marked(home)
        ]
        roots = [path for home in homes for path in (home / "src", home) if path.is_dir()]
        return [path for path in roots if not (path / "__init__.py").exists()]

    @property
    def programs(self) -> str:
        """PATH, as it is in the project's own shell."""
        own = [self.python.parent, *(home / "node_modules/.bin" for home in self.homes)]
        return os.pathsep.join([*map(str, own), environment(SCRATCH)["PATH"]])

    def holds(self, path: Path) -> bool:
        """Whether it is one of the other files that are copied."""
        return len(str(path)) < 1000 and Path(os.path.realpath(path)) in self.others

    def current(self) -> bytes | None:
        return self.file.read_bytes() if self.file.is_file() else None

    def _files(self) -> list[Path]:
        files, size = [], 0
        for path in _listed(self.root):
            files.append(path)
            size += path.lstat().st_size
            if len(files) > MOST_FILES or size > MOST_BYTES:
                raise _too_large(self.root)
        return files

    def run(self, argv: list[str], draft: str | bytes, shown: Sequence[Path] = ()) -> ProcessResult:
        """The draft is also on stdin. `shown` are files outside the project that `argv` needs."""
        data = draft if isinstance(draft, bytes) else _as_file(draft, self.file)
        with tempfile.TemporaryDirectory() as name:
            copy = Path(name, self.root.name)
            for path in (*self._files(), self.file, self.folder / "_"):
                (twin := copy / path.relative_to(self.root)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                if os.path.lexists(path) and not os.path.lexists(twin):
                    shutil.copy(path, twin, follow_symlinks=False)
            with (copy / self.file.relative_to(self.root)).open("wb") as file:
                file.write(data)
            stdin = data.decode(errors="replace")
            if self.sandbox.mode == "none":
                return self._unprotected(argv, copy, stdin)
            return self._contained(argv, copy, stdin, shown)

    def _variables(self, root: Path, scratch: str) -> dict[str, str]:
        variables = environment(scratch)
        paths = [str(root / path.relative_to(self.root)) for path in self.import_roots]
        paths += filter(None, [variables.get("PYTHONPATH")])
        return variables | {"PATH": self.programs, "PYTHONPATH": os.pathsep.join(paths), "CI": "1"}

    def _unprotected(self, argv: list[str], copy: Path, stdin: str) -> ProcessResult:
        for path in self._packages:
            if not (twin := copy / path.relative_to(self.root)).exists():
                twin.symlink_to(path)
        folder = copy / self.folder.relative_to(self.root)
        return self.sandbox.launch(argv, folder, stdin, self._variables(copy, str(copy.parent)))

    def _contained(
        self, argv: list[str], copy: Path, stdin: str, shown: Sequence[Path]
    ) -> ProcessResult:
        """The copy takes the project's own path, so an editable install leads to the draft too."""
        tools = [*_installation(Path(argv[0])), *_installation(self.python), Path("/etc/hosts")]
        if not self.python.is_relative_to(self.root) and not too_wide(self.python.parents[1]):
            tools.append(self.python.parents[1] / "pyvenv.cfg")
        mounts = bubblewrap.writable("/tmp")
        mounts += bubblewrap.system(argv[0], [*tools, *shown], without=self.root)
        mounts += [*bubblewrap.writable(self.root), *bubblewrap.read_only(self._packages)]
        mounts += ["--ro-bind", str(copy), _INCOMING, "--dir", str(self.folder)]
        argv = [*bubblewrap.command(mounts, self.folder), *_COPY_IN, str(self.root), *argv]
        writable = [SCRATCH, "/tmp", str(self.root)]
        return self.sandbox.launch(argv, copy, stdin, self._variables(self.root, SCRATCH), writable)


def _as_file(draft: str, file: Path) -> bytes:
    source = declaring_utf8(draft) if file.suffix == ".py" else draft
    return (source.rstrip("\n") + "\n").encode(errors="replace")


def declaring_utf8(source: str) -> str:
    """Python source for the sandbox, where every file is written so."""
    return regex.sub(r"\A(?:.*\n)??[ \t]*#.*?coding[:=][ \t]*\K[-\w.]+", "utf-8", source)


def _is_marked(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in _MARKS)


def _root(file: Path, here: Path) -> Path:
    """The repository; or else the wider of the nearest marked folder and the current one."""
    folders = [folder for folder in file.parents if not too_wide(folder)]
    if not folders:
        raise SetupError(
            f"{file} lies in no project. Move it and its tests to a folder of their own."
        )
    repository = next((folder for folder in folders if (folder / ".git").exists()), None)
    marked = next(filter(_is_marked, folders), folders[0])
    return repository or (here if here in folders and marked.is_relative_to(here) else marked)


def _environments(homes: list[Path]) -> Iterator[Path]:
    for home in homes:
        yield from sorted(settings.parent for settings in home.glob("*/pyvenv.cfg"))
    if active := os.environ.get("VIRTUAL_ENV"):
        yield Path(active)


def _installation(program: Path) -> Iterator[Path]:
    """What a program needs beside itself, as when a version manager put it in the home folder."""
    for link in (*bubblewrap.links(program), program.resolve()) if program.is_absolute() else ():
        if link.parent.name == "bin":
            yield from (link.parents[1] / part for part in ("bin", "lib", "lib64", "libexec"))


def _too_large(root: Path) -> SetupError:
    return SetupError(
        f"The project {root} is too large to copy: the limit is {MOST_FILES:,} files and "
        f"{MOST_BYTES >> 20} MB. List what the tests do not need in its .gitignore."
    )


def _git(root: Path, *arguments: str) -> bytes:
    # Within a hook, git's variables name the repository of that commit.
    variables = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=root,
            env=variables,
            capture_output=True,
            timeout=LISTING_SECONDS,
        )
    except FileNotFoundError:
        raise SetupError("A check in a project needs git, to list its files. Install it.") from None
    except subprocess.TimeoutExpired:
        raise _too_large(root) from None
    if done.returncode:
        raise SetupError(f"git cannot list {root}: {clip(os.fsdecode(done.stderr).strip(), 400)}")
    return done.stdout


def _listed(root: Path) -> Iterator[Path]:
    """Its files, without installed packages, hidden files and what git ignores."""
    left_out = ["node_modules/", "__pycache__/", ".*/"]
    left_out += [f"/{p.parent.name}/" for p in root.glob("*/pyvenv.cfg")]
    listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing += [f"--exclude={pattern}" for pattern in left_out]
    with tempfile.TemporaryDirectory() as empty:
        if not (root / ".git").exists():
            _git(root, "init", "--quiet", "--bare", empty)
            listing = [f"--git-dir={empty}", "--work-tree=.", *listing]
        names = os.fsdecode(_git(root, *listing)).split("\0")
    for name in map(Path, filter(None, names)):
        hidden = any(part[0] == "." and not _SETTINGS.match(part) for part in name.parts)
        if hidden or "node_modules" in name.parts:
            continue
        if (path := root / name).is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():  # a submodule
            yield from _listed(path)
