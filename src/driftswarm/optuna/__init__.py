"""An Optuna sampler on `adaptive`."""

import threading
from typing import Any

import numpy as np

try:
    from optuna.distributions import BaseDistribution
    from optuna.samplers import BaseSampler
    from optuna.study import Study, StudyDirection
    from optuna.trial import FrozenTrial
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "driftswarm.optuna needs Optuna: pip install 'driftswarm[optuna]'", name=error.name
    ) from error

from driftswarm.engine.settings import checked
from driftswarm.optuna.parameters import value_at
from driftswarm.optuna.search import Proposal, StudySearch

__all__ = ["Sampler"]

NEAR_CENTRE = 0.01  # Of each range, for the first trial. The very centre is often singular.


class Sampler(BaseSampler):
    """Samples a study that has one objective. The same `seed` gives the same sequential study.

    It learns the space, the values and the constraints from the study's finished trials, whoever
    made them. Threads share one search, so `reseed_rng` has nothing to do.
    """

    def __init__(self, seed: int | None = None) -> None:
        seed = None if seed is None else checked("seed", seed, int, 0)
        self._entropy: Any = np.random.SeedSequence(seed).entropy
        self._lock = threading.Lock()
        self._search: StudySearch | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return dict(self._proposal(study, trial).space.distributions)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        params = self._proposal(study, trial).params
        return {name: value for name, value in params.items() if name in search_space}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        proposal = self._proposal(study, trial)
        if proposal.covers(param_name, param_distribution):
            return proposal.offer(param_name, param_distribution)
        # Processes that were given one seed still draw different values.
        rng = np.random.default_rng([self._entropy, trial.number, *param_name.encode()])
        is_central = trial.number == 0 and not hasattr(param_distribution, "choices")
        fraction = 0.5 + (rng.random() - 0.5) * (NEAR_CENTRE if is_central else 1.0)
        return value_at(param_distribution, fraction)

    def _proposal(self, study: Study, trial: FrozenTrial) -> Proposal:
        search = self._search
        proposal = None if search is None else search.proposals.get(trial.number)
        if proposal is not None and proposal.started == trial.datetime_start:
            return proposal
        self._raise_error_if_multi_objective(study)
        with self._lock:
            # Under Hyperband, the study's own method would show only one bracket.
            trials = Study.get_trials(study, deepcopy=False)
            identity = study.study_name, trials[0].datetime_start
            if self._search is None or self._search.identity != identity:
                sign = -1.0 if study.direction == StudyDirection.MAXIMIZE else 1.0
                self._search = StudySearch(identity, sign, self._entropy)
            self._search.read(trials)
            return self._search.propose(trial)
