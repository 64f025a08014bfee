"""The command that applies several models to whole data sets."""

from typing import TYPE_CHECKING, Annotated, Any

import gramlet
from gramlet.cli.cluster import NO_RAY, Ray
from gramlet.cli.options import Json
from gramlet.cli.output import shown, write, write_json
from gramlet.cli.signatures import Option
from gramlet.errors import InputError
from gramlet.pipeline.settings import AnnotateSettings

if TYPE_CHECKING:
    from gramlet.pipeline.job import Summary

_MOST_LISTED = 8


def annotate(
    *files: str,
    output: Annotated[str, Option(short="-o")],
    model: tuple[str, ...],
    json: Json = False,
    settings: Annotated[AnnotateSettings, Option(group="Job")],
    cluster: Ray = NO_RAY,
) -> None:
    """Add models' labels, scores and vectors to every record of a data set, and keep the best.

    Args:
        files: CSV, TSV, Excel, JSON Lines, Parquet or text files, compressed or not, or folders.
        output: A file such as routed.csv for one input, or a folder, where a rerun resumes.
        model: NAME=PATH. Repeat it for each model. NAME is the new field.

    Example:
        gramlet annotate test.csv -o routed.csv --model team=tickets.gramlet
    """
    models = _named(model)
    with cluster.joined() as ray:
        summary = gramlet.annotate(files, output, models, ray=ray, **settings)
    if json:
        write_json(vars(summary))
        return
    parts = [f"wrote {summary.written:,} of {summary.records:,} records to {shown(output)}"]
    if summary.dropped:
        parts.append(f"dropped {summary.dropped:,}")
    if summary.rejects:
        parts.append(f"rejected {summary.rejected:,} (see {shown(summary.rejects)})")
    if summary.skipped:
        parts.append(f"{summary.skipped:,} of {summary.shards:,} shards were already done")
    write("".join(f"{line}\n" for line in ["; ".join(parts), *map(shown, _details(summary))]))


def _details(summary: "Summary") -> list[str]:
    lines = []
    for name, field in summary.fields.items():
        if "labels" in field:
            items = [f"{label or '(none)'} {count:,}" for label, count in field["labels"].items()]
        else:
            items = [f"{share} {_number(value)}" for share, value in field["quantiles"].items()]
        lines.append(f"  {name}: {_listed(items)}")
    for rule, count in summary.dropped_by.items():
        cuts = [_cut(cut) for cut in _largest_first(summary.cuts) if cut["rule"] == rule]
        lines.append(f"  --{rule}: dropped {count:,}" + f"; cut at {_listed(cuts)}" * bool(cuts))
    return lines


def _largest_first(cuts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(cuts, key=lambda cut: -cut["sampled"])


def _cut(cut: dict[str, Any]) -> str:
    value = "no value" if cut["cut"] is None else f"{cut['cut']:.7g}"
    return value if cut["group"] is None else f"{value} for {cut['group'] or '(none)'}"


def _number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + f" and {more:,} more (see --json)" * (more > 0)


def _named(given: tuple[str, ...]) -> dict[str, str]:
    models: dict[str, str] = {}
    for item in given:
        name, _, path = item.partition("=")
        if not (name and path):
            raise InputError(f"--model takes NAME=PATH, such as lang=lid.176.ftz; got {item!r}")
        if name in models:
            raise InputError(f"two models are named {name!r}; rename one")
        models[name] = path
    return models
