"""Gather outcomes, in whatever order they come, into `Runs` and `Splits`."""

import re
from collections import Counter

import numpy as np

from stabilize.clusterers.fitting import Failure
from stabilize.engine.held_out import Records
from stabilize.engine.job import Outcome, Task
from stabilize.runs import Runs, Splits


class Collector:
    """Labels go straight into their matrices, so memory stays linear in the rows."""

    def __init__(self, n_rows: int, n_runs: dict[str | None, int]) -> None:
        self._n_rows, self._n_runs = n_rows, n_runs
        self._labels: dict[tuple[int, str], np.ndarray] = {}
        self._records: dict[int, dict[int, Records]] = {}
        self._failures: dict[tuple[int, str | None], dict[int, str]] = {}
        self._warnings: Counter[str] = Counter()
        self.done: set[Task] = set()

    def add(self, outcome: Outcome) -> None:
        name, number = outcome.task
        if outcome.task in self.done or number >= self._n_runs.get(name, 0):
            return
        self.done.add(outcome.task)
        self._warnings.update(outcome.warnings)
        for candidate, result in outcome.results.items():
            if isinstance(result, Failure):
                self._failures.setdefault((candidate, name), {})[number] = result.message
            elif name is None:
                self._records.setdefault(candidate, {})[number] = result
            else:
                labels = result["labels"]
                matrix = self._matrix(candidate, name)
                if labels.itemsize > matrix.itemsize:
                    matrix = self._labels[candidate, name] = matrix.astype(labels.dtype)
                matrix[number] = labels

    def _matrix(self, candidate: int, name: str) -> np.ndarray:
        if (candidate, name) not in self._labels:
            self._labels[candidate, name] = np.zeros((self._n_runs[name], self._n_rows), np.int8)
        return self._labels[candidate, name]

    def failures(self, candidate: int, name: str | None) -> list[str]:
        """The errors of a perturbation, or of the splits, in the order of the runs."""
        return [text for _, text in sorted(self._failures.get((candidate, name), {}).items())]

    def runs(self, candidate: int, name: str) -> Runs:
        labels, failed = (
            self._matrix(candidate, name),
            list(self._failures.get((candidate, name), ())),
        )
        numbers = np.delete(np.arange(len(labels)), failed)
        return Runs(labels[numbers] if failed else labels, numbers, len(failed))

    def splits(self, candidate: int) -> Splits:
        by_split = self._records.get(candidate, {})
        parts: dict[str, tuple[list[int], list[np.ndarray]]] = {}
        for number in sorted(by_split):
            for key, values in by_split[number].items():
                trials, blocks = parts.setdefault(key[1:], ([], []))
                trials.append(2 * number + int(key[0]))
                blocks.append(values if values.ndim == 2 else values[None])
        records = {
            name: np.column_stack(
                [np.repeat(trials, list(map(len, blocks))), np.concatenate(blocks)]
            )
            for name, (trials, blocks) in parts.items()
        }
        return Splits(records, len(by_split), len(self.failures(candidate, None)))

    def warnings(self, from_reference: list[str]) -> list[tuple[str, int]]:
        """Each warning once, with the number of runs. Those that differ only in numbers are one."""
        kinds: dict[str, tuple[str, int]] = {}
        for text, times in sorted((self._warnings + Counter(from_reference)).items()):
            kind = re.sub(r"[-+]?\d[\d.e+-]*", "#", text)
            first, total = kinds.get(kind, (text, 0))
            kinds[kind] = first, total + times
        return list(kinds.values())
