"""The methods of a hidden Markov model that score sequences and infer their states."""

from math import log
from typing import Any

from fastdtw._inputs.scalars import check_choice
from fastdtw._typing import CollectionLike, FloatArray, IndexArray, SeriesLike
from fastdtw.hmm._covariate_chain import CovariateChain
from fastdtw.hmm._filtering import continue_filtering, filter_block
from fastdtw.hmm._frame_values import check_row_order, restore_row_order
from fastdtw.hmm._inference import Task, decode_block, evaluate_block, run_task, score_block, smooth_block
from fastdtw.hmm._model_input import ModelInput
from fastdtw.hmm._routing import ignore_target
from fastdtw.hmm._sequences import count_observed_frames
from fastdtw.hmm._validation import validate_state_distribution


class ModelDecoding(ModelInput):
    """The scoring, filtering and decoding methods of `HiddenMarkovModel`."""

    algorithm: str
    n_jobs: int | None

    @ignore_target
    def score(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> float:
        """Compute the total log-likelihood of the sequences in X; ``-inf`` if one is impossible."""
        return float(
            self.score_sequences(X, lengths, covariates=covariates, transition_covariates=transition_covariates).sum()
        )

    def score_sequences(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> FloatArray:
        """Compute the log-likelihood of each sequence in X; ``-inf`` for an impossible one."""
        inputs = self._read_inference_input(X, lengths, covariates, transition_covariates)
        return run_task(score_block, *inputs, self.n_jobs)[0]

    def score_samples(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> tuple[float, FloatArray]:
        """Compute the results of `score` and `predict_proba` in one pass."""
        return self._run_inference(smooth_block, X, lengths, covariates, transition_covariates)

    def predict_proba(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> FloatArray:
        """Compute the (frames, n_components) state probabilities, given each frame's whole sequence.

        These depend on later frames; `filter` uses only the frames so far.
        """
        return self._run_inference(smooth_block, X, lengths, covariates, transition_covariates)[1]

    def filter(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        previous: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> FloatArray:
        """Compute the state probabilities at each frame, given only the frames so far.

        Parameters
        ----------
        X : array-like of shape (frames, n_features), or a collection of such arrays
            The sequences, in any form that `fit` accepts.
        lengths : array-like of shape (sequences,), optional
            The lengths of concatenated sequences. By default X is one sequence.
        previous : array-like of shape (n_components,), optional
            A row of an earlier result, unrounded. The first sequence of X then continues from that frame.
            For a model with lags, X starts with that many filtered frames, which have no rows in the result.
        covariates, transition_covariates : array-like of shape (frames, n_covariates), or a collection like X, optional
            A row for each frame of X, if the model was fitted with them.

        Returns
        -------
        ndarray of shape (frames, n_components)

        Raises
        ------
        ValueError
            If a sequence is impossible. The message names its first impossible frame.

        Examples
        --------
        >>> from fastdtw.hmm import CategoricalHMM
        >>> model = CategoricalHMM(2)
        >>> model.startprob_, model.transmat_ = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
        >>> model.emissionprob_ = [[0.8, 0.2], [0.2, 0.8]]
        >>> now = model.filter([0, 0])[-1]
        >>> model.filter([1], previous=now).round(2).tolist()
        [[0.56, 0.44]]
        """
        if previous is None:
            return self._run_inference(filter_block, X, lengths, covariates, transition_covariates)[1]
        chain, emissions, sequences = self._read_inference_input(X, lengths, covariates, transition_covariates)
        check_row_order(X, sequences)
        previous = validate_state_distribution(previous, "previous", chain.state_count)
        lag_count = self.get_lag_count()
        filtered = continue_filtering(chain, emissions, sequences, previous, lag_count, self.n_jobs)
        return restore_row_order(filtered, X, sequences, skipped_count=lag_count)

    def log_emissions(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> FloatArray:
        """Compute the (frames, n_components) log-density of each frame in each state; 0 for a missing frame.

        `transition_covariates` do not affect the result, so they may be omitted.
        """
        chain, emissions, sequences = self._prepare_inference(X, lengths)
        check_row_order(X, sequences)
        covariates = self._read_covariates("covariates", covariates, emissions.get_covariate_count(), X, sequences)
        sequences = self._attach_regressors(sequences, covariates)
        return restore_row_order(evaluate_block(emissions, sequences, chain.state_count).expand_rows(), X, sequences)

    def decode(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        algorithm: str | None = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> tuple[float, IndexArray]:
        """Find the most likely states of the frames.

        Parameters
        ----------
        X : array-like of shape (frames, n_features), or a collection of such arrays
            The sequences, in any form that `fit` accepts.
        lengths : array-like of shape (sequences,), optional
            The lengths of concatenated sequences. By default X is one sequence.
        algorithm : {"viterbi", "map"}, optional
            "viterbi" finds the most likely path. "map" finds the most likely state of each frame, and these need not
            form a possible path. By default, the model's `algorithm`.
        covariates, transition_covariates : array-like of shape (frames, n_covariates), or a collection like X, optional
            A row for each frame of X, if the model was fitted with them.

        Returns
        -------
        score : float
            For "viterbi", the joint log-probability of the frames and the path. For "map", as in hmmlearn, the sum of
            the selected states' posteriors, which is the expected number of correct states.
        states : ndarray of shape (frames,)

        Raises
        ------
        ValueError
            If a sequence is impossible. The message names its first impossible frame.
        """
        if algorithm is None:
            algorithm = self.algorithm
        check_choice(algorithm, "algorithm", ("viterbi", "map"))
        if algorithm == "map":
            posteriors = self.predict_proba(
                X, lengths, covariates=covariates, transition_covariates=transition_covariates
            )
            return float(posteriors.max(axis=1).sum()), posteriors.argmax(axis=1)
        return self._run_inference(decode_block, X, lengths, covariates, transition_covariates)

    def predict(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> IndexArray:
        """Find the state of each frame with the model's `algorithm`; `decode` also returns the score."""
        return self.decode(X, lengths, covariates=covariates, transition_covariates=transition_covariates)[1]

    def aic(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> float:
        """Compute the Akaike information criterion on X; lower is better. Structural zeros are not parameters."""
        score = self.score(X, lengths, covariates=covariates, transition_covariates=transition_covariates)
        return 2 * self._count_free_parameters() - 2 * score

    def bic(
        self,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> float:
        """Compute the Bayesian information criterion on X, with the observed frames as samples; lower is better."""
        chain, emissions, sequences = self._read_inference_input(X, lengths, covariates, transition_covariates)
        (scores,) = run_task(score_block, chain, emissions, sequences, self.n_jobs)
        return log(max(count_observed_frames(sequences), 1)) * self._count_free_parameters() - 2 * float(scores.sum())

    def _run_inference(
        self, task: Task, X: Any, lengths: Any, covariates: Any, transition_covariates: Any
    ) -> tuple[float, Any]:
        """Return the total score of `task`, and its per-frame result in the row order of X."""
        chain, emissions, sequences = self._read_inference_input(X, lengths, covariates, transition_covariates)
        check_row_order(X, sequences)
        scores, values = run_task(task, chain, emissions, sequences, self.n_jobs)
        return float(scores.sum()), restore_row_order(values, X, sequences)

    def _count_free_parameters(self) -> int:
        """Count the parameters of the emissions and the chain, without the probabilities that are structurally zero."""
        _, chain, emissions = self._get_parameters()
        state_count = chain.state_count
        zero_counts = self._count_structural_zeros()
        count = emissions.free_parameters + state_count**2 - 1 - sum(zero_counts.values())
        if isinstance(chain, CovariateChain):
            free_transition_count = state_count * (state_count - 1) - zero_counts["t"]
            count += free_transition_count * (chain.covariate_count - chain.redundant_count)
        return count
