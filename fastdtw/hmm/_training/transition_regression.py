"""Training of transition covariates: EM whose M-step is one Newton step of a softmax regression per source state."""

from dataclasses import dataclass, fields, replace

import numpy as np

from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import FloatArray
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._covariate_chain import CovariateChain, CovariateStatistics, normalize_logits
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._training.em import Run, Trainer

# A normal prior with standard deviation 10 on each coefficient of the whitened covariates. It is negligible unless a
# covariate predicts some transition perfectly, in which case the maximum-likelihood estimate would be infinite.
_PRIOR_PRECISION = 0.01
_INTERCEPT_DAMPING = 1e-6  # the Hessian is singular, because a softmax ignores a common shift
_MAX_STEP_HALVINGS = 30
_MAX_SEARCH_WEIGHT_COUNT = 256  # intercepts and coefficients; with more, Newton steps would dominate a search
_RESTART_SMOOTHING = 0.3  # the weight of uniform transitions when a run from such a search gets coefficients
_MIN_RELATIVE_EIGENVALUE = 1e-12  # a direction with less variance is a linear dependence among the covariates
_MIN_LOG_PROBABILITY = -690.0  # keeps a possible transition from underflowing to a structural zero


@dataclass(frozen=True, eq=False)
class Whitening:
    """An affine map from p covariates to r uncorrelated ones of unit variance, without constant or redundant ones."""

    means: FloatArray  # (p,)
    projection: FloatArray  # (p, r)
    loadings: FloatArray  # (p, r); covariates = means + whitened @ loadings.T

    @classmethod
    def from_covariates(cls, covariates: FloatArray) -> "Whitening":
        """Estimate the map from (frames, p) `covariates`."""
        is_constant = np.ptp(covariates, axis=0) == 0
        means = np.where(is_constant, covariates[0], covariates.mean(axis=0))
        centered = covariates - means
        scales = np.where(is_constant, 1, abs(centered).max(axis=0))
        centered /= scales
        variances, directions = np.linalg.eigh(centered.T @ centered / len(centered))
        directions[is_constant] = 0  # removes rounding errors
        is_retained = variances > _MIN_RELATIVE_EIGENVALUE * variances.max()
        directions = directions[:, is_retained]
        standard_deviations = np.sqrt(variances[is_retained])
        return cls(
            means,
            directions / standard_deviations / scales[:, None],
            directions * standard_deviations * scales[:, None],
        )

    def transform_block(self, block: Sequences) -> Sequences:
        """Return `block` with whitened transition covariates."""
        assert block.transition_covariates is not None
        centered = block.transition_covariates - self.means
        centered[block.offsets] = 0  # these rows drive no transition, and may be NaN
        return replace(block, transition_covariates=centered @ self.projection)


class TrainableChain(CovariateChain):
    """A chain on whitened covariates, with the Dirichlet `pseudocounts` of its transitions at their mean."""

    def __init__(
        self, start: FloatArray, transitions: FloatArray, coefficients: FloatArray, pseudocounts: FloatArray | None
    ):
        super().__init__(start, transitions, coefficients, np.zeros(coefficients.shape[2]))
        self.pseudocounts = pseudocounts

    def compute_log_prior(self) -> float:
        return -_PRIOR_PRECISION / 2 * float(np.vdot(self.coefficients, self.coefficients))

    def update_parameters(
        self, start: FloatArray, transitions: FloatArray, covariate_statistics: CovariateStatistics
    ) -> "TrainableChain":
        is_allowed = self.transitions > 0
        if self.pseudocounts is not None:  # equivalent to transitions that were observed at the mean
            counts = self.pseudocounts * is_allowed
            design = np.eye(1 + self.covariate_count, 1)
            chunk = (design, counts.sum(axis=1, keepdims=True))
            covariate_statistics += CovariateStatistics(counts[:, :, None] * design.T, [chunk])
        weights = np.dstack([np.where(is_allowed, self.log_transitions, 0), self.coefficients])
        weights = _SoftmaxRegression(covariate_statistics, is_allowed).improve_weights(weights)
        log_transitions = normalize_logits(np.where(is_allowed, weights[:, :, 0], -np.inf))
        transitions = _exponentiate_transitions(log_transitions, is_allowed)
        return TrainableChain(start, transitions, weights[:, :, 1:], self.pseudocounts)


