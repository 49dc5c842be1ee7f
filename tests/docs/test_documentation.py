"""Run every example, docstring example and code block in the documentation, and check its links."""

import ast
import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastdtw

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES_WITH_CODE = [page for page in PAGES if "```python" in page.read_text("utf-8")]
PACKAGE_ROOT = Path(fastdtw.__file__).parent
PROMPT = re.compile(r"^\s*>>> (?!#)", re.MULTILINE)
SOURCES_WITH_EXAMPLES = [path for path in sorted(PACKAGE_ROOT.rglob("*.py")) if PROMPT.search(path.read_text("utf-8"))]
OPTIONAL_IMPORT = re.compile(r"^\s*(?:from|import) (?:fastdtw\.)?(aeon|hmmlearn|numba|tslearn|torch)\b", re.MULTILINE)
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
RELATIVE_LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)")


def run_script(script, working_directory):
    """Run `script` in a subprocess and return its standard output. Skip the test if an optional import is missing."""
    for package in set(OPTIONAL_IMPORT.findall(script.read_text("utf-8"))):
        pytest.importorskip(package)
    environment = os.environ | {"MPLBACKEND": "Agg"}
    result = subprocess.run(
        [sys.executable, script], cwd=working_directory, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def list_anchors(page):
    """Return the anchors that GitHub and MyST generate for the headings of `page`."""
    headings = re.findall(r"^#+ (.+)$", PYTHON_BLOCK.sub("", page.read_text("utf-8")), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_without_arguments_prints_output(example, tmp_path):
    if example.stem == "align_transcript":
        pytest.skip("this example needs a recording and downloads a model")
    assert run_script(example, tmp_path)


@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=lambda path: path.name)
def test_code_blocks_in_page_order_run_without_error(page, tmp_path):
    script = tmp_path / "code_blocks.py"
    script.write_text("\n".join(PYTHON_BLOCK.findall(page.read_text("utf-8"))), "utf-8")
    run_script(script, tmp_path)


def parse_doctests(path):
    """Parse every docstring in the source file `path` that has examples.

    doctest's own finder skips the methods of a class whose ``__module__`` is its public module.
    """
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ">>>" in (ast.get_docstring(node) or ""):
            name = getattr(node, "name", path.stem)
            yield doctest.DocTestParser().get_doctest(ast.get_docstring(node), {}, name, str(path), node.body[0].lineno)


@pytest.mark.parametrize("path", SOURCES_WITH_EXAMPLES, ids=lambda path: path.relative_to(PACKAGE_ROOT).as_posix())
def test_docstring_examples_in_source_file_pass(path):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("Agg")
    if path.is_relative_to(PACKAGE_ROOT / "torch"):
        pytest.importorskip("torch")
    runner = doctest.DocTestRunner(verbose=False)
    results = [runner.run(test) for test in parse_doctests(path)]
    pyplot.close("all")
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) == len(PROMPT.findall(path.read_text("utf-8")))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_relative_links_resolve_to_files_and_headings(page):
    for relative_path, anchor in RELATIVE_LINK.findall(PYTHON_BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / relative_path if relative_path else page
        assert target.exists(), f"{page.name} links to the missing file {relative_path}"
        if anchor:
            assert anchor in list_anchors(target), f"{page.name} links to the missing heading {target.name}#{anchor}"


@pytest.mark.parametrize("name", ["search", "genindex", "py-modindex"])
def test_page_names_reserved_by_sphinx_are_unused(name):
    assert not (ROOT / "docs" / f"{name}.md").exists()


def test_traced_call_in_architecture_names_defined_functions():
    page_text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    rows = re.findall(r"^\| \d+ \| `(.+?)` \| (.+?) \|", page_text, flags=re.MULTILINE)
    assert rows
    for path, function_names in rows:
        source = (ROOT / "fastdtw" / path).read_text("utf-8")
        for name in re.findall(r"`(\w+)`", function_names):
            assert re.search(rf"^\s*c?def\b[^(\n]* {name}\(", source, re.MULTILINE), f"{path} does not define {name}"
