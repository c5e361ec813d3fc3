"""Lets fits to one and the same matrix share their tree or their neighbours."""

from collections.abc import Callable
from typing import Any


class Memo:
    """Serves as an estimator's `memory`. It tells calls apart by all but the matrix."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}

    def cache(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        def compute_once(X: Any, **options: Any) -> Any:
            key = f"{compute.__name__} {options}"
            if key not in self._results:
                self._results[key] = compute(X, **options)
            return self._results[key]

        return compute_once
