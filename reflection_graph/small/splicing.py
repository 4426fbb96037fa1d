"""Put the definitions of a reply into a Python file, each in the place of its namesake."""

import ast

from reflection_graph.documents.kinds.code import parse_python
from reflection_graph.documents.kinds.definitions import (
    Function,
    LineEdit,
    SourceLines,
    end_of,
    functions_in,
    margin_of,
    start_of,
)


def splice_definitions(source: str, reply: str) -> tuple[str, list[str]]:
    """The source with the reply's definitions in place of its own; and the parts that were of no use."""
    splicer = _Splicer(source, reply)
    for statement in splicer.offered:
        splicer.take(statement, splicer.module)
    return splicer.old.edited(splicer.edits.values()), splicer.unused


class _Splicer:
    def __init__(self, source: str, reply: str) -> None:
        old_tree = parse_python(source)
        new_tree = parse_python(reply)
        assert old_tree and new_tree
        self.old = SourceLines(source)
        self.new = SourceLines(reply)
        self.module = old_tree.body
        self.offered = new_tree.body
        self.edits: dict[ast.stmt, LineEdit] = {}  # of two for one statement, the later holds
        self.unused: list[str] = []
        self._used_names = _names_used_by_functions(self.offered)
        self._examples = _trailing_examples(self.offered, self.module)

    def take(self, statement: ast.stmt, among: list[ast.stmt]) -> None:
        """Find the statement its place among those of the module or of a class."""
        twin = _find_twin(statement, among)
        if (
            isinstance(twin, ast.ClassDef)
            and isinstance(statement, ast.ClassDef)
            and _is_block(twin)
        ):
            self._take_class(statement, twin)
            return
        existing = [*among, twin] if twin else among
        if ast.dump(statement) in map(ast.dump, existing) or _is_stub(statement):
            return
        name = _name_of(statement)
        is_new_function = isinstance(statement, Function) and not name.startswith("test")
        if twin and statement not in self._examples:
            new_lines = self._in_place_of(twin, statement)
            self.edits[twin] = LineEdit(start_of(twin), end_of(twin), new_lines)
        elif name in self._used_names or is_new_function:
            self.edits[statement] = self._add(statement, among, last=among is not self.module)
        elif _imported_by(statement) & self._missing_names():
            self.edits[statement] = self._add(statement, among, last=False)
        else:
            self.unused.append("".join(self.new.of(statement)).strip())

    def _take_class(self, new: ast.ClassDef, old: ast.ClassDef) -> None:
        if _is_block(new) and _dump_header(new) not in ([], _dump_header(old)):
            header = self.new.lines[start_of(new) : start_of(new.body[0])]
            self.edits[old] = LineEdit(start_of(old), start_of(old.body[0]), header)
        for member in new.body:
            self.take(member, old.body)

    def _missing_names(self) -> set[str]:
        """The names that the reply's functions use, and the file does not have."""
        missing = set(self._used_names)
        for statement in self.module:
            missing -= {_name_of(statement), *_imported_by(statement)}
        return missing

    def _in_place_of(self, old: ast.stmt, new: ast.stmt) -> list[str]:
        """The new statement's lines. Decorators and a docstring that the model did not copy stay."""
        lines = _reindent(new, self.new, self.old.margin_of(old))
        if not (isinstance(old, Function) and isinstance(new, Function)):
            return lines
        docstring = ast.get_docstring(old)
        if docstring and self.new.begins_its_line(new.body[0]):
            start = start_of(new.body[0]) - start_of(new)
            own_docstring = _reindent(old.body[0], self.old, margin_of(lines[start]))
            if ast.get_docstring(new) == docstring:  # the copy may stand at another depth
                lines[start : end_of(new.body[0]) - start_of(new)] = own_docstring
            elif not ast.get_docstring(new):
                while lines[start - 1].lstrip().startswith("#"):
                    start -= 1
                lines[start:start] = own_docstring
        decorators = [] if new.decorator_list else self.old.lines[start_of(old) : old.lineno - 1]
        return [*decorators, *lines]

    def _add(self, statement: ast.stmt, among: list[ast.stmt], *, last: bool) -> LineEdit:
        """A method goes last, an import below the others, and the rest before the first definition."""
        lines = _reindent(statement, self.new, self.old.margin_of(among[0]))
        if last:
            return _insert_at(end_of(among[-1]), ["\n", *lines])
        first = next(other for other in among if isinstance(other, Function | ast.ClassDef))
        above = among[: among.index(first)]
        is_import = bool(_imported_by(statement))
        if is_import:
            above = [other for other in above if _imported_by(other) or _is_stub(other)]
        if not above:
            return _insert_at(start_of(among[0]), [*lines, "\n", "\n"])
        return _insert_at(end_of(above[-1]), lines if is_import else ["\n", "\n", *lines])


