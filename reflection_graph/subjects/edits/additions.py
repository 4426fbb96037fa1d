"""Whether a revision of a file of tests only adds to it."""

import ast

from reflection_graph.documents.kinds.python_file import Function, PythonFile
from reflection_graph.documents.patterns import lazy_pattern

# A new test may need one more name in these.
_IMPORT = lazy_pattern(r"(?:import|from|use) |(?:const|let|var) .*\brequire\(")


def only_adds(old: str, new: str) -> bool:
    """Every old line stays in its order, but for imports. A function in Python stays as it is."""
    remaining = iter(new.split("\n"))
    kept = (line for line in old.split("\n") if line.strip() and not _IMPORT.match(line))
    return all(line in remaining for line in kept) and _functions(old) <= _functions(new)


def _functions(source: str) -> set[tuple[str, str]]:
    definitions = PythonFile(source).definitions.items()
    return {(name, ast.dump(node)) for name, node in definitions if isinstance(node, Function)}
