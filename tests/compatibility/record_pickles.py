"""Record pickles of every public class and function of the installed release, with the results that it gives.

Run this once per release, under the oldest supported NumPy and scikit-learn: pickles written by NumPy 2 do not load on
every NumPy 1.26. It does not overwrite an existing recording. Each object is pickled separately, so that a missing
optional dependency affects only the objects that need it.
"""

import lzma
import pickle
import pkgutil
from importlib import import_module
from pathlib import Path

import numpy as np
from pickle_cases import QUERY_FORMS, VALUES, ExponentialHMM, fit_model, query_model, query_value
from sklearn.base import clone

import fastdtw
from fastdtw import estimators, hmm, steps, windows
from fastdtw.stochastic import StochasticDTW
from fastdtw.torch import SoftDTWLoss

PROTOCOL = 4
SUBMODULES = [name for _, name, _ in pkgutil.iter_modules(fastdtw.__path__) if name[0] != "_" and name != "fastdtw"]


def collect_public_callables():
    """Return every public class and function, keyed by "module:name"."""
    exports = {"fastdtw": [name for name in dir(fastdtw) if not name.startswith("_")]}
    exports |= {f"fastdtw.{name}": import_module(f"fastdtw.{name}").__all__ for name in SUBMODULES}
    values = {
        f"{module}:{name}": getattr(import_module(module), name) for module, names in exports.items() for name in names
    }
    return {key: value for key, value in values.items() if callable(value) and value.__module__.startswith("fastdtw")}


def make_models():
    """Yield a label, an unfitted model and the input forms to fit it on."""
    band = windows.Band(2)
    for model in (
        estimators.DTWKNeighborsClassifier(3, window=band, steps=steps.StepPattern.named("symmetric2")),
        estimators.DTWKNeighborsClassifierCV(),
        estimators.DTWKNeighborsRegressor(2, weights="distance", window=windows.Itakura()),
        estimators.DTWTransformer(dist="euclidean", steps=steps.MSM(0.5)),
        estimators.DTWKMeans(2, window=band, random_state=0),
        estimators.DTWKMedoids(2, random_state=0),
        estimators.SeriesScaler(),
        estimators.SeriesDerivative(),
        estimators.HMMClassifier(2, random_state=0),
        estimators.StochasticDTWClassifier(),
        StochasticDTW(),
    ):
        yield type(model).__name__, model, [form for form in QUERY_FORMS if form != "one_channel"]
    yield "DTWKNeighborsClassifierCV-penalty", estimators.DTWKNeighborsClassifierCV("penalty"), ["array"]
    for name in ("lcss", "edr", "wdtw"):  # a name selects the defaults of the release
        for model in (
            estimators.DTWKNeighborsClassifier(3, steps=name),
            estimators.DTWKNeighborsClassifierCV(steps=name),
            estimators.DTWKNeighborsRegressor(2, weights="distance", steps=name),
            estimators.DTWTransformer(steps=name),
            estimators.DTWKMedoids(2, steps=name, random_state=0),
        ):
            yield f"{type(model).__name__}-{name}", model, ["rows"]
    yield "DTWKMeans-wdtw", estimators.DTWKMeans(2, steps="wdtw", random_state=0), ["rows"]
    yield "SeriesScaler-pandas", estimators.SeriesScaler().set_output(transform="pandas"), ["rows"]
    template = hmm.GMMHMM(2, 2, n_init=1, random_state=0)
    yield "HMMClassifier-GMMHMM", estimators.HMMClassifier(model=template), ["array"]

    options = {"n_init": 1, "random_state": 0}
    for model in (hmm.GaussianHMM(2, **options), hmm.GMMHMM(2, 2, **options), hmm.PoissonHMM(2, **options)):
        yield type(model).__name__, model, ["array", "tables", "seconds"]
    for covariance_type in ("full", "tied", "spherical"):
        yield f"GaussianHMM-{covariance_type}", hmm.GaussianHMM(2, covariance_type, **options), ["array"]
        yield f"GMMHMM-{covariance_type}", hmm.GMMHMM(2, 2, covariance_type=covariance_type, **options), ["array"]
    yield "CategoricalHMM", hmm.CategoricalHMM(2, **options), ["one_channel"]
    yield "CategoricalHMM-n_features", hmm.CategoricalHMM(2, n_features=30, **options), ["one_channel"]
    yield "ExponentialHMM", ExponentialHMM(2, **options), ["one_channel"]


def make_values():
    """Return instances of the public classes that are not models."""
    x, y = VALUES[:2].astype(float)
    moves = [steps.Move(1, 1), steps.Move(0, 1, 2, np.arange(8)), steps.Move(2, 1, via=[(1, 0, 1)])]
    all_windows = [
        windows.Band(2),
        windows.Band(fraction=0.2),
        windows.Itakura(1.5),
        windows.Multiscale(2),
        windows.Abstraction(1),
        windows.Window([0] * 4 + [3] * 4, [5] * 4 + [8] * 4),
    ]
    return [
        *all_windows,
        *moves,
        steps.StepPattern(moves, "n"),
        steps.StepPattern.named("asymmetricP1"),
        steps.rabiner_juang(4, "c"),
        *(measure(0.5) for measure in (steps.ADTW, steps.WDTW, steps.MSM, steps.ERP)),
        *(measure(9.0) for measure in (steps.LCSS, steps.EDR, steps.SoftDTW, steps.SoftDivergence)),
        steps.TWE(0.25, 2.0),
        steps.Frechet(),
        *(fastdtw.align(x, y, window=window) for window in (None, *all_windows)),
        fastdtw.align(x[:4], y, steps="asymmetric", open_begin=True, open_end=True),
        *fastdtw.find_subsequences(x[:3], y, 2),
        hmm.forced_align(-x, [1, 1]),
        StochasticDTW().fit(VALUES).state_graph(),
        SoftDTWLoss(),
        SoftDTWLoss(0.5, False, windows.Band(2), dist="euclidean"),
        *(measure() for measure in (steps.LCSS, steps.EDR, steps.WDTW)),
    ]


def record_release():
    """Return the recording: `callables` maps keys to pickles, and the other entries also hold expected results."""
    callables = {key: pickle.dumps(value, PROTOCOL) for key, value in collect_public_callables().items()}
    models = {}
    for label, template, forms in make_models():
        for form in forms:
            model = fit_model(clone(template), form)
            models[f"{label}-{form}"] = (pickle.dumps(model, PROTOCOL), form, query_model(model, form))
    values = {
        f"{type(value).__name__}-{index}": (pickle.dumps(value, PROTOCOL), query_value(value))
        for index, value in enumerate(make_values())
    }
    return {"callables": callables, "models": models, "values": values}


if __name__ == "__main__":
    recording = record_release()
    with lzma.open(Path(__file__).with_name("data") / f"pickles-{fastdtw.__version__}.xz", "xb") as file:
        pickle.dump(recording, file, PROTOCOL)
