"""A pattern is compiled on first use, so a fault in one would show only then."""

import pkgutil
from importlib import import_module

import reflection_graph
from reflection_graph.documents.patterns import _LazyPattern


def test_each_pattern_of_the_package_compiles():
    found = pkgutil.walk_packages(reflection_graph.__path__, "reflection_graph.")
    skipped = ("__main__", "studio", "serve")  # these start something
    modules = [import_module(x.name) for x in found if not x.name.endswith(skipped)]
    patterns = [x for module in modules for x in vars(module).values() if type(x) is _LazyPattern]
    assert len(patterns) > 300
    assert all(pattern.groups >= 0 for pattern in patterns)
