"""The four covariance types: their shapes, validation and variance floor.

The compact form is the one that users set. The expanded form, used internally, has one entry per distribution:
(K, d) variances for "spherical" and "diag", and (K, d, d) matrices for "tied" and "full".
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from fastdtw._inputs.series import to_finite_array
from fastdtw._models.gaussians import map_matrices
from fastdtw._typing import FloatArray

COVARIANCE_TYPES = ("spherical", "diag", "tied", "full")
MATRIX_TYPES = ("tied", "full")

_ASYMMETRY_TOLERANCE = 1e-6
_MIN_RESIDUAL_FRACTION = 1e-12  # of a channel's variance, given the others; with less, factorization may fail


def get_compact_shape(covariance_type: str, state_count: int, channel_count: int) -> tuple[int, ...]:
    """Return the shape in which users set covariances of this type."""
    return {
        "spherical": (state_count,),
        "diag": (state_count, channel_count),
        "tied": (channel_count, channel_count),
        "full": (state_count, channel_count, channel_count),
    }[covariance_type]


def count_parameters(covariance_type: str, state_count: int, channel_count: int, group_count: int) -> int:
    """Count the free covariance parameters. `group_count` is the number of distinct tied matrices."""
    triangle_size = channel_count * (channel_count + 1) // 2
    return {
        "spherical": state_count,
        "diag": state_count * channel_count,
        "tied": group_count * triangle_size,
        "full": state_count * triangle_size,
    }[covariance_type]


def to_compact(covariances: FloatArray, covariance_type: str) -> FloatArray:
    """Convert expanded covariances to the compact form."""
    if covariance_type == "spherical":
        return covariances[:, 0]
    if covariance_type == "tied":
        return covariances[0]
    return covariances


def to_expanded(compact: FloatArray, covariance_type: str, state_count: int, channel_count: int) -> FloatArray:
    """Convert compact covariances to the expanded form."""
    if covariance_type == "spherical":
        return np.repeat(compact[:, None], channel_count, axis=1)
    if covariance_type == "tied":
        return np.repeat(compact[None], state_count, axis=0)
    return compact


def to_matrices(covariances: FloatArray) -> FloatArray:
    """Convert expanded covariances to (K, d, d) matrices."""
    return covariances if covariances.ndim == 3 else covariances[:, :, None] * np.eye(covariances.shape[1])


def get_variances(covariances: FloatArray) -> FloatArray:
    """Return the (K, d) diagonals of expanded covariances."""
    return covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)


def validate_covariances(values: Any, covariance_type: str, state_count: int, channel_count: int) -> FloatArray:
    """Return the expanded form of compact covariances, or of (K, d, d) matrices with this type's structure."""
    array = to_finite_array(values, "covars_")
    compact_shape = get_compact_shape(covariance_type, state_count, channel_count)
    if covariance_type == "spherical":
        array = _remove_repeats(array, state_count, channel_count)
    if array.shape == compact_shape:
        covariances = to_expanded(array, covariance_type, state_count, channel_count)
    elif array.shape == (state_count, channel_count, channel_count):
        entries = array if covariance_type in MATRIX_TYPES else get_variances(array)
        covariances = to_expanded(to_compact(entries, covariance_type), covariance_type, state_count, channel_count)
        if not np.array_equal(to_matrices(covariances), array):
            raise ValueError(
                f"covars_ contains matrices that are not {covariance_type!r}; set covariance_type='full' to use them"
            )
    else:
        raise ValueError(
            f"covars_ must have shape {compact_shape} for covariance_type={covariance_type!r}, "
            f"n_components={state_count} and {channel_count} features, got {array.shape}"
        )
    check_positive_definite(covariances, "state {}".format)
    return covariances


