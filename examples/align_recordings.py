"""
Align two long recordings
=========================

Transfer the bar lines of one performance to another, which has an introduction and a different tempo.

The recordings are synthetic chroma features: 12 channels at 50 frames per second. Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np

from fastdtw import align
from fastdtw.windows import Multiscale

FRAME_RATE = 50
BEAT_COUNT = 800
INTRO_BEAT_COUNT = 60
rng = np.random.default_rng(0)


def synthesize_performance(chords: np.ndarray, seconds_per_beat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames of one decaying chord per beat, and the onset of each beat in seconds."""
    lengths = np.rint(FRAME_RATE * seconds_per_beat).astype(int)
    frames = np.concatenate([np.outer(np.linspace(1, 0.2, n), chord) for chord, n in zip(chords, lengths, strict=True)])
    return frames + rng.normal(scale=0.05, size=frames.shape), (lengths.cumsum() - lengths) / FRAME_RATE


score = (rng.random((INTRO_BEAT_COUNT + BEAT_COUNT, 12)) < 0.3).astype(float)
studio, studio_beats = synthesize_performance(score[INTRO_BEAT_COUNT:], np.full(BEAT_COUNT, 0.5))
live, live_beats = synthesize_performance(score, 0.55 + 0.15 * np.sin(np.arange(len(score)) / 40))

# %%
# An open beginning lets the path skip the introduction. ``Multiscale`` keeps the time linear in the lengths; omit it
# for the exact path.

alignment = align(studio, live, dist="sqeuclidean", window=Multiscale(30), open_begin=True)
print(f"{len(studio):,} and {len(live):,} frames")
start_time = alignment.span[0] / FRAME_RATE
print(f"the piece starts at {start_time:.2f} s; the true start is {live_beats[INTRO_BEAT_COUNT]:.2f} s")

bars = studio_beats[::4]
transferred_bars = alignment.locate(bars * FRAME_RATE) / FRAME_RATE
errors = abs(transferred_bars - live_beats[INTRO_BEAT_COUNT::4])
print(f"{len(bars)} bar lines transferred, with a median error of {1000 * np.median(errors):.0f} ms")

_, ax = plt.subplots(layout="constrained")
ax.plot(transferred_bars[1:], 4 * 60 / np.diff(transferred_bars))
ax.axvspan(0, start_time, color="0.9", label="introduction")
ax.set(xlabel="time in the live recording (s)", ylabel="beats per minute", title="The live tempo, from the alignment")
ax.legend(loc="lower right")
plt.show()
