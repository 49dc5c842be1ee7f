"""Configure Sphinx. The guides are Markdown; the API reference and the gallery are generated."""

import pkgutil
import re
import shutil
from importlib import import_module
from pathlib import Path

from numpydoc.xref import DEFAULT_LINKS
from sphinx_gallery.sorting import ExplicitOrder

import fastdtw
from fastdtw.steps import BaseSteps
from fastdtw.windows import BaseWindow

project = "fastdtw"
release = fastdtw.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx_gallery.gen_gallery"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
default_role = "py:obj"
myst_heading_anchors = 4
smartquotes = False  # smart quotes would corrupt string literals

html_theme = "furo"
html_title = f"fastdtw {release}"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["style.css"]

autodoc_typehints = "none"  # the docstrings give the types
numpydoc_show_class_members = False
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"  # except numpydoc_xref_aliases

# These examples start subprocesses, or need a recording and a model, so the gallery shows them without running them.
SKIPPED_EXAMPLES = ["align_transcript", "dask_distance_matrix"]
# The order follows the tasks on the front page. Examples without a figure come last.
GALLERY_ORDER = """align_recordings align_spoken_words plot_alignment find_beats find_pattern find_anomaly
    follow_performance cluster_countries classify_pixels score_pose cluster_trips cluster_series classify_motions
    train_forecaster train_encoder find_regimes forecast_interest_rates segment_animal_tracks recognize_speakers
    dtw_to_hmm measure_fastdtw_error measure_fastdtw_speed"""
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": rf"[/\\](?!{'|'.join(SKIPPED_EXAMPLES)})\w+\.py$",
    "within_subsection_order": ExplicitOrder([*(f"{name}.py" for name in GALLERY_ORDER.split()), "*"]),
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": 3600,
    "show_signature": False,
}

# The engine calls these members of windows and step patterns; they are not public API.
INTERNAL_MEMBERS = {*vars(BaseWindow), *vars(BaseSteps), "rule", "min_parameter"} - {"normalization", "normalizer"}
INTERNAL_MEMBERS |= {"channel_steps", "get_metric", "rule_parameters"}


def collect_public_names():
    """Map each public module to its public names."""
    names_by_module = {"fastdtw": [*fastdtw.__all__, *fastdtw._LAZY_ATTRIBUTES]}
    for _, name, _ in pkgutil.iter_modules(fastdtw.__path__):
        if not name.startswith("_") and name != "fastdtw":  # fastdtw.fastdtw only re-exports fastdtw and dtw
            names_by_module[f"fastdtw.{name}"] = import_module(f"fastdtw.{name}").__all__
    return names_by_module


PUBLIC_NAMES = collect_public_names()
QUALIFIED_NAMES = {name: f"{module}.{name}" for module, names in PUBLIC_NAMES.items() for name in names}
# numpydoc's default aliases link to other projects' documentation, which this build does not fetch.
numpydoc_xref_aliases = {word: word for word in DEFAULT_LINKS}
numpydoc_xref_aliases |= {name: qualified for name, qualified in QUALIFIED_NAMES.items() if name[0].isupper()}


def write_reference(app, config):
    """Write one page per public module, with a summary table of its public names."""
    directory = Path(app.srcdir, "reference")
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    for module, names in PUBLIC_NAMES.items():
        lines = [module, "=" * len(module), "", f".. automodule:: {module}", ""]
        lines += [".. autosummary::", "   :toctree: names", "   :signatures: none", ""]
        lines += [f"   {name}" for name in sorted(names, key=str.lower)]
        (directory / f"{module}.rst").write_text("\n".join(lines) + "\n", "utf-8")
    config.autosummary_generate = [
        f"reference/{module}.rst" for module in PUBLIC_NAMES
    ]  # includes pages new to a rebuild


def skip_member(app, what, name, member, skip, options):
    """Exclude internal members, and members inherited from other libraries."""
    module_name = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return skip or name in INTERNAL_MEMBERS or not module_name.startswith("fastdtw")


def rewrite_example_links(app, docname, source):
    """Redirect links to example scripts, which work in the repository, to their gallery pages."""
    source[0] = re.sub(r"\]\(\.\./examples/(\w+)\.py\)", r"](gallery/\1.rst)", source[0])


def resolve_unqualified_name(app, env, node, text):
    """Resolve a public name that a docstring uses without its module."""
    if node["refdomain"] == "py" and (target := QUALIFIED_NAMES.get(node["reftarget"])):
        return env.get_domain("py").resolve_xref(env, node["refdoc"], app.builder, "obj", target, node, text)
    return None


def setup(app):
    app.connect("config-inited", write_reference)
    app.connect("autodoc-skip-member", skip_member)
    app.connect("missing-reference", resolve_unqualified_name)
    app.connect("source-read", rewrite_example_links)
