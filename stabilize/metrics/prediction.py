"""Prediction strength (Tibshirani and Walther 2005) on one held-out half."""

import numpy as np

from stabilize.compiled import brief_kernel
from stabilize.metrics.contingency import Chains, CrossTable, fill_cells
from stabilize.runs import NOISE


def strength_record(
    found: np.ndarray, predicted: np.ndarray, reference: np.ndarray, n_reference: int
) -> np.ndarray:
    """Score how well `predicted` keeps together the rows that the half's own clustering `found`.

    Returns
    -------
    The prediction strength; the share of the found clusters that the prediction fills; then, for
    each reference cluster, the strength of the found cluster that matches it best.
    """
    labels = np.array([found, predicted, reference], np.int32)
    n_labels = max(n_reference, int(labels.max(initial=0)) + 1) + 1
    record, room = np.empty(n_reference + 2), np.zeros((6, max(len(found), n_labels)), int)
    _fill_record(labels, record, room, np.zeros((5, n_labels)))
    return record


@brief_kernel(_nrt=False)
def _fill_record(
    labels: np.ndarray, record: np.ndarray, room: np.ndarray, zeros: np.ndarray
) -> None:
    """The last two arrays are taken apart here: in Python, that would take most of the time."""
    found, predicted, reference, n_labels = labels[0], labels[1], labels[2], zeros.shape[1]
    chains = Chains(room[0, :n_labels], room[1], room[2, :n_labels])
    cells = CrossTable(room[3], room[4], room[5])
    for label in range(n_labels):
        chains.first_row[label] = -1
    for i in range(len(record)):
        record[i] = np.nan
    for own in range(3):
        for row in range(len(found)):
            labels[own, row] = max(labels[own, row], NOISE)
    # These are by label, with noise last.
    size, strength, is_filled, reference_size, best_jaccard = (
        zeros[0],
        zeros[1],
        zeros[2],
        zeros[3],
        zeros[4],
    )
    for cell in range(fill_cells(found, predicted, chains, cells)):
        own, other, n = cells.a[cell], cells.b[cell], cells.n_rows[cell]
        size[own] += n
        if other != NOISE:  # a row predicted as noise is together with nothing
            strength[own] += n * (n - 1)
            is_filled[other] = 1
    n_found, n_filled, weakest = 0, 0.0, np.inf
    for label in range(len(size) - 1):
        strength[label] /= size[label] * (size[label] - 1)  # NaN for fewer than two rows
        n_found, n_filled = n_found + (size[label] > 0), n_filled + is_filled[label]
        if strength[label] < weakest:
            weakest = strength[label]
    if n_found < 2 or weakest == np.inf:  # any lone cluster predicts a lone cluster perfectly
        return
    record[0], record[1] = weakest, n_filled / n_found

    for row in range(len(reference)):
        reference_size[reference[row]] += 1
    for cell in range(fill_cells(found, reference, chains, cells)):
        own, label, n = cells.a[cell], cells.b[cell], cells.n_rows[cell]
        jaccard = n / (size[own] + reference_size[label] - n)
        if min(own, label) != NOISE and reference_size[label] > 1 and jaccard > best_jaccard[label]:
            best_jaccard[label], record[2 + label] = jaccard, strength[own]
