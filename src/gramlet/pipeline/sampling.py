"""The sample that cuts and percentiles come from, which is taken before any shard is written.

Any record of any shard may be drawn, so the order of the records does not matter. How many are to
be drawn is judged from a glance at the largest shard. If that leaves too few, as it does for a rare
group or after rules that drop most records, the shards are read again for those groups.

Each shard's part is kept beside the receipts, and is the same whoever takes it. So the jobs of an
array need not wait for each other: each starts with its own shards, and then takes whichever parts
are still missing.

About 50,000 records are scored to cut at a tenth, or 140,000 for a half or for percentiles. A small
group is taken whole. With `--by` a model's label, that model then sees every record twice. A
reading looks at no more than 20 million records, and a notice says if that was too few. A group
that the sample missed gets the cut of all groups together.
"""

import hashlib
import os
import random
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from gramlet.errors import InputError, warn
from gramlet.pipeline.cuts import Cuts, Draw, Sample
from gramlet.pipeline.pieces import ShardTask
from gramlet.pipeline.plan import Plan
from gramlet.pipeline.running import Job, outcomes_of
from gramlet.pipeline.shards import Shard, identity
from gramlet.sources.streams import open_bytes

Run = Callable[[Job, list[Shard], str], dict[str, Any]]
"""Runs a job on shards, here or on a cluster, under the title of a progress bar."""

_TOLERANCE = 0.005
_AIM, _ENOUGH = 3.75, 3.2
"""How many standard errors the tolerance is: in the sample that is aimed at, and at the least."""
_EXACT_BYTES, _EXACT_RECORDS = 20_000_000, 100_000
_GLANCE = 1 / 64
_MOST_EXAMINED = 20_000_000
_MOST_GROUPS = 10_000
_ROUNDS = 3
_WHOLE = Draw(1.0, 1.0, {})


@dataclass(frozen=True)
class _Sampling(Job):
    """A job that gives each shard's part of a sample, in place of writing the shard."""

    plan: Plan | None = None
    """Where the parts are kept, if another run could use them."""

    def _write(self, shard: Shard, task: ShardTask, report: Callable[[int], None]) -> Any:
        report(0)
        name = _note_name("sample", self.recipe, shard.name, identity(shard.source)[1:])
        notes = self.plan and replace(self.plan, everything=[shard])
        if notes and (stored := notes.read_note(name)):
            report(shard.size)
            return Sample.from_bytes(stored)
        parts, task = [], replace(task, compression=None)
        with (
            open_bytes(shard.source) as stream,
            Path(os.devnull).open("wb") as nowhere,
            closing(outcomes_of(stream, nowhere, task)) as outcomes,
        ):
            for outcome in outcomes:
                if outcome.rejects and not self.settings.rejects:
                    raise outcome.rejects[0].error(task.name)
                parts.append(cast(Sample, outcome.found))
                report(0)
        sample = Sample.joined(parts, len(self.annotator.standings))
        _check_groups(sample, self)
        if notes:
            notes.keep_note(name, sample.to_bytes())
        report(shard.size)
        return sample


def with_cuts(job: Job, plan: Plan, run: Run) -> Job:
    """Return the job with the cuts that it needs, which an earlier run may have found."""
    if not (job.annotator.standings and plan.shards):
        return job
    lasts = all(isinstance(model, str | os.PathLike) for model in job.models.values())
    inputs = [(shard.name, identity(shard.source)[1:]) for shard in plan.everything]
    name = _note_name("cuts", job.recipe, inputs)
    if not (stored := plan.read_note(name)):
        stored = Cuts.of(_sample(job, plan, run, lasts), job.annotator.standings).stored
        stored = plan.keep_note(name, stored) if lasts else stored
    return _continued(replace(job, stage=Cuts(stored)), job, stored)


