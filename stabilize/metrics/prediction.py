"""Prediction strength (Tibshirani and Walther 2005) on one held-out half."""

import numpy as np

from stabilize.compiled import brief_kernel


def strength_record(
    found: np.ndarray, predicted: np.ndarray, reference: np.ndarray, n_reference: int
) -> np.ndarray:
    """Score how well `predicted` keeps together the rows that the half's own clustering `found`.

    Returns
    -------
    The prediction strength; the share of the found clusters that the prediction fills; then, for
    each reference cluster, the strength of the found cluster that matches it best.
    """
    record = np.empty(n_reference + 2)
    _strength(
        np.asarray(found, np.int32),
        np.asarray(predicted, np.int32),
        np.asarray(reference, np.int32),
        record,
    )
    return record


@brief_kernel()
def _strength(
    found: np.ndarray, predicted: np.ndarray, reference: np.ndarray, record: np.ndarray
) -> None:
    n_labels = len(record)
    for row in range(len(found)):
        n_labels = max(n_labels, found[row] + 1, predicted[row] + 1)
    scratch = np.zeros((5, n_labels), np.int64)
    head, tally, overlap, reference_size, filled = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    best_match = np.zeros((1, n_labels), np.float64)[0]
    following = np.zeros((1, len(found)), np.int64)[0]
    n_filled = 0
    for row in range(len(found)):  # chain the rows of each found cluster, counting rows from 1
        if found[row] >= 0:
            following[row] = head[found[row]]
            head[found[row]] = row + 1
        if reference[row] >= 0:
            reference_size[reference[row]] += 1
        if predicted[row] >= 0 and not filled[predicted[row]]:
            filled[predicted[row]] = 1
            n_filled += 1
    for i in range(len(record)):
        record[i] = np.nan

    weakest, n_found = np.inf, 0
    for cluster in range(n_labels):
        size = together = 0
        link = head[cluster]
        while link:
            size += 1
            if predicted[link - 1] >= 0:  # a row predicted as noise is together with nothing
                together += tally[predicted[link - 1]]
                tally[predicted[link - 1]] += 1
            if reference[link - 1] >= 0:
                overlap[reference[link - 1]] += 1
            link = following[link - 1]
        n_found += size > 0
        strength = 2.0 * together / (size * (size - 1.0)) if size > 1 else np.nan
        if strength < weakest:
            weakest = strength
        link = head[cluster]
        while link:
            if predicted[link - 1] >= 0:
                tally[predicted[link - 1]] = 0
            own = reference[link - 1]
            if own >= 0 and overlap[own]:
                jaccard = overlap[own] / (size + reference_size[own] - overlap[own])
                if jaccard > best_match[own] and reference_size[own] > 1:
                    best_match[own], record[2 + own] = jaccard, strength
                overlap[own] = 0
            link = following[link - 1]
    if n_found > 1 and weakest <= 1:  # a lone cluster is predicted perfectly by any lone cluster
        record[0], record[1] = weakest, n_filled / n_found
    else:
        for i in range(len(record)):
            record[i] = np.nan
