"""The README's chart. A bar is a job's geometric mean, and its whisker the range."""

from collections.abc import Sequence
from html import escape
from statistics import geometric_mean
from typing import NamedTuple

_WIDTH, _LABELS, _LONGEST_BAR, _ROW, _TOP = 800, 320, 320, 26, 40


class Bar(NamedTuple):
    job: str
    peer: str
    ratios: Sequence[float]


def drawing(bars: Sequence[Bar]) -> str:
    unit = _LONGEST_BAR / max(max(bar.ratios) for bar in bars)
    bottom = _TOP + _ROW * len(bars)
    title = "Times as fast: the geometric mean, and the range"
    shapes = [
        f'<rect width="{_WIDTH}" height="{bottom + 26}" rx="6" fill="#fff"/>',
        f'<text x="{_LABELS}" y="25" font-weight="600">{title}</text>',
    ]
    for row, (job, peer, ratios) in enumerate(bars):
        top, typical = _TOP + _ROW * row, geometric_mean(ratios)
        length = unit * typical
        left, right = (f"{_LABELS + unit * ratio:.0f}" for ratio in (min(ratios), max(ratios)))
        label = f'{escape(job)} <tspan fill="#667">vs {escape(peer)}</tspan>'
        figure = (
            f'{typical:.1f}x <tspan fill="#667">({min(ratios):.1f} to {max(ratios):.1f})</tspan>'
        )
        shapes += [
            f'<text x="{_LABELS - 10}" y="{top + 14}" text-anchor="end">{label}</text>',
            f'<rect x="{_LABELS}" y="{top}" width="{length:.0f}" height="19" fill="#7fb0f5"/>',
            f'<path d="M{left} {top + 5}v9m0-4.5H{right}m0-4.5v9" stroke="#223" fill="none"/>',
            f'<text x="{int(right) + 6}" y="{top + 14}">{figure}</text>',
        ]
    level = f"{_LABELS + unit:.0f}"
    shapes += [
        f'<path d="M{level} {_TOP - 4}V{bottom}" stroke="#223" stroke-dasharray="3"/>',
        f'<text x="{level}" y="{bottom + 14}" text-anchor="middle" fill="#667">the peer</text>',
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 26}" '
        f'width="{_WIDTH}" height="{bottom + 26}" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#223">\n'
        + "".join(f"  {shape}\n" for shape in shapes)
        + "</svg>\n"
    )
