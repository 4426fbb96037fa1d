"""Python source, one function at a time: show some of it, and take in new versions."""

import ast
from collections.abc import Container, Iterator

import regex

from reflection_graph.kinds.code import parse_python
from reflection_graph.text import whole_lines

Function = ast.FunctionDef | ast.AsyncFunctionDef
Edit = tuple[int, int, list[str]]  # the lines from and to, and those that take their place


def functions(source: str) -> list[Function]:
    """Those of the module and of its classes."""
    tree = parse_python(source)
    return list(_functions(tree.body)) if tree else []


def _functions(body: list[ast.stmt]) -> Iterator[Function]:
    for node in body:
        if isinstance(node, Function):
            yield node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body)


def outline(source: str, whole: Container[str]) -> str:
    """With "..." for the body of each function that is not named. Docstrings stay."""
    lines, edits = _lines(source), list[Edit]()
    for node in functions(source):
        body = node.body[1:] if ast.get_docstring(node) else node.body
        if node.name not in whole and body and _begins_line(body[0], lines):
            edits.append((_first(body[0]), _end(node), [f"{_margin(body[0], lines)}...\n"]))
    return _edited(lines, edits)


def merged(source: str, reply: str) -> tuple[str, list[str]]:
    """The source with the reply's definitions in place of its own; and what was of no use."""
    old, new = parse_python(source), parse_python(reply)
    assert old and new
    lines, offered = _lines(source), _lines(reply)
    used = {x.id for f in _functions(new.body) for x in ast.walk(f) if isinstance(x, ast.Name)}
    used |= {
        x.attr for f in _functions(new.body) for x in ast.walk(f) if isinstance(x, ast.Attribute)
    }
    edits: dict[object, Edit] = {}
    unused, examples = list[str](), _examples(new.body, old.body)

    def take(node: ast.stmt, among: list[ast.stmt]) -> None:
        name, twin = _name(node), _twin(node, among)
        if isinstance(twin, ast.ClassDef) and isinstance(node, ast.ClassDef) and _is_block(twin):
            if _is_block(node) and _heritage(node) not in ([], _heritage(twin)):
                header = offered[_first(node) : _first(node.body[0])]
                edits[twin] = _first(twin), _first(twin.body[0]), header
            for member in node.body:
                take(member, twin.body)
        elif any(
            ast.dump(node) == ast.dump(other) for other in (*among, twin) if other
        ) or _is_stub(node):
            return
        elif twin and node not in examples:
            edits[twin] = _first(twin), _end(twin), _in_place_of(twin, lines, node, offered)
        elif name in used or (isinstance(node, Function) and not name.startswith("test")):
            edits[node] = _added(among, lines, node, offered, last=among is not old.body)
        elif _binds(node) & (used - {n for x in old.body for n in (_name(x), *_binds(x))}):
            edits[node] = _added(among, lines, node, offered, last=False)
        else:
            unused.append("".join(offered[_first(node) : _end(node)]).strip())

    for node in new.body:
        take(node, old.body)
    return _edited(lines, [*edits.values()]), unused


def _lines(source: str) -> list[str]:
    return whole_lines(source.rstrip("\n") + "\n")


def _edited(lines: list[str], edits: list[Edit]) -> str:
    lines = lines.copy()
    for start, end, new in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        lines[start:end] = new
    return "".join(lines).rstrip("\n")


def _first(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) - 1


