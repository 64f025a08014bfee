import numpy as np
import pytest
from scipy import stats

from gramlet.evaluate.report.items import Items
from gramlet.evaluate.report.paired import figures, leaders, sharing
from gramlet.evaluate.results import interval_of, resampled_ratios


def first(count, of=3000):
    return np.arange(of) < count


def winners(**items):
    return leaders(figures(items), 1)


@pytest.mark.parametrize(
    ("counts", "compared", "shared"),
    [
        ((3, 3000, 2000), "bc", 2000),
        ((3000, 3), "a", 3000),
        ((3000, 150), "ab", 150),
        ((3000, 2900, 150), "ab", 2900),
        ((3000, 400, 300), "abc", 300),
        ((3, 3), "ab", 3),
    ],
)
def test_a_model_that_covers_little_takes_no_items_from_the_others(counts, compared, shared):
    names, items = sharing(dict(zip("abc", map(first, counts), strict=False)))
    assert ("".join(sorted(names)), items.sum()) == (compared, shared)


def test_a_model_gains_nothing_by_covering_only_the_easy_items():
    wide, narrow = 1.0 * first(1400), np.where(first(1500), first(1200), np.nan)
    found = figures({"wide": Items(wide), "narrow": Items(narrow)})
    assert [each.value for each in found.values()] == pytest.approx([1400 / 1500, 1200 / 1500])
    assert found["wide"].notes == ["0.467 on all 3,000"]
    assert leaders(found, 1) == ["wide"]


def test_a_small_lead_on_the_same_items_is_clear_though_the_intervals_overlap():
    found = figures({"a": Items(1.0 * first(1530)), "b": Items(1.0 * first(1500))})
    assert found["a"].interval[0] < found["b"].interval[1]
    assert leaders(found, 1) == ["a"]
    assert winners(a=Items(1.0 * first(1530)), b=Items(1.0 * first(1500)[::-1])) == ["a", "b"]


def test_a_few_items_make_no_winner():
    ratings = np.arange(3.0)
    assert winners(a=Items(ratings, ratings), b=Items(-ratings, ratings)) == ["a", "b"]
    assert winners(a=Items(1.0 * first(5)), b=Items(1.0 * first(0))) == ["a", "b"]


def test_equal_models_seldom_have_a_winner():
    generator = np.random.default_rng(0)
    ratings, flukes = generator.normal(size=100), 0
    for _ in range(100):
        a, b = (Items(ratings + generator.normal(size=100), ratings) for _ in "ab")
        flukes += len(winners(a=a, b=b)) == 1
    assert flukes <= 10
    assert figures({"a": a})["a"].value == pytest.approx(stats.spearmanr(a.values, ratings)[0])


def test_items_drawn_in_groups_have_the_spread_of_single_ones():
    resampled = resampled_ratios(1.0 * first(6000, of=20_000), np.ones(20_000))
    wanted = np.array(stats.binom.interval(0.95, 20_000, 0.3)) / 20_000
    assert resampled[0] == 0.3
    assert interval_of(resampled) == pytest.approx(wanted, abs=0.001)
