"""Comparing models on the items that they share, by a paired bootstrap (Koehn 2004).

Every model is scored on the same resamples, so the luck of drawing easy or hard items cancels out.
A lead can therefore be clear where two intervals overlap.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gramlet.engine.answers import perplexity_of
from gramlet.engine.arrays import Doubles, Flags
from gramlet.evaluate.report.items import Items
from gramlet.evaluate.results import (
    Interval,
    interval_of,
    resampled_correlations,
    resampled_ratios,
)
from gramlet.metrics.values import spearman

_LEAST_SHARE, _ENOUGH_FOR_TWO = 0.25, 100
_FEWEST_DIFFERENCES = 10  # With fewer, resamples are too alike, and a fluke looks certain.


class Figure(NamedTuple):
    resampled: Doubles
    """The figure itself, and then that of each resample."""
    values: Doubles
    """Those of the items that it is on."""
    notes: Sequence[str] = ()
    is_compared: bool = True

    @property
    def value(self) -> float:
        return float(self.resampled[0])

    @property
    def interval(self) -> Interval | None:
        finite = self.resampled[np.isfinite(self.resampled)]
        return (
            interval_of(finite) if len(finite) and len(self.values) >= _FEWEST_DIFFERENCES else None
        )


def sharing(covered: dict[str, Flags]) -> tuple[list[str], Flags]:
    """Return the models to compare, and the items that they all cover.

    The widest go first, and the first two set the test. Any other is passed over if it would leave
    under a quarter of their items, so that it cannot spoil the test for them. The second can spoil
    it for nobody, so a hundred items are enough for that one.
    """
    widest, *others = sorted(covered, key=lambda name: -covered[name].sum())
    names, shared = [widest], covered[widest]
    fewest = min(_LEAST_SHARE * shared.sum(), _ENOUGH_FOR_TWO)
    for name in others:
        if (shared & covered[name]).sum() >= fewest:
            names, shared = [*names, name], shared & covered[name]
            if len(names) == 2:
                fewest = max(fewest, _LEAST_SHARE * shared.sum())
    return names, shared


def figures(items: dict[str, Items], is_perplexity: bool = False) -> dict[str, Figure]:
    """Return each model's figure: on the shared items, or on its own if it cannot be compared."""
    terms = {name: (each.terms, len(each.values)) for name, each in items.items() if each.is_fair}
    usual = max(counts := Counter(terms.values()), key=counts.__getitem__, default=None)
    covered = {name: items[name].scored for name in terms if terms[name] == usual}
    compared, shared = sharing(covered) if covered else ([], np.zeros(0, bool))
    found = {}
    for name, each in items.items():
        kept = shared if name in compared else each.scored
        resampled = _resampled(each, kept)
        found[name] = Figure(
            perplexity_of(resampled, 1) if is_perplexity else resampled,
            each.values[kept],
            [note for note in (_coverage(each, kept), each.note) if note],
            name in compared and not np.isnan(resampled[0]),
        )
    return found


def _coverage(items: Items, kept: Flags) -> str:
    """Return what a model covers, with its figure on all of that if only a part is `kept`."""
    scored = items.scored
    note = "" if scored.all() else f"covers {scored.sum():,} of {len(scored):,}"
    if kept.sum() == scored.sum():
        return note
    values = items.values[scored]
    own = values.mean() if items.ratings is None else spearman(values, items.ratings[scored])
    return f"{note}, with {own:.3f} on those" if note else f"{own:.3f} on all {len(scored):,}"


def _resampled(items: Items, kept: Flags) -> Doubles:
    if items.ratings is not None:
        return resampled_correlations(items.ratings[kept], items.values[kept])[:, 0]
    sizes = np.ones(kept.sum()) if items.sizes is None else items.sizes[kept]
    return resampled_ratios(items.values[kept], sizes)


def averaged(parts: list[Figure], mean: Callable[[Doubles], Doubles]) -> Figure:
    """Return the mean of one model's figures on several tests."""
    # Tests of one size had the same resamples, which are shifted here to be independent.
    rows = [
        np.append(part.value, np.roll(part.resampled[1:], place))
        for place, part in enumerate(parts)
    ]
    return Figure(mean(np.array(rows)), np.concatenate([part.values for part in parts]))


def leaders(compared: dict[str, Figure], sign: int) -> list[str]:
    """Return the best model, and all that are within the noise of it. `sign` is -1 for lowest."""
    best = max(compared.values(), key=lambda figure: sign * figure.value)

    def is_behind(figure: Figure) -> bool:
        with np.errstate(invalid="ignore"):  # Two infinite perplexities have no difference.
            leads = np.nan_to_num(sign * (best.resampled - figure.resampled))
        differences = np.count_nonzero(best.values != figure.values)
        return bool(differences >= _FEWEST_DIFFERENCES and interval_of(leads[1:])[0] > 0)

    return [name for name, figure in compared.items() if not is_behind(figure)]
