"""Which cells of a row hold a pair of texts and its score, judged from the top of a file."""

import math
import re
import reprlib
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import NamedTuple, TypeAlias

from gramlet.errors import InputError, warn
from gramlet.sources.cells import Row
from gramlet.sources.header import SAMPLE_ROWS, FirstRows
from gramlet.sources.layout import ANY_WIDTH, ColumnLayout, stated_layout
from gramlet.sources.rows import WantedColumns, matches
from gramlet.sources.values import number_in

_PPDB_LABEL = re.compile(r"\[\S+\]")
_SCORE_NAME = re.compile(r"(score|sim|human|mean|rating|gold|related|value|label)", re.IGNORECASE)
_ID_NAME = re.compile(r"(.+[ _])?(id|uuid|sku)|.*(?-i:[a-z]I[Dd])", re.IGNORECASE)
_ID = re.compile(r"(?=.*\d)[!-~]+")
_FLAGS = "--text-column and --paraphrase-column"
_TO_MATCH = "to match names by spelling, which needs no pairs, use `gramlet similar --among FILE`"
_IF_PAIRS = f"if these are pairs, give {_FLAGS}, by name or as numbers from 1; {_TO_MATCH}"
# No two of these mean the same, so two of them side by side are a header and not a pair.
_ATTRIBUTE = re.compile(
    "city|country|region|address|postcode|company|product|brand|category|department|email|customer",
    re.IGNORECASE,
)
_LEGAL_FORM = re.compile(r"(ltd|inc|llc|llp|plc|corp|gmbh|pty)\.?", re.IGNORECASE)
_JOINING_WORDS = {"&", "and", "of", "the", "for", "de", "van", "von"}


class ColumnSample(NamedTuple):
    """The first rows of the usual width, below any titles, in a file with no known header."""

    first: Row
    columns: list[tuple[str, ...]]
    numeric: list[bool]
    """Whether each column is mostly numbers."""
    used: list[int]
    """The columns that are not empty, less one that numbers the rows."""
    headed: bool
    """Whether the numbering of the rows starts below the first, which is then a header."""

    def layout(self, chosen: list[int], most_cells: int) -> ColumnLayout:
        """Return the layout with the text, the paraphrase and any score in the `chosen` columns."""
        positions = dict(zip(("text", "paraphrase", "score"), chosen, strict=False))
        layout = ColumnLayout(positions, range(max(chosen) + 1, most_cells + 1))
        names_score = "score" in positions and _SCORE_NAME.search(self.first[1][chosen[2]])
        return layout._replace(header=self.first) if self.headed or names_score else layout


KnownLayout: TypeAlias = Callable[[ColumnSample], ColumnLayout | None]
"""A function that recognises the files of particular data sets."""


def find_layout(
    top: FirstRows, wanted: WantedColumns, *, named: bool, scored: bool, known: KnownLayout | None
) -> ColumnLayout:
    """Return the layout that a header gives, or else the one that the cells suggest."""
    if layout := stated_layout(top, wanted, named=named):
        header = layout.header[1]
        if not named and len(header) == 3 and _SCORE_NAME.search(header[2]):
            layout.positions.setdefault("score", 2)
        return layout
    first, columns, numeric, used, headed = sample = _sample(top)
    if len(columns) > 3 and _PPDB_LABEL.fullmatch(first[1][0]):
        return ColumnLayout({"text": 1, "paraphrase": 2}, range(4, ANY_WIDTH))
    if known and (layout := known(sample)):
        return layout
    if len(used) == 3 and numeric[score := used[2] if numeric[used[2]] else used[0]]:
        texts = [i for i in used if i != score]
        if not scored:
            _refuse_lists(top, first, [columns[i] for i in texts])
        return sample.layout([*texts, score], len(columns))
    is_lexicon = top.separator == " " and _is_lexicon(top.rows[:SAMPLE_ROWS])
    if not scored and (is_lexicon or len(used) == 2):
        _refuse_lists(top, first, [columns[i] for i in used[:2]])
        if _is_list_of_names(top):
            raise InputError(
                f"{top.where(first)}: {reprlib.repr(first[1])} seems to be one name in a list, "
                f"but training needs two texts that mean the same on each line; {_IF_PAIRS}"
            )
        if _may_be_short_list(top):
            message = "%s: the words of each line were taken to mean the same; %s"
            warn(message, top.name, _TO_MATCH)
    if is_lexicon:
        return ColumnLayout({}, range(1, ANY_WIDTH))
    # A column of fractions is the scores.
    if len(used) == 2 and not any(numeric[i] and "." in "".join(columns[i]) for i in used):
        if not headed and not scored and _may_be_header([columns[i] for i in used], wanted):
            top.warn_may_be_header(first, "pair", _FLAGS)
        return sample.layout(used, len(columns))
    raise InputError(
        f"{top.where(first)}: expected two texts and perhaps a number, separated by tabs, "
        f"commas or |||; in a wider table, give {_FLAGS}" + ("" if scored else f"; {_TO_MATCH}")
    )