def _sample(job: Job, plan: Plan, run: Run, lasts: bool) -> Sample:
    standings, everything = job.annotator.standings, plan.everything
    notes = replace(plan, given=[], everything=[], shards=[]) if lasts else None
    own = {shard.name for shard in plan.shards}
    others = [shard for shard in everything if shard.name not in own]
    random.Random(job.settings.shard[0]).shuffle(others)  # So that no two jobs go the same way.

    def drawn(draw: Draw, shards: list[Shard]) -> Sample:
        sampling = _Sampling(job.models, job.settings, job.reading, job.origin, draw, notes)
        parts = run(_continued(sampling, job, draw), shards, "Sampling")
        sample = Sample.joined([parts[name] for name in sorted(parts)], len(standings))
        _check_groups(sample, job)
        return sample

    # The share that a sample of n finds has the variance p(1-p)/n. Percentiles have every p, and
    # a cut near an end gets the sample of a tenth, as half a point would be much of its share.
    shares = [0.5 if each.share is None else each.share for each in standings]
    spread = max(0.09, *(share * (1 - share) for share in shares))
    wanted, enough = (spread * (errors / _TOLERANCE) ** 2 for errors in (_AIM, _ENOUGH))

    draw, sizes = _WHOLE, [shard.size for shard in everything]
    if sum(sizes) > _EXACT_BYTES:
        glance = drawn(Draw(_GLANCE, 1.0, {}), [everything[int(np.argmax(sizes))]])
        draw = _first_draw(glance, sum(sizes) / max(sizes), wanted, job.settings.share_of == "text")
    sample = drawn(draw, plan.shards + others)
    ceiling = min(1.0, _MOST_EXAMINED / max(float(sample.seen[0]), 1))
    for _ in range(_ROUNDS - 1):
        rates = _higher_rates(sample, wanted, enough, ceiling)
        if draw == _WHOLE or (rates and not any(rates.values())):
            break
        if job.settings.by or job.settings.share_of == "text":
            draw = Draw(ceiling, 1.0, rates)  # A group that has not been seen yet is taken whole.
        else:
            draw = Draw(min(ceiling, rates.get("", 1.0)), 1.0, rates)
        done = np.array([rates.get(name) == 0 for name in sample.groups.names], bool)
        parts = [sample.take(done[sample.groups.choices]), drawn(draw, plan.shards + others)]
        sample = Sample.joined(parts, len(standings))
        if not len(sample.ties):
            break
    if few := [name for name, rate in _higher_rates(sample, wanted, enough, 1.0).items() if rate]:
        where = f" in {len(few)} of the groups, such as {few[0]!r}" if job.settings.by else ""
        warn("the sample has few records%s, so a share may be off by over half a point", where)
    return sample


def _first_draw(glance: Sample, scale: float, wanted: float, in_text: bool) -> Draw:
    """`glance` is from a shard that has one part in `scale` of the data set's bytes."""
    records, amount = (glance.seen * scale).tolist()
    if records <= _EXACT_RECORDS:
        return _WHOLE
    # The rules may drop far more of this shard than of the others, so it is trusted only so far.
    met = max(float(glance.weights.sum()) * scale / amount, 0.25)
    share = wanted / (wanted + records * met)  # Fewer will do when they are much of the whole.
    if in_text:  # A long text matters more, so it gets a higher chance, if it can be looked at.
        return Draw(min(1.0, 100 * share), share * records / amount, {})
    return Draw(share, 1.0, {})


def _higher_rates(sample: Sample, wanted: float, enough: float, ceiling: float) -> dict[str, float]:
    """Return the rate at which to draw each group again, or 0 if that is of no use."""
    weights, rates = sample.weights, {}
    for name, rows in sample.groups.rows().items():
        total, probabilities = weights[rows].sum(), sample.probabilities[rows]
        variance = (weights[rows] ** 2 * (1 - probabilities)).sum() / total**2
        lacking = variance > 1 / enough and probabilities.min() < ceiling
        rates[name] = min(1.0, float(wanted / total)) if lacking else 0.0
    return rates


def _check_groups(sample: Sample, job: Job) -> None:
    if len(sample.groups.names) > _MOST_GROUPS:
        raise InputError(
            f"by {job.settings.by}: that has over {_MOST_GROUPS:,} different values; "
            "name a field that many records share, such as a language or a topic"
        )


def _continued(new: Job, job: Job, difference: object) -> Job:
    """Return a later stage of a job, with the models that it has loaded and a recipe of its own."""
    vars(new).update(annotator=job.annotator, recipe=_digest(job.recipe, difference))
    return new


def _note_name(kind: str, *sources: object) -> str:
    return f"{kind}-{_digest(*sources)[:24]}"


def _digest(*sources: object) -> str:
    return hashlib.sha256(ascii(sources).encode()).hexdigest()
