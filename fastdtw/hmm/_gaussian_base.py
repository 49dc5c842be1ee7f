"""The settings and the initialization that `GaussianHMM` and `GMMHMM` share."""

import numpy as np

from fastdtw._inputs.scalars import check_choice, check_real
from fastdtw._models.errors import make_not_fitted_error
from fastdtw._models.scale import RobustScale
from fastdtw._typing import FloatArray
from fastdtw.hmm._base import HiddenMarkovModel
from fastdtw.hmm._emissions import covariance
from fastdtw.hmm._emissions.gaussian import GaussianEmissions
from fastdtw.hmm._sequences import Sequences


class BaseGaussianHMM(HiddenMarkovModel):
    """A model whose emissions consist of normal distributions, one per state or per mixture component."""

    covariance_type: str
    min_covar: float | None

    @property
    def n_features(self) -> int:
        """The number of channels in `means_`."""
        means = getattr(self, "means_", None)
        if means is None:
            raise make_not_fitted_error(
                f"this {type(self).__name__} is not fitted, so it has no n_features: call fit, or set means_"
            )
        return np.shape(means)[-1]

    @n_features.setter
    def n_features(self, value: int) -> None:
        """Ignore `value`: code written for hmmlearn often sets it together with `means_`, which determines it."""

    def estimate_statistics_size(self, sequences: Sequences) -> int:
        """Return the size of one scatter matrix, or of its diagonal."""
        channel_count = sequences.frames.shape[1]
        return channel_count**2 if self._validate_covariance_type() in covariance.MATRIX_TYPES else channel_count

    def _validate_covariance_type(self) -> str:
        check_choice(self.covariance_type, "covariance_type", covariance.COVARIANCE_TYPES)
        return self.covariance_type

    def _validate_means(self) -> FloatArray:
        """Return a copy of `means_` with one row per normal distribution."""
        raise NotImplementedError

    def _validate_covariances(self, channel_count: int) -> FloatArray:
        """Return an expanded copy of `covars_` with one entry per normal distribution."""
        raise NotImplementedError

    def _build_gaussians(self, group_count: int) -> GaussianEmissions:
        covariance_type = self._validate_covariance_type()
        means = self._validate_means()
        return GaussianEmissions(covariance_type, means, self._validate_covariances(means.shape[1]), group_count)

    def _initialize_gaussians(
        self, sequences: Sequences, init_params: str, distribution_count: int, group_count: int
    ) -> GaussianEmissions:
        """Create normal distributions with the data's center and scale, except for preset parameters."""
        covariance_type = self._validate_covariance_type()
        min_covar = self.min_covar
        if min_covar is not None:
            min_covar = check_real(min_covar, "min_covar", minimum=0, maximum=1e300)
        robust = RobustScale.from_frames(sequences.frames, sequences.lengths, "X")
        floor = robust.compute_variance_floor(min_covar)
        if covariance_type == "spherical" and robust.scale.any():
            # The shared variance must satisfy the floor of every channel that is not constant.
            floor = np.full_like(floor, floor[robust.scale > 0].max())

        means = np.tile(robust.center, (distribution_count, 1)) if "m" in init_params else self._validate_means()
        self._check_channel_count(sequences.frames, means.shape[1])
        if "c" in init_params:
            variances = np.maximum(robust.scale**2, floor)
            if covariance_type == "spherical":
                variances = np.full_like(variances, variances.max())
            covariances = np.tile(variances, (distribution_count, 1))
            if covariance_type in covariance.MATRIX_TYPES:
                covariances = covariance.to_matrices(covariances)
        else:
            covariances = self._validate_covariances(means.shape[1])
            if min_covar is None:
                floor = covariance.relax_floor(covariances, floor)
            if "c" in self._validate_codes("params"):  # EM is monotonic only from parameters that satisfy the floor
                covariances = covariance.apply_floor(covariances, covariance_type, floor)
        offset = robust.offset if robust.offset.any() else None
        return GaussianEmissions(covariance_type, means, covariances, group_count, offset, floor)