def _sample(top: FirstRows) -> ColumnSample:
    width = top.width(SAMPLE_ROWS)
    full = [row for row in top.rows[:SAMPLE_ROWS] if len(row[1]) == width]
    first = next((row for row in full if sum(map(bool, row[1])) > 1), full[0])  # Below any titles.
    columns = list(zip(*(cells for line, cells in full if line >= first[0]), strict=True))
    numeric = [2 * sum(not math.isnan(number_in(x)) for x in xs) >= len(xs) for xs in columns]
    counted = width > 2 and _counts_up(columns[0][1:])
    used = [i for i in range(counted, width) if any(columns[i])]
    return ColumnSample(first, columns, numeric, used, counted and not columns[0][0].isdecimal())


def _counts_up(cells: tuple[str, ...]) -> bool:
    """Return whether a column holds row numbers: six or more consecutive integers."""
    start = int(cells[0]) if len(cells) > 5 and re.fullmatch(r"\d{1,9}", cells[0]) else -1
    return cells == tuple(map(str, range(start, start + len(cells)))) and start >= 0


def _may_be_header(columns: list[tuple[str, ...]], wanted: WantedColumns) -> bool:
    """Return whether the first row has a column's usual name, or lone words above sentences."""
    names = [column[0] for column in columns]
    below = [cell.count(" ") > 1 for column in columns for cell in column[1:]]
    stands_out = not any(" " in name for name in names) and 10 * sum(below) > 9 * len(below)
    return stands_out or any(matches(names, usual) for usual in wanted.values())


def _refuse_lists(top: FirstRows, first: Row, columns: list[tuple[str, ...]]) -> None:
    """Raise if two columns are of things and their ids or attributes, and not of paraphrases."""
    ids = [
        column
        for column in columns
        if _ID_NAME.fullmatch(column[0])
        or 10 * sum(bool(_ID.fullmatch(cell)) for cell in column[1:]) > 9 * max(len(column) - 1, 1)
    ]
    if len(ids) == 1 and len(ids[0]) > 2:
        raise InputError(
            f"{top.where(first)}: a column holds ids, such as {reprlib.repr(ids[0][1])}, but "
            f"training needs two texts that mean the same; {_IF_PAIRS}"
        )
    names = [column[0] for column in columns]
    of_attributes = len({name.lower() for name in names if _ATTRIBUTE.fullmatch(name)}) == 2
    if of_attributes or matches(names, ("name", "text", "title")) or _are_unlike_names(columns):
        raise InputError(
            f"{top.where(first)}: the columns {names} are not known to hold texts that mean the "
            f"same; {_IF_PAIRS}"
        )


def _are_unlike_names(columns: list[tuple[str, ...]]) -> bool:
    """Return whether a header in lower case tops proper names that share no spelling side by side.

    A thing and its attribute look so, as "Lyon" and "France" do. Variants of one name do not.
    """
    header, *rows = zip(*columns, strict=True)
    if len(header) != 2 or len(rows) < 3 or not all(name.islower() for name in header):
        return False
    unlike = sum(
        left[:1].isupper()
        and right[:1].isupper()
        and SequenceMatcher(None, left[:200].lower(), right[:200].lower()).ratio() < 0.5
        for left, right in rows
        if left.count(" ") < 4  # Sentences start with capitals too.
    )
    return 5 * unlike > 4 * len(rows)


def _may_be_short_list(top: FirstRows) -> bool:
    """Return whether a few lines of words might as well be names. In a lexicon, words recur."""
    heads = {cells[0] for _, cells in top.rows}
    later = (word for _, cells in top.rows for word in cells[1:])
    return top.separator == " " and len(top.rows) < SAMPLE_ROWS and heads.isdisjoint(later)


def _is_list_of_names(top: FirstRows) -> bool:
    """Return whether the spaces or commas are inside names, as in "Acme Ltd" or "King, Ada"."""
    rows = {tuple(cells) for _, cells in top.rows if len(cells) > 1}
    others = [word for cells in rows for word in cells[1:]]
    if top.separator not in (" ", ",") or any(" " in cell for cell in others):
        return False
    if top.separator == " " and 2 * sum(cells[0][:1].isupper() for cells in rows) > len(rows):
        return True
    if 5 * sum(bool(_LEGAL_FORM.fullmatch(cells[-1])) for cells in rows) > len(rows):
        return True
    heads, later = {cells[0] for cells in rows}, set(others)
    # A line of a lexicon is seldom one word alone, and seldom a phrase such as "bank of leeds".
    odd = sum(
        len(cells) == 1 or not _JOINING_WORDS.isdisjoint(cells[1:-1]) for _, cells in top.rows
    )
    if top.separator == " " and 10 * odd > len(top.rows) and 10 * len(heads & later) < len(heads):
        return True
    # Names are put together from stocks of first and of later words. Paraphrases may recur as
    # often, but then they do so on either side. Or else they are pairs with one canonical form.
    recur = 4 * len(later) < 3 * len(others) and (
        4 * len(heads) < 3 * len(rows) or len(others) > 1.5 * len(rows)
    )
    return len(rows) >= 20 and recur and 10 * len(heads & later) < min(len(heads), len(later))


def _is_lexicon(rows: list[Row]) -> bool:
    """Return whether each line is a word and its paraphrases. In prose, words would repeat."""
    heads = {cells[0] for _, cells in rows}
    repeating = sum(len(set(cells)) < len(cells) for _, cells in rows)
    return any(len(cells) > 2 for _, cells in rows) and (
        10 * (len(rows) - len(heads) + repeating) <= len(rows)
    )
