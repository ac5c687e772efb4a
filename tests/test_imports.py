"""Imports run one way, and the monitor does without PyTorch."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]


def is_within(module, package):
    return f"{module}.".startswith(f"{package}.")


def imports_of(path):
    """Every name that the file imports, also inside functions, with the packages above it."""
    package = ".".join(path.parent.relative_to(ROOT).parts)
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{base}.{alias.name}" for alias in node.names]
    return {name.rsplit(".", depth)[0] for name in names for depth in range(name.count(".") + 1)}


IMPORTS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): imports_of(path)
    for package in ("melstream", "streams")
    for path in (ROOT / package).rglob("*.py")
}


def reached_from(modules):
    reached, waiting = set(), set(modules)
    while waiting:
        reached |= waiting
        waiting = {name for module in waiting for name in IMPORTS.get(module, ())} - reached
    return reached


def test_the_library_never_imports_the_service():
    reached = reached_from(module for module in IMPORTS if is_within(module, "melstream"))

    assert "numba" in reached
    assert "streams" not in reached


def test_only_the_commands_that_train_a_model_can_reach_pytorch():
    training = {"streams.cli.evaluate", "streams.cli.museformer", "streams.cli._methods"}
    monitor = {module for module in IMPORTS if is_within(module, "streams")} - training

    assert "torch" in reached_from(training)
    assert "torch" not in reached_from(monitor)


def test_the_monitor_reaches_none_of_the_methods_that_are_only_evaluated():
    evaluated = {f"melstream.methods.{name}" for name in ("dtw_clusters", "fuzzy", "museformer", "validity")}

    assert evaluated <= reached_from(["streams.cli.evaluate"])
    assert not evaluated & reached_from(["streams.cli.serve", "streams.cli.scan"])


def test_the_rules_reach_no_database_queue_or_server():
    reached = reached_from(module for module in IMPORTS if is_within(module, "streams.rules"))

    assert {name for name in reached if name.count(".") == 1 and is_within(name, "streams")} == {
        "streams.rules",
        "streams.contract",
    }


def test_no_two_packages_import_each_other():
    def package_of(module):
        return ".".join(module.split(".")[:2])

    sorter = TopologicalSorter()
    for module, names in IMPORTS.items():
        sorter.add(package_of(module), *{package_of(name) for name in names & IMPORTS.keys()} - {package_of(module)})

    order = list(sorter.static_order())  # raises CycleError, which names the cycle

    assert order.index("melstream.midi") < order.index("melstream.search") < order.index("streams.monitor")