def _end(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _margin(node: ast.stmt, lines: list[str]) -> str:
    line = lines[_first(node)]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _begins_line(node: ast.stmt, lines: list[str]) -> bool:
    return len(_margin(node, lines)) == node.col_offset


def _name(node: ast.stmt) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return getattr(node, "name", "")


def _binds(node: ast.stmt) -> set[str]:
    aliases = node.names if isinstance(node, ast.Import | ast.ImportFrom) else []
    return {alias.asname or alias.name.partition(".")[0] for alias in aliases}


def _is_stub(node: ast.stmt) -> bool:
    """A docstring or a placeholder, or a function with nothing else."""
    if isinstance(node, Function):
        return all(map(_is_stub, node.body))
    if isinstance(node, ast.Raise):
        return "NotImplementedError" in ast.dump(node)
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def _examples(body: list[ast.stmt], known: list[ast.stmt]) -> list[ast.stmt]:
    """What follows a reply's last definition, if it tries the code out."""
    defined = [i for i, node in enumerate(body) if isinstance(node, Function | ast.ClassDef)]
    tail, own = body[max(defined, default=len(body)) + 1 :], set(map(ast.dump, known))
    tries = any(not (_name(x) or _is_stub(x) or ast.dump(x) in own) for x in tail)
    return tail if tries else []


def _is_block(node: ast.ClassDef) -> bool:
    return node.body[0].lineno > node.lineno


def _heritage(node: ast.ClassDef) -> list[str]:
    return [ast.dump(part) for part in (*node.decorator_list, *node.bases, *node.keywords)]


def _twin(node: ast.stmt, among: list[ast.stmt]) -> ast.stmt | None:
    """Of a getter and its setter, the one with the same decorators. A method may come bare."""

    def decorators(other: ast.stmt) -> list[str]:
        return list(map(ast.dump, getattr(other, "decorator_list", ())))

    named = [other for other in among if _name(other) == _name(node) != ""]
    if not named and isinstance(node, Function):
        methods: list[ast.stmt] = [x for x in _functions(among) if x.name == node.name]
        named = methods if len(methods) == 1 else []
    if regex.search("attr='(?:setter|deleter)'", "".join(decorators(node))):
        named = [other for other in named if decorators(other) == decorators(node)]
    return max(reversed(named), key=lambda x: decorators(x) == decorators(node), default=None)


def _moved(node: ast.stmt, offered: list[str], margin: str) -> list[str]:
    """At another depth. The lines within a string stay as they are."""
    texts = (x for x in ast.walk(node) if isinstance(x, ast.Constant | ast.JoinedStr))
    inside = {line for x in texts for line in range(x.lineno, x.end_lineno or 0)}
    own, lines = _margin(node, offered), range(_first(node), _end(node))
    return [
        offered[n]
        if n in inside or not offered[n].strip()
        else margin + offered[n].removeprefix(own)
        for n in lines
    ]


def _in_place_of(twin: ast.stmt, lines: list[str], node: ast.stmt, offered: list[str]) -> list[str]:
    """Decorators and a docstring that the model did not trouble to copy stay."""
    new = _moved(node, offered, _margin(twin, lines))
    if not (isinstance(twin, Function) and isinstance(node, Function)):
        return new
    if (
        ast.get_docstring(twin)
        and not ast.get_docstring(node)
        and _begins_line(node.body[0], offered)
    ):
        body = _first(node.body[0]) - _first(node)
        while new[body - 1].lstrip().startswith("#"):
            body -= 1
        margin = regex.match(r"[ \t]*", new[body])
        new[body:body] = _moved(twin.body[0], lines, margin[0] if margin else "")
    return new if node.decorator_list else [*lines[_first(twin) : twin.lineno - 1], *new]


def _added(
    among: list[ast.stmt], lines: list[str], node: ast.stmt, offered: list[str], last: bool
) -> Edit:
    """An import goes below the others, a method last, and the rest before the first definition."""
    new = _moved(node, offered, _margin(among[0], lines))
    if last:
        return _end(among[-1]), _end(among[-1]), ["\n", *new]
    first = next(x for x in among if isinstance(x, Function | ast.ClassDef))
    above = [x for x in among[: among.index(first)] if not _binds(node) or _binds(x) or _is_stub(x)]
    if above:
        return _end(above[-1]), _end(above[-1]), new if _binds(node) else ["\n", "\n", *new]
    place = _first(among[0])
    return place, place, [*new, "\n", "\n"]
