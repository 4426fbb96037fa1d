"""A project as the loop works on it: its checks, the edits that it takes, and what the writer sees."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

from reflection_graph.checks import CheckSpec, build_checks, folder_of, name_of
from reflection_graph.checks.base import PASS, Check, CheckInput, CheckResult
from reflection_graph.checks.clues import Clues, read_output
from reflection_graph.checks.scope import Scope
from reflection_graph.documents import markup
from reflection_graph.documents.io.files import resolve_path
from reflection_graph.documents.kinds import Draft
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.privacy import files as privacy
from reflection_graph.documents.text import clip, whole_lines
from reflection_graph.errors import SetupError
from reflection_graph.prompts import joined, quoted
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.sandbox.supervision import MEGABYTE
from reflection_graph.subjects.base import FileChange, Subject
from reflection_graph.subjects.edits.protocol import Edit, EditError, Move, Read
from reflection_graph.subjects.projects.excerpts import Excerpts
from reflection_graph.subjects.projects.files import ProjectFiles
from reflection_graph.subjects.projects.headings import locate
from reflection_graph.subjects.projects.parts import Part
from reflection_graph.subjects.projects.ranking import rank_parts

RANKED_BYTES = 8 * MEGABYTE  # of all the files that are searched
LONGEST_RANKED_BYTES = 400_000
READ_CHARS = 30_000  # of a file that the writer asks for
# The shares of a prompt's room. The code gets what these leave.
TESTS_SHARE = 0.15
OUTLINE_SHARE = 0.1
_NO_FILE = "__draft__"  # a project is found from a file, and no project has this one
_WITHHELD = "is withheld, as it may hold keys or data. Only the user can name it, with --together."
_FILE_NAME = lazy_pattern(r"(?<![\w.-])[\w.-]++(?<=\.[a-z]+)")
# One file that meets these is enough. Every file must meet any other check of text.
_ANY_FILE_WILL_DO = ("include", "regex", "min-count")
_NO_CODE = lazy_pattern(r"(?:LICEN[CS]E|COPYING|NOTICE|AUTHORS).*|.*\.(?:pot?|xlf|xliff|strings)")
_NOT_SOURCE = (".lock", ".sum", ".svg", ".map", ".min.js", "-lock.json", "-lock.yaml")


class ProjectDraft(Subject):
    """`named` are the files and folders that may change. With none, the writer finds the place."""

    has_files_to_keep = True
    is_patch = True

    def __init__(
        self,
        named: Sequence[Path],
        specs: Sequence[CheckSpec],
        sandbox: Sandbox,
        task: str = "",
        encoding: str | None = None,
    ) -> None:
        super().__init__()
        self.task = task
        anchor = choose_anchor(named, specs, Path.cwd())
        project = Project(replace(sandbox, file=anchor, in_place=True))
        self.root = project.root
        self.scope = Scope(project, [resolve_path(path) for path in named])
        self.files = ProjectFiles(self.scope, task, encoding)
        for path in self.scope.named:
            self._require_usable(path)
        self.checks = list(map(self._on_the_patch, build_checks(specs, sandbox, self.files)))
        self._sources_of_clues = [check.clues for check in self.checks if check.clues]

    def _require_usable(self, path: Path) -> None:
        if not path.is_relative_to(self.root):
            raise SetupError(f"{path} lies outside {self.root}. Name files of one project.")
        if path.is_dir():
            return
        try:
            self.files.text(locate(self.scope.name_of(path), self.files.project))
        except EditError as error:
            raise SetupError(f"{error} Fix it on its own, without --together.") from None

    def _on_the_patch(self, check: Check) -> Check:
        """A check of text reads each file. A function of the user's gets the patch."""
        if check.needs_judge or check.parse or (check.trusted and not check.clues):
            raise SetupError(
                f"The check {check.name} is for one file. Name the files, and leave out --together."
            )
        if not check.needs_only_draft:
            return check

        def run(subject: CheckInput) -> CheckResult:
            if subject.file:
                return cast(CheckResult, check.run(subject))
            files = self.files.files(subject)
            results = {path: run(file) for path, file in files.items()}
            if name_of(check.spec) in _ANY_FILE_WILL_DO:
                if not files:
                    return CheckResult(passed=False)
                if any(result.passed for result in results.values()):
                    return PASS
            return self.files.sum_up(files, results)

        def fix(subject: CheckInput) -> Draft:
            assert check.fix
            files = self.files.files(subject)
            failing = {path: file for path, file in files.items() if not run(file).passed}
            texts = {path: check.fix(file).text for path, file in failing.items()}
            try:
                return Draft(self.files.with_texts(subject.draft, texts))
            except EditError:
                return Draft(subject.draft)

        has_replacement = check.fix and check.is_about_wording
        return replace(check, run=run, quick=False, fix=fix if has_replacement else None)

    def edit(self, draft: str, edits: Sequence[Edit]) -> str:
        texts = self.files.edit(draft, edits, self._require_shown)
        edited = self.files.with_texts(draft, texts)
        self.files.require_no_link_to_the_gone(edited)
        return edited

    def move(self, draft: str, moves: Sequence[Move]) -> str:
        for move in moves:
            draft = self.files.with_texts(draft, self.files.move(draft, move, self._require_shown))
        return draft

    def _require_shown(self, path: Path) -> None:
        """An edit of a withheld file would bring its lines into the patch, or into an error."""
        if path in self.files.project.other_files and not self._may_send(path):
            raise EditError(f"{self.scope.name_of(path)} {_WITHHELD}")

    def changes(self, original: str, old: str, new: str) -> list[FileChange]:
        """A file that is deleted is emptied, and one that is renamed is compared with what it was."""
        files = self.files
        texts = files.changed(new)
        origins = {path: files.origin_of(path, texts) for path in files.existing(new)}
        changes = []
        for path in sorted(texts.keys() - {x for path, x in origins.items() if x != path}):
            is_prose = path.suffix.lower() in markup.DOCUMENT_SUFFIXES
            origin = origins.get(path, path)
            before = files.text(path, old) or files.text(origin, old)
            versions = files.text(origin) or "", before or "", texts[path] or ""
            changes.append(FileChange(self.scope.name_of(path), path, is_prose, *versions))
        return [change for change in changes if change.old != change.new]

    @cached_property
    def _first_clues(self) -> Clues:
        clues = read_output(self.task, self.files.project)
        for source in self._sources_of_clues:
            clues.extend(source.find_clues())
        return clues

    @cached_property
    def _searched(self) -> dict[Path, str]:
        """The texts of the files that may hold the fault. In a large project, those with clues come first."""
        clues = self._first_clues
        with_clues = {*clues.suspicion, *(path for path, _ in clues.places), *self.scope.named}
        suffixes = {path.suffix for path in with_clues} - {""}
        candidates = [
            path
            for path in self.files.project.other_files
            if self.scope.may_change(path) and self._may_list(path) and self._may_send(path)
        ]
        candidates = [x for x in candidates if x in with_clues or not self._is_beside_the_point(x)]
        candidates.sort(key=lambda x: (x not in with_clues, x.suffix not in suffixes, x))
        texts = {}
        room = RANKED_BYTES
        for path in candidates:
            size = path.stat().st_size
            # A file in another language than the clues are, such as a template, is searched only
            # in a small project.
            is_small_project = RANKED_BYTES - room < MEGABYTE
            is_of_a_kind = not suffixes or path.suffix in suffixes or is_small_project
            fits = path in self.scope.named or size <= min(room, LONGEST_RANKED_BYTES)
            if fits and is_of_a_kind and (text := self.files.peek(path)) is not None:
                texts[path] = text
                room -= size
        return texts

    def _is_beside_the_point(self, path: Path) -> bool:
        """A licence or a translation; or any document, if only failing tests say what is wrong."""
        if path.name in self.task or self.scope.is_named(path):
            return False
        is_document = path.suffix.lower() in (".md", ".mdx", ".rst", ".markdown")
        return bool(_NO_CODE.fullmatch(path.name)) or (is_document and not self.task)

    def _may_send(self, path: Path) -> bool:
        """Keys, credentials and data stay on this machine, unless the user has named that very file."""
        name = path.relative_to(self.root)
        if path in self.scope.named or privacy.is_source(name):
            return True
        if path.name in _FILE_NAME.findall(self.task):
            return not privacy.holds_credentials(name)
        if privacy.is_settings(name):
            return path.name in self._mentioned_names
        is_script = not path.suffix and (self.files.peek(path) or "").startswith("#!")
        return is_script and not privacy.holds_credentials(name)

    @cached_property
    def _mentioned_names(self) -> set[str]:
        """The names of files that the task, the failures or the project's code speak of."""
        names = set(_FILE_NAME.findall(joined(self.task, self._first_clues.output)))
        room = RANKED_BYTES
        for path in sorted(self.files.project.other_files):
            is_document = path.suffix.lower() in markup.DOCUMENT_SUFFIXES
            is_code = privacy.is_source(path.relative_to(self.root)) and not is_document
            if not (is_code and self._may_list(path)):
                continue
            if path.stat().st_size <= min(room, LONGEST_RANKED_BYTES):
                text = self.files.peek(path) or ""
                names.update(_FILE_NAME.findall(text))
                room -= len(text)
        return names

    def _may_list(self, path: Path) -> bool:
        is_hidden = any(part.startswith(".") for part in path.relative_to(self.root).parts)
        return not is_hidden and not path.is_symlink() and not path.name.endswith(_NOT_SOURCE)

    @cached_property
    def ranked(self) -> list[Part]:
        """The parts of the user's files, by how likely each is to hold the fault."""
        clues = self._first_clues
        query = joined(self.task, clues.output, *self._failing_tests(clues))
        return rank_parts(self._searched, clues, query)

    def _failing_tests(self, clues: Clues) -> dict[str, str]:
        """The names of the failing tests by their source; or of the test files that the output names."""
        if clues.tests:
            return clues.tests
        paths = [path for path, _ in clues.places if self.scope.is_test(path)]
        paths = [path for path in paths if self._may_list(path) and self._may_send(path)]
        return {self.files.peek(path) or "": self.scope.name_of(path) for path in paths}

    def describe_tests(self, patch: str, room: int) -> str:
        """The source of the tests that fail under a patch, as far as there is room."""
        clues = Clues()
        for source in self._sources_of_clues:
            clues.extend(source.clues_of(patch))
        shown = []
        for test, name in self._failing_tests(clues).items():
            if room > 200:
                shown.append(f"{name}:\n{quoted('test', clip(test, room))}")
                room -= len(shown[-1])
        return joined("Tests that fail:", *shown) if shown else ""

    def new_excerpts(self, patch: str, room: int) -> Excerpts:
        changed = {path: text or "" for path, text in self.files.changed(patch).items()}
        return Excerpts(self._searched, self._searched | changed, room)

    def describe(self, patch: str, room: int) -> str:
        """What the writer sees of the project under a patch, in about `room` characters."""
        tests = self.describe_tests(patch, int(TESTS_SHARE * room))
        outline_room = int(OUTLINE_SHARE * room)
        code_room = room - len(tests) - outline_room
        excerpts = self.new_excerpts(patch, code_room)
        for path in self.files.existing(patch):
            excerpts.add_changes(path)
        # What the user named is shown whole if all of that fits. So is a small project.
        named_files = [path for path in self.scope.named if path in self._searched]
        for paths in (list(self._searched), named_files):
            if sum(len(self._searched[path]) for path in paths) < 0.9 * code_room:
                for path in paths:
                    excerpts.add_file(path)
        for part in self.ranked:
            excerpts.add_part(part)
        others = sorted(filter(self._may_list, self.files.project.other_files))
        outline = excerpts.outline(self.ranked, others, self.root, outline_room)
        return joined(
            f"The project's code, or the parts that most likely matter. {self.scope.describe()}",
            excerpts.format(self.root),
            f"Not shown:\n{quoted('outline', outline)}" if outline else "",
            tests,
        )

    def answer(self, wanted: Read, patch: str) -> str:
        """The answer to a line `READ path`."""
        try:
            path = locate(wanted.path, self.files.project)
            self._require_shown(path)
            text = self.files.text(path, patch)
        except EditError as error:
            return f"{wanted.path} cannot be read. {error}"
        if text is None:
            return f"{wanted.path} does not exist."
        lines = whole_lines(text)[max(0, wanted.first_line - 1) :]
        rest = "".join(lines)
        shown = rest if len(rest) <= READ_CHARS else rest[:READ_CHARS].rpartition("\n")[0]
        next_line = wanted.first_line + shown.count("\n") + 1
        more = "" if shown == rest else f"\nIt goes on at READ {wanted.path}:{next_line}"
        place = f", from line {wanted.first_line}" if wanted.first_line > 1 else ""
        return f"{self.scope.name_of(path)}{place}:\n{quoted('code', shown)}{more}"


def choose_anchor(named: Sequence[Path], specs: Sequence[CheckSpec], default: Path) -> Path:
    """A path in the folder from which the project, its environment and its import roots are found."""
    paths = list(named)
    for spec in specs:
        if isinstance(spec, str) and spec.startswith("pytest="):
            paths.append(folder_of(spec) / spec.removeprefix("pytest=").partition("::")[0])
    folder = resolve_path(paths[0]) if paths else default
    while not folder.is_dir():
        folder = folder.parent
    return folder / _NO_FILE
