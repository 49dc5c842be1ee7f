"""Select the best subsequences that do not overlap."""

from math import inf

import numpy as np

from fastdtw._typing import FloatArray, IndexArray

# Steadily improving candidates all stay pending. Beyond this many, they are classified only when their count has
# doubled, which keeps the total time linear.
_LARGE_BACKLOG_SIZE = 1 << 16


def compute_match_cutoff(starts: IndexArray, distances: FloatArray, k: int, exclusion: int, cutoff: float) -> float:
    """Lower `cutoff` to a distance that the kth match cannot exceed, given any subset of the candidates.

    One match cannot exclude two candidates that are ``2 * exclusion - 1`` apart, so k such candidates imply k matches.
    """
    (indices,) = (distances < cutoff).nonzero()
    for _ in range(k - 1):
        if len(indices):
            best_start = starts[indices[distances[indices].argmin()]]
            indices = indices[abs(starts[indices] - best_start) >= 2 * exclusion - 1]
    return float(distances[indices].min(initial=cutoff))


class MatchSelector:
    """Greedy selection of k subsequences of one length, from candidates that arrive in order of position.

    It accepts the best candidate, then the best that does not overlap it, and so on. Two candidates overlap if their
    starts are less than `exclusion` apart. Ties go to the earlier start.

    A candidate is pending while a future one could displace it, directly or through a chain of overlaps.
    """

    def __init__(self, k: int, exclusion: int, cutoff: float):
        self.matches: list[tuple[float, int]] = []  # (distance, start); sorted after the last candidates are added
        self.cutoff = cutoff  # No candidate above this distance can be accepted.
        # No pending candidate is accepted until `next_start` reaches this value.
        self.next_decision_start: float = inf
        self._k = k
        self._exclusion = exclusion
        self._pending_starts = np.empty(0, np.intp)
        self._pending_distances = np.empty(0)
        self._backlog_size = 0  # the pending count after the last classification

    @property
    def first_pending_start(self) -> int | None:
        """The earliest pending start, or None. All accepted candidates lie at least `exclusion` before it."""
        return int(self._pending_starts.min()) if len(self._pending_starts) else None

    def add_candidates(self, starts: IndexArray, distances: FloatArray, next_start: int | None) -> None:
        """Update `matches` and `cutoff`. `next_start` is the first start not yet searched, or None at the end."""
        starts = np.append(self._pending_starts, starts)
        distances = np.append(self._pending_distances, distances)
        if next_start is not None and _LARGE_BACKLOG_SIZE < len(starts) < 2 * self._backlog_size:
            self._pending_starts = starts
            self._pending_distances = distances
            return
        order = np.lexsort((starts, distances))
        order = order[distances[order] <= self.cutoff]
        starts = starts[order]
        distances = distances[order]
        accepted, provisional, pending = self._classify_candidates(starts, next_start)
        self.matches += zip(distances[accepted].tolist(), starts[accepted].tolist(), strict=True)
        self._pending_starts = starts[pending]
        self._pending_distances = distances[pending]
        self._backlog_size = len(pending)
        if next_start is None or len(self.matches) >= self._k:
            self.matches = sorted(self.matches)[: self._k]
        if len(self.matches) == self._k:
            self.cutoff = min(self.cutoff, self.matches[-1][0])
        # A match overlaps at most two provisional ones, so 2k - 1 of them guarantee k matches at least as good.
        if len(provisional) >= 2 * self._k - 1:
            self.cutoff = min(self.cutoff, float(distances[provisional[2 * self._k - 2]]))

    def _classify_candidates(
        self, starts: IndexArray, next_start: int | None
    ) -> tuple[list[int], list[int], list[int]]:
        """Return the ranks of the accepted, the provisional and the pending candidates, given `starts` best first.

        The provisional candidates are those that would be accepted if no more arrived.
        """
        accepted: list[int] = []
        provisional: list[int] = []
        pending: list[int] = []
        self.next_decision_start = inf
        if len(starts) == 0:
            return accepted, provisional, pending
        radius = self._exclusion - 1
        origin = int(starts.min()) - radius
        size = int(starts.max()) - origin + radius + 1
        overlaps_accepted = bytearray(size)
        overlaps_provisional = bytearray(size)
        overlaps_pending = bytearray(size)
        last_final_position = size if next_start is None else next_start - origin - self._exclusion
        ones = b"\1" * (2 * radius + 1)
        for rank, position in enumerate((starts - origin).tolist()):
            if overlaps_accepted[position]:
                continue
            exclusion_zone = slice(position - radius, position + radius + 1)
            if not overlaps_provisional[position]:
                overlaps_provisional[exclusion_zone] = ones
                provisional.append(rank)
            if position > last_final_position or overlaps_pending[position]:
                if not overlaps_pending[position]:
                    self.next_decision_start = min(self.next_decision_start, origin + position + self._exclusion)
                overlaps_pending[exclusion_zone] = ones
                pending.append(rank)
            else:
                overlaps_accepted[exclusion_zone] = ones
                accepted.append(rank)
        return accepted, provisional, pending
