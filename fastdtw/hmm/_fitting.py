"""The translation of a model's settings into EM runs."""

from fastdtw._inputs.scalars import check_integer, check_real
from fastdtw._models.random_state import RandomStateLike, make_generator
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import get_worker_count
from fastdtw._typing import SeriesLike
from fastdtw.hmm._attributes import ModelAttributes
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._input import check_no_partial_frames
from fastdtw.hmm._sequences import Sequences, impute_missing, split_blocks
from fastdtw.hmm._training.em import Run, Trainer
from fastdtw.hmm._training.search import Search
from fastdtw.hmm._training.topologies import ErgodicTopology, LeftToRightTopology
from fastdtw.hmm._validation import check_allocatable, parse_dirichlet_prior


class ModelTraining(ModelAttributes):
    """The initialization and training steps of `HiddenMarkovModel.fit`. They do not modify the model."""

    startprob_prior: SeriesLike
    transmat_prior: SeriesLike
    n_init: int | None
    n_iter: int
    tol: float
    random_state: RandomStateLike
    n_jobs: int | None
    progress: bool | None

    def _create_trainer(self, sequences: Sequences) -> Trainer:
        """Validate the training settings, and split `sequences` into blocks."""
        state_count = self._state_count
        check_allocatable((state_count, state_count), f"transmat_ for n_components={self.n_components}")
        tol = check_real(self.tol, "tol")
        params = self._validate_codes("params")
        if self.n_jobs is not None:
            get_worker_count(self.n_jobs)  # validates n_jobs even if there is only one block
        start_pseudocounts = parse_dirichlet_prior(self.startprob_prior, "startprob_prior", (state_count,))
        transition_pseudocounts = parse_dirichlet_prior(self.transmat_prior, "transmat_prior", (state_count,) * 2)
        blocks = split_blocks(sequences, state_count, self.estimate_statistics_size(sequences))
        return Trainer(blocks, params, start_pseudocounts, transition_pseudocounts, tol, self.n_jobs)

    def _train_initializations(self, trainer: Trainer, sequences: Sequences) -> Run:
        """Train every initialization with constant transitions, and return the best run."""
        n_iter = check_integer(self.n_iter, "n_iter")
        n_init = None if self.n_init is None else check_integer(self.n_init, "n_init", minimum=1)
        # Parameters that are set and not in `init_params` keep their values.
        preset_codes = self._get_stored_values().keys() - set(self._validate_codes("init_params"))
        init_codes = "".join(code for code in self._attribute_names if code not in preset_codes)

        imputed = impute_missing(sequences)
        start = self._validate_start() if "s" in preset_codes else None
        transitions = self._validate_transitions() if "t" in preset_codes else None
        emissions = self.initialize_emissions(imputed, init_codes)
        self._check_channel_count(sequences.observations, emissions.get_channel_count())
        if not emissions.supports_partial_frames:
            check_no_partial_frames(sequences)
        if start is not None and transitions is not None and not init_codes:
            run = Run(MarkovChain(start, transitions), emissions, is_preset=True)
            with ProgressBar(self.progress, n_iter, "iteration") as progress_bar:
                trainer.advance_run(run, n_iter, progress_bar)
            return run

        rng = make_generator(self.random_state)
        self._warn_if_overwriting(init_codes)
        has_preset_emissions = next(iter(self.emission_attributes)) in preset_codes
        topology_type = LeftToRightTopology if self._is_left_to_right else ErgodicTopology
        topology = topology_type(imputed, emissions, self._state_count, has_preset_emissions, rng)
        return Search(trainer, topology, init_codes, start, transitions).find_best_run(n_init, n_iter, self.progress)