class _SoftmaxRegression:
    """The M-step's concave objective for each source state, in (K, K, 1 + r) intercepts and coefficients."""

    def __init__(self, statistics: CovariateStatistics, is_allowed: np.ndarray):
        self.statistics = statistics
        self.log_mask = np.where(is_allowed, 0, -np.inf)[:, :, None]
        self.precisions = np.full(statistics.moments.shape[2], _PRIOR_PRECISION)
        self.precisions[0] = 0

    def improve_weights(self, weights: FloatArray) -> FloatArray:
        """Take a Newton step, halved until the objective does not decrease, so that EM stays monotonic."""
        objectives, steps = self._compute_newton_steps(weights)
        thresholds = objectives - 1e-12 * (1 + abs(objectives))  # allows for rounding errors at the optimum
        for _ in range(_MAX_STEP_HALVINGS):
            is_worse = self._compute_objectives(weights + steps) < thresholds
            if not is_worse.any():
                break
            steps[is_worse] /= 2
        steps[is_worse] = 0
        return weights + steps

    def _compute_softmax(self, weights: FloatArray, design: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the (K, K, frames) probabilities and their (K, frames) log-normalizers."""
        logits = np.tensordot(weights, design, 1)
        logits += self.log_mask
        maxima = logits.max(axis=1)
        logits -= maxima[:, None]
        probabilities = np.exp(logits, out=logits)
        sums = probabilities.sum(axis=1)
        probabilities /= sums[:, None]
        return probabilities, maxima + np.log(sums)

    def _compute_frame_independent_terms(self, weights: FloatArray) -> FloatArray:
        return (weights * (self.statistics.moments - self.precisions / 2 * weights)).sum(axis=(1, 2))

    def _compute_objectives(self, weights: FloatArray) -> FloatArray:
        objectives = self._compute_frame_independent_terms(weights)
        for design, source_weights in self.statistics.chunks:
            objectives -= (source_weights * self._compute_softmax(weights, design)[1]).sum(axis=1)
        return objectives

    def _compute_newton_steps(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the (K,) objectives at `weights`, and the Newton step from there."""
        state_count, _, term_count = weights.shape
        size = state_count * term_count
        objectives = self._compute_frame_independent_terms(weights)
        gradients = self.statistics.moments - self.precisions * weights
        # The negative Hessian is the weighted sum over frames of (diag(p) - p p') ⊗ x x'.
        diagonal_blocks = np.zeros((state_count, size, term_count))
        hessians = np.zeros((state_count, size, size))
        for design, source_weights in self.statistics.chunks:
            probabilities, log_normalizers = self._compute_softmax(weights, design)
            objectives -= (source_weights * log_normalizers).sum(axis=1)
            products = (probabilities[:, :, None] * design).reshape(state_count, size, -1)
            weighted_products = products * source_weights[:, None]
            diagonal_blocks += weighted_products @ design.T
            hessians -= weighted_products @ products.transpose(0, 2, 1)
        gradients -= diagonal_blocks[:, :, 0].reshape(weights.shape)  # the first row of a design is 1
        regularizer = np.diag(np.maximum(self.precisions, _INTERCEPT_DAMPING))
        for start in range(0, size, term_count):
            block = slice(start, start + term_count)
            hessians[:, block, block] += diagonal_blocks[:, block] + regularizer
        steps = np.linalg.solve(hessians, gradients.reshape(state_count, size, 1))
        return objectives, steps.reshape(weights.shape)


@dataclass(frozen=True)
class CovariateTrainer(Trainer):
    """A trainer that gives each run transition coefficients: those of the `preset` chain, or else zeros."""

    whitening: Whitening
    preset: CovariateChain | None

    @classmethod
    def from_trainer(cls, trainer: Trainer, sequences: Sequences, preset: CovariateChain | None) -> "CovariateTrainer":
        """Extend `trainer`, whose blocks hold `sequences`. If it updates the transitions, the blocks are whitened."""
        assert sequences.transition_covariates is not None
        if len(sequences.frames) == len(sequences.lengths):
            raise ValueError("transition_covariates cannot be fitted, because every sequence of X has only one frame")
        whitening = Whitening.from_covariates(np.delete(sequences.transition_covariates, sequences.offsets, axis=0))
        if "t" in trainer.params:
            trainer = replace(trainer, blocks=[whitening.transform_block(block) for block in trainer.blocks])
        return cls(**vars(trainer), whitening=whitening, preset=preset)

    def advance_run(self, run: Run, max_iterations: int, progress_bar: ProgressBar | None = None) -> int:
        if not isinstance(run.chain, CovariateChain) and max_iterations > 0:
            run.chain = self._add_coefficients(run.chain)
            if "t" in self.params:
                run.chain = _whiten_chain(run.chain, self.whitening, self.transition_pseudocounts)
        return super().advance_run(run, max_iterations, progress_bar)

    def create_search_trainer(self, state_count: int) -> Trainer:
        """Compare initializations with constant transitions if there are many coefficients to fit."""
        weight_count = state_count**2 * (1 + self.whitening.projection.shape[1])
        if weight_count <= _MAX_SEARCH_WEIGHT_COUNT or self.preset is not None:
            return self
        return Trainer(**{field.name: getattr(self, field.name) for field in fields(Trainer)})

    def finish_run(self, run: Run, max_iterations: int, progress_bar: ProgressBar) -> Run:
        if not isinstance(run.chain, CovariateChain):
            # Covariates may explain a transition that the search drove toward 0, from where EM would not recover.
            smoothing = _RESTART_SMOOTHING if "t" in self.params else 0
            transitions = run.chain.transitions
            uniform = (transitions > 0) / (transitions > 0).sum(axis=1, keepdims=True)
            run = Run(MarkovChain(run.chain.start, transitions + smoothing * (uniform - transitions)), run.emissions)
            self.advance_run(run, max_iterations, progress_bar)
        return super().finish_run(run, max_iterations, progress_bar)

    def restore_chain(self, chain: MarkovChain) -> CovariateChain:
        """Return the chain of a run in the units of the original covariates."""
        if not isinstance(chain, TrainableChain):
            return self._add_coefficients(chain)
        # The coefficients become relative to remaining in the same state.
        states = np.arange(chain.state_count)
        coefficients = chain.coefficients @ self.whitening.projection.T
        coefficients = np.where(chain.transitions[:, :, None] > 0, coefficients - coefficients[states, states, None], 0)
        return self._create_chain(chain, coefficients)

    def _add_coefficients(self, chain: MarkovChain) -> CovariateChain:
        if self.preset is not None:
            return self.preset.update_parameters(chain.start, chain.transitions, None)
        return self._create_chain(chain, np.zeros((*chain.transitions.shape, len(self.whitening.means))))

    def _create_chain(self, chain: MarkovChain, coefficients: FloatArray) -> CovariateChain:
        covariate_count, rank = self.whitening.projection.shape
        return CovariateChain(
            chain.start, chain.transitions, coefficients, self.whitening.means, covariate_count - rank
        )


def _whiten_chain(chain: CovariateChain, whitening: Whitening, pseudocounts: FloatArray | None) -> TrainableChain:
    is_allowed = chain.transitions > 0
    transitions = _exponentiate_transitions(chain.compute_log_transitions(whitening.means[None])[0], is_allowed)
    # Of the equivalent coefficients, those that sum to zero over the targets have the highest prior density.
    mask = is_allowed[:, :, None]
    coefficients = chain.coefficients @ whitening.loadings
    coefficients = mask * (coefficients - coefficients.mean(axis=1, keepdims=True, where=mask))
    return TrainableChain(chain.start, transitions, coefficients, pseudocounts)


def _exponentiate_transitions(log_transitions: FloatArray, is_allowed: np.ndarray) -> FloatArray:
    return np.exp(np.maximum(log_transitions, _MIN_LOG_PROBABILITY)) * is_allowed
