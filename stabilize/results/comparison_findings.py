"""A sweep or a comparison in plain sentences."""

from numbers import Real
from typing import TYPE_CHECKING, Any

from stabilize.results.findings import under
from stabilize.text import bare_name, count, listing

if TYPE_CHECKING:
    from stabilize.results.comparison import Comparison

_MOST_NOTES = 20


def best_reason(comparison: "Comparison") -> str:
    ranking = comparison.ranking
    if ranking.best is None:
        return _why_none(comparison)
    result, standing = comparison[comparison.best], ranking.standings[ranking.best]
    word = "reproducible" if result.gap_evidence is None else "confirmed"
    n_passing = int(standing.n_passing[0])
    reason = (
        f"{comparison.label(comparison.best)} is best: {n_passing} of its "
        f"{count(len(result.names), 'cluster')} {'is' if n_passing == 1 else 'are'} {word}, with "
        f"{standing.share[0]:.0%} of the rows (size-weighted Jaccard {standing.jaccard[0]:.2f})."
    )
    if result.gap_evidence is None:
        reason += (
            f" Separation was not judged ({result.model.no_separation}), so this goes by "
            "reproducibility alone, which slices of one population can also have."
        )
    return reason


def _why_none(comparison: "Comparison") -> str:
    deciding = comparison.settings.deciding
    if deciding is None:
        return (
            "No candidate was judged: no perturbation left rows out, and seeds alone give no "
            "verdict."
        )
    figures = {key: result.cluster_figures for key, result in comparison.results.items()}
    if all(columns["reproducible"].isna().all() for columns in figures.values()):
        reasons = {why: None for result in comparison.results.values() for why in result.unjudged}
        causes = "; or ".join(map(str, list(reasons)[:3])) or "every row is noise"
        return f"No candidate has a cluster that can be judged ({causes})."
    if all(result.gap_evidence is None for result in comparison.results.values()):
        return (
            f"No candidate has a cluster that is reproducible {under(deciding)}. Separation was "
            "not judged."
        )
    merely = [
        f"{comparison.label(key)} ({columns['reproducible'].sum()} of {len(columns['size'])})"
        for key, columns in figures.items()
        if columns["reproducible"].any()
    ]
    if not merely:
        return (
            "No candidate showed separated clusters, and none has a cluster that is reproducible "
            f"{under(deciding)}."
        )
    return (
        f"No candidate showed separated clusters. These have clusters that are merely "
        f"reproducible, as slices of one population can be: {listing(merely, 10)}."
    )


def comparison_finding(comparison: "Comparison") -> list[str]:
    sentences, ranking = [comparison.best_reason], comparison.ranking
    if ranking.best is not None and len(comparison) > 1:
        sentences.append(
            f"It wins {ranking.wins[ranking.best]:.0%} of the time when the runs are resampled."
        )
        if tied := [key for key, is_tied in zip(comparison, ranking.tied, strict=True) if is_tied]:
            sentences.append(
                f"{listing(map(comparison.label, tied))} {'is' if len(tied) == 1 else 'are'} tied "
                "with it, within Monte Carlo error."
            )
    if comparison.failures:
        sentences.append(
            f"{listing(map(comparison.label, comparison.failures))} failed: see the notes."
        )
    return sentences


def comparison_notes(comparison: "Comparison") -> list[str]:
    """A note that several candidates share is given once."""
    notes = [*(comparison.origin.notes if comparison.origin else []), *comparison.run_notes]
    for cause, keys in _keys_by_text(
        {key: [why] for key, why in comparison.failures.items()}
    ).items():
        notes.append(f"{listing(map(comparison.label, keys))} failed. {cause}")
    notes += _edge_notes(comparison)
    own = _keys_by_text({key: result.notes for key, result in comparison.results.items()})
    own = {text: keys for text, keys in own.items() if text not in notes}
    for text, keys in list(own.items())[:_MOST_NOTES]:
        is_shared = len(keys) == len(comparison)
        notes.append(text if is_shared else f"{listing(map(comparison.label, keys))}: {text}")
    if len(own) > _MOST_NOTES:
        notes.append(f"{len(own) - _MOST_NOTES} more notes are in the candidates' own results.")
    return notes


def _keys_by_text(texts: dict[Any, list[str]]) -> dict[str, list[Any]]:
    keys: dict[str, list[Any]] = {}
    for key, own in texts.items():
        for text in own:
            keys.setdefault(text, []).append(key)
    return keys


def is_numeric_range(values: list[Any]) -> bool:
    """Whether a grid's values have an order, and so edges."""
    return len(values) > 1 and all(isinstance(v, Real) and not isinstance(v, bool) for v in values)


def _edge_notes(comparison: "Comparison") -> list[str]:
    notes = []
    for name, value in (comparison.best_params or {}).items() if comparison.grid else ():
        values = (comparison.grid or {})[name]
        if not is_numeric_range(values):
            continue
        is_fewest_clusters = value == 2 == len(comparison[comparison.best].names)
        if value == max(values) or (value == min(values) and not is_fewest_clusters):
            notes.append(
                f"The best {bare_name(name)}, {value}, lies at the edge of the grid. A "
                f"{'larger' if value == max(values) else 'smaller'} one may be better still."
            )
    return notes
