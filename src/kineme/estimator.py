"""What every estimator shares: threads, the fitted check and the model file."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from threadpoolctl import ThreadpoolController

from kineme import archive
from kineme.errors import KinemeError, require_count


class Estimator(BaseEstimator):
    """Learned attributes end in an underscore; `save` stores those that `_saved` names."""

    _saved: ClassVar[tuple[str, ...]]
    n_jobs: int | None
    random_state: Any

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model for `kineme.load`. Only another model file is ever replaced."""
        self._require_fitted()
        parameters = self.get_params(deep=False)
        if not isinstance(self.random_state, Integral | None):
            parameters["random_state"] = None
        learned = {name: getattr(self, name) for name in self._saved}
        content = {"estimator": type(self).__name__, "parameters": parameters, "learned": learned}
        archive.write(Path(path), content)

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        """The inverse of `save`, from the file's decoded content."""
        estimator = cls(**content["parameters"])
        for name in cls._saved:
            setattr(estimator, name, content["learned"][name])
        return estimator

    def _require_fitted(self) -> None:
        if not hasattr(self, self._saved[0]):
            raise KinemeError(f"this {type(self).__name__} has not been fitted; call fit first")

    def _rng(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.RandomState):
            return np.random.default_rng(self.random_state.randint(2**31))
        if not isinstance(self.random_state, np.random.Generator):
            require_count("the seed (random_state)", self.random_state, 0)
        return np.random.default_rng(self.random_state)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[Callable[[Callable, Iterable], Iterable]]:
    """A parallel `map`. BLAS keeps to one thread, so the core count changes nothing."""
    if n_jobs != -1:
        require_count("n_jobs", n_jobs)
    workers = os.cpu_count() if n_jobs == -1 else n_jobs or 1
    with _blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
        try:
            yield map if workers == 1 else pool.map
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()
