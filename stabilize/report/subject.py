"""Which clustering a report describes in detail."""

from stabilize.results.comparison import Comparison
from stabilize.results.stability import Stability


def featured(result: Stability | Comparison) -> Stability | None:
    """The result itself, or the best candidate; None if no candidate shows clusters."""
    if isinstance(result, Stability):
        return result
    return None if result.best_params is None else result[result.best]
