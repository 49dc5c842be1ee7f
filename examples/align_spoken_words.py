"""
Align two spoken words
======================

Align two utterances of a word by the cosine similarity of their spectra.

This is Figure 3 of Chunsheng Fang, "From Dynamic Time Warping (DTW) to Hidden Markov Model (HMM)" (2009).
Pass two WAV files, or none to use a synthetic word at two speaking rates. Needs matplotlib.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from scipy.io import wavfile
from scipy.signal import resample_poly

from fastdtw import align
from fastdtw.plot import plot_path

SAMPLE_RATE = 8000  # both recordings are resampled to this, so that their spectra have the same bins
FRAME_LENGTH = 200  # 25 ms
HOP_LENGTH = 80  # 10 ms
BINS_PER_BAND = 4  # bands of 160 Hz, wide enough to blur the harmonics of the pitch
FORMANTS = [(300, 2300, 3000), (730, 1090, 2440), (300, 870, 2240), (530, 1840, 2480)]  # ee, ah, oo, eh; in Hz


def read_wav(path: str) -> np.ndarray:
    """Read a WAV file as a mono waveform at SAMPLE_RATE."""
    try:
        rate, samples = wavfile.read(path)
    except (OSError, ValueError) as error:
        raise SystemExit(f"cannot read {path} as a WAV file: {error}") from error
    if len(samples) * SAMPLE_RATE < FRAME_LENGTH * rate:
        min_duration_ms = 1000 * FRAME_LENGTH / SAMPLE_RATE
        raise SystemExit(f"{path} must last at least {min_duration_ms:g} ms, but has {len(samples)} samples")
    mono = samples.reshape(len(samples), -1).mean(axis=1, dtype=float)
    return resample_poly(mono - mono.mean(), SAMPLE_RATE, rate)  # 8-bit files are not centered on zero


def synthesize_word(durations: list[float], pitch: float, rng: np.random.Generator) -> np.ndarray:
    """Synthesize the vowels of FORMANTS in sequence, with `durations` in seconds and `pitch` in Hz."""
    time = np.arange(int(sum(durations) * SAMPLE_RATE)) / SAMPLE_RATE
    ends = np.cumsum(durations)
    knot_times = np.column_stack([ends - durations + 0.03, ends - 0.03]).ravel()
    formants = [np.interp(time, knot_times, np.repeat(track, 2)) for track in np.transpose(FORMANTS)]
    waveform = rng.normal(scale=0.05, size=len(time))
    for harmonic in np.arange(pitch, SAMPLE_RATE / 2, pitch):
        amplitude = sum(1 / (1 + ((harmonic - formant) / 90) ** 2) for formant in formants)
        waveform += amplitude * np.sin(2 * np.pi * harmonic * time)
    return waveform


def compute_spectrogram(samples: np.ndarray) -> np.ndarray:
    """Return the magnitude spectrogram, with shape (frames, bands)."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, FRAME_LENGTH)[::HOP_LENGTH]
    power = abs(np.fft.rfft(frames * np.hanning(FRAME_LENGTH))[:, 1:]) ** 2
    return np.sqrt(power.reshape(len(frames), -1, BINS_PER_BAND).sum(axis=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", metavar="WAV", help="two recordings, of any rates and channels")
    files = parser.parse_args().files
    if len(files) not in (0, 2):
        parser.error(f"expected two WAV files or none, got {len(files)}")
    if files:
        x, y = (compute_spectrogram(read_wav(path)) for path in files)
    else:
        rng = np.random.default_rng(0)
        x = compute_spectrogram(synthesize_word([0.15, 0.4, 0.15, 0.3], pitch=120, rng=rng))
        y = compute_spectrogram(synthesize_word([0.6, 0.3, 0.7, 0.4], pitch=130, rng=rng))

    # The cosine distance is 1 - similarity. Under symmetric2 all paths have the same total weight, so the
    # optimal path also has the highest mean similarity.
    options = {"dist": "cosine", "steps": "symmetric2"}
    alignment = align(x, y, **options)
    print(f"{len(x)} and {len(y)} frames; mean similarity along the path {1 - alignment.normalized_distance:.3f}")

    _, (left, right) = plt.subplots(1, 2, figsize=(12, 5.2), layout="constrained")
    plot_path(x, y, alignment, ax=left, **options).set_title("Cosine distance: dark is similar")
    plot_path(x, y, alignment, background="accumulated", ax=right, **options).set_title("Accumulated cost")
    plt.show()


if __name__ == "__main__":
    main()
