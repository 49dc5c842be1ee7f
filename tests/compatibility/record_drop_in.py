"""Record the results of pure-Python fastdtw 0.3.4 on seeded inputs, so that the tests need not install it.

    pip install --no-deps --target old fastdtw==0.3.4
    python tests/compatibility/record_drop_in.py old/fastdtw/fastdtw.py

With --compare N, record nothing and compare this package with 0.3.4 on N cases.
"""

import argparse
import hashlib
import json
import runpy
from itertools import accumulate
from pathlib import Path
from random import Random

OUTPUTS_PATH = Path(__file__).with_name("data") / "outputs-0.3.4.json"
RECORDED_CASE_COUNT = 600


def generate_case(seed):
    """Return two different series and a radius. Only `random()` is used, which is stable across Python versions."""
    draw_uniform = Random(seed).random

    def draw_integer(limit):
        return int(draw_uniform() * limit)

    def draw_series(usual_kind):
        length = 1 + draw_integer([3, 12, 40, 130, 300][draw_integer(5)])
        kind = usual_kind if draw_uniform() < 0.8 else draw_integer(4)
        if kind == 0:
            return list(accumulate(draw_uniform() - 0.5 for _ in range(length)))
        if kind == 1:
            return [draw_integer(4) for _ in range(length)]
        if kind == 2:
            return [draw_integer(30) * 0.1 for _ in range(length)]
        return [draw_integer(3)] * length

    usual_kind = draw_integer(4)
    x = y = draw_series(usual_kind)
    while x == y:
        y = draw_series(usual_kind)
    return x, y, 1 + draw_integer([1, 3, 30][draw_integer(3)])


def run_case(fastdtw, dtw, seed):
    """Return the distance in hexadecimal and a digest of the path. Every tenth case uses exact DTW."""
    x, y, radius = generate_case(seed)
    distance, path = dtw(x, y) if seed % 10 == 0 else fastdtw(x, y, radius)
    return f"{float(distance).hex()} {hashlib.sha256(repr(path).encode()).hexdigest()[:12]}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("legacy_path", help="the path of 0.3.4's fastdtw.py")
    parser.add_argument("--compare", type=int, metavar="N")
    arguments = parser.parse_args()
    legacy = runpy.run_path(arguments.legacy_path)
    case_count = arguments.compare or RECORDED_CASE_COUNT
    expected = [run_case(legacy["fastdtw"], legacy["dtw"], seed) for seed in range(case_count)]
    if arguments.compare:
        from fastdtw import dtw, fastdtw

        failed_seeds = [seed for seed, result in enumerate(expected) if run_case(fastdtw, dtw, seed) != result]
        print(f"{len(failed_seeds)} of {case_count} cases differ", *failed_seeds[:20])
        raise SystemExit(bool(failed_seeds))
    OUTPUTS_PATH.write_text(json.dumps(expected, indent=0) + "\n")