def check_positive_definite(covariances: FloatArray, format_index: Callable[[int], str]) -> None:
    """Raise ValueError, naming the entry with `format_index`, unless all are symmetric and positive definite."""
    variances = get_variances(covariances)
    if variances.min() <= 0:
        location = format_index(int(variances.min(axis=1).argmin()))
        raise ValueError(f"covars_ must have positive variances, but {location} has {variances.min():g}")
    if covariances.ndim == 2:
        return
    correlations = _rescale_matrices(covariances, np.sqrt(variances))
    asymmetry = abs(correlations - correlations.transpose(0, 2, 1)).max(axis=(1, 2))
    if asymmetry.max() > _ASYMMETRY_TOLERANCE:
        raise ValueError(f"covars_ must be symmetric, but the matrix of {format_index(asymmetry.argmax())} is not")
    try:
        map_matrices(np.linalg.cholesky, correlations)
    except np.linalg.LinAlgError:
        location = format_index(int(np.linalg.eigvalsh(correlations)[:, 0].argmin()))
        raise ValueError(f"covars_ must be positive definite, but the matrix of {location} is not") from None


def apply_floor(covariances: FloatArray, covariance_type: str, floor: FloatArray) -> FloatArray:
    """Return the maximum-likelihood covariances of this type that are at least ``diag(floor)`` in every direction.

    This is the exact constrained optimum, so EM stays monotonic; adding to the diagonal would not preserve that.
    """
    if covariance_type == "spherical":
        return np.maximum(covariances.mean(axis=1, keepdims=True), np.full_like(covariances, floor.min()))
    if covariance_type == "diag":
        return np.maximum(covariances, floor)
    scales = np.sqrt(np.maximum(floor, _MIN_RESIDUAL_FRACTION * get_variances(covariances)))
    return map_matrices(_raise_eigenvalues, covariances, scales)


def relax_floor(covariances: FloatArray, floor: FloatArray) -> FloatArray:
    """Lower the (d,) `floor` until `covariances` satisfy it."""
    floor = np.minimum(floor, get_variances(covariances).min(axis=0))
    if covariances.ndim == 2:
        return floor
    scales = np.sqrt(floor)[None]
    deficits = map_matrices(lambda matrices: _compute_eigenvalue_deficits(matrices, scales)[0], covariances)
    return floor * max(1 - deficits.max(), _MIN_RESIDUAL_FRACTION)


def _raise_eigenvalues(matrices: FloatArray, scales: FloatArray) -> FloatArray:
    """Raise the eigenvalues of `matrices`, with channels divided by `scales`, to at least 1."""
    with suppress(np.linalg.LinAlgError):  # the usual case needs only this much faster factorization
        np.linalg.cholesky(_rescale_matrices(matrices, scales) - np.eye(scales.shape[1]))
        return matrices
    deficits, eigenvectors = _compute_eigenvalue_deficits(matrices, scales)
    corrections = scales[:, :, None] * eigenvectors * np.sqrt(deficits)[:, None, :]
    return matrices + corrections @ corrections.transpose(0, 2, 1)


def _compute_eigenvalue_deficits(matrices: FloatArray, scales: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return ``max(1 - eigenvalue, 0)`` and the eigenvectors of `matrices`, with channels divided by `scales`."""
    # Only the largest eigenvalues are computed accurately, so the small ones are obtained from an inverse.
    inverses = np.linalg.inv(_rescale_matrices(matrices, scales) + np.eye(scales.shape[1]))
    inverse_eigenvalues, eigenvectors = np.linalg.eigh(inverses)
    return 2 - 1 / np.maximum(inverse_eigenvalues, 0.5), eigenvectors


def _rescale_matrices(matrices: FloatArray, scales: FloatArray) -> FloatArray:
    return matrices / scales[:, :, None] / scales[:, None, :]


def _remove_repeats(array: FloatArray, state_count: int, channel_count: int) -> FloatArray:
    """Undo hmmlearn's repetition of each trained spherical variance, or its matrix, once per channel."""
    if array.shape == (state_count, channel_count):
        repeats = array
    elif array.shape == (state_count * channel_count, channel_count, channel_count):
        repeats = array.reshape(state_count, channel_count, channel_count, channel_count)
    else:
        return array
    return repeats[:, 0] if (repeats == repeats[:, :1]).all() else array
