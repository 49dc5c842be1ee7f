"""The search and streaming interfaces check column names against the metric's channel order."""

import numpy as np
import pandas as pd
import pytest

from fastdtw import find_discords, find_motifs, find_subsequences
from fastdtw.metrics import PointMetric
from fastdtw.streaming import OnlineAligner, StreamMatcher

TRACK = pd.DataFrame(np.random.default_rng(0).uniform(0, 50, (20, 2)), columns=["lat", "lon"])
CALLS = {
    "query": lambda x, dist: find_subsequences(x[:4], x.to_numpy(), dist=dist),
    "series": lambda x, dist: find_subsequences(x.to_numpy()[:4], x, dist=dist),
    "motifs": lambda x, dist: find_motifs(x, 4, dist=dist, znormalize=False),
    "discords": lambda x, dist: find_discords(x, 4, dist=dist, znormalize=False),
    "aligner_reference": lambda x, dist: OnlineAligner(x, dist=dist),
    "aligner_chunk": lambda x, dist: OnlineAligner(x.to_numpy(), dist=dist).update(x),
    "aligner_row": lambda x, dist: OnlineAligner(x.to_numpy(), dist=dist).update(x.iloc[0]),
    "matcher_queries": lambda x, dist: StreamMatcher([x], max_distance=1, dist=dist),
    "matcher_chunk": lambda x, dist: StreamMatcher([x.to_numpy()], max_distance=1, dist=dist).update(x),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("dist", "message"),
    [
        ("haversine", r"needs \(latitude, longitude\)"),
        (PointMetric(weights=pd.Series({"lat": 1.0, "lon": 2.0})), "dist's weights"),
    ],
)
def test_metric_swapped_columns_raise(name, dist, message):
    CALLS[name](TRACK, dist)
    with pytest.raises(ValueError, match=message):
        CALLS[name](TRACK[["lon", "lat"]], dist)