def _insert_at(index: int, lines: list[str]) -> LineEdit:
    return LineEdit(index, index, lines)


def _names_used_by_functions(body: list[ast.stmt]) -> set[str]:
    names = set()
    for function in functions_in(body):
        for node in ast.walk(function):
            if isinstance(node, ast.Name):
                names.add(node.id)
            elif isinstance(node, ast.Attribute):
                names.add(node.attr)
    return names


def _name_of(statement: ast.stmt) -> str:
    """The name that a definition or a plain assignment gives, or ""."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return getattr(statement, "name", "")


def _imported_by(statement: ast.stmt) -> set[str]:
    aliases = statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else []
    return {alias.asname or alias.name.partition(".")[0] for alias in aliases}


def _is_stub(statement: ast.stmt) -> bool:
    """Whether it is a docstring or a placeholder, or a function with nothing else."""
    if isinstance(statement, Function):
        return all(map(_is_stub, statement.body))
    if isinstance(statement, ast.Raise):
        return "NotImplementedError" in ast.dump(statement)
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)


def _trailing_examples(offered: list[ast.stmt], module: list[ast.stmt]) -> list[ast.stmt]:
    """What follows a reply's last definition, if it tries the code out."""
    definitions = [x for x in offered if isinstance(x, Function | ast.ClassDef)]
    tail = offered[offered.index(definitions[-1]) + 1 :] if definitions else []
    in_the_file = set(map(ast.dump, module))
    for statement in tail:
        if not (_name_of(statement) or _is_stub(statement) or ast.dump(statement) in in_the_file):
            return tail
    return []


def _is_block(definition: ast.ClassDef) -> bool:
    """Whether the class's body begins on a line of its own."""
    return definition.body[0].lineno > definition.lineno


def _dump_header(definition: ast.ClassDef) -> list[str]:
    parts = (*definition.decorator_list, *definition.bases, *definition.keywords)
    return list(map(ast.dump, parts))


def _decorators_of(statement: ast.stmt) -> list[str]:
    return list(map(ast.unparse, getattr(statement, "decorator_list", ())))


def _find_twin(statement: ast.stmt, among: list[ast.stmt]) -> ast.stmt | None:
    """The old statement of the same name. Of a getter and a setter, it has the same decorators."""
    name = _name_of(statement)
    namesakes = [other for other in among if name and _name_of(other) == name]
    if not namesakes and isinstance(statement, Function):  # a method may come without its class
        methods: list[ast.stmt] = [other for other in functions_in(among) if other.name == name]
        namesakes = methods if len(methods) == 1 else []
    decorators = _decorators_of(statement)
    alike = [other for other in namesakes if _decorators_of(other) == decorators]
    is_accessor = any(decorator.endswith((".setter", ".deleter")) for decorator in decorators)
    candidates = alike if alike or is_accessor else namesakes
    return candidates[-1] if candidates else None


def _reindent(statement: ast.stmt, source: SourceLines, margin: str) -> list[str]:
    """The statement's lines at another depth. Those within a string stay as they are."""
    within_strings: set[int] = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Constant | ast.JoinedStr):
            within_strings.update(range(node.lineno, node.end_lineno or 0))
    old_margin = source.margin_of(statement)
    lines = []
    for index, line in enumerate(source.of(statement), start_of(statement)):
        stays = index in within_strings or not line.strip()
        lines.append(line if stays else margin + line.removeprefix(old_margin))
    return lines
