"""Tests of the import rules that import-linter's layer contract cannot express."""

import ast
from collections import Counter
from pathlib import Path

import fastdtw

PACKAGE_DIRECTORY = Path(fastdtw.__file__).parent
TEST_DIRECTORY = Path(__file__).parents[1]


def parse_imports(path):
    """Yield each imported name as the list of its dotted components."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*(node.module or "").split("."), alias.name] for alias in node.names)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_subpackages_import_no_private_names_from_each_other():
    # `fastdtw._inputs` is private to all of fastdtw, but `fastdtw.hmm._gaussian` is private to hmm.
    violations = [
        f"{path.relative_to(PACKAGE_DIRECTORY)} imports {'.'.join(components)}"
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        for components in parse_imports(path)
        if components[0] == "fastdtw"
        and components[1:2] != [path.relative_to(PACKAGE_DIRECTORY).parts[0]]
        and any(map(is_private, components[2:]))
    ]
    assert not violations, "\n".join(violations)


def test_test_modules_do_not_import_each_other():
    violations = [
        f"{path.relative_to(TEST_DIRECTORY)} imports {'.'.join(components)}"
        for path in TEST_DIRECTORY.rglob("*.py")
        for components in parse_imports(path)
        if any(component.startswith("test_") for component in components)
    ]
    assert not violations, "\n".join(violations)


def test_test_modules_have_unique_names():
    name_counts = Counter(path.name for path in TEST_DIRECTORY.rglob("test_*.py"))
    assert Path(__file__).name in name_counts
    assert [name for name, count in name_counts.items() if count > 1] == []
