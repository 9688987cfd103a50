import numpy as np
import pytest
from scipy import stats

from flows import classified_events
from napari_holo3d.analysis import intervals
from napari_holo3d.analysis.intervals import corrected_counts, dispersion, weighted_count

MEAN_VIEWS = 5.9
MIXTURE = np.array([0.05, 0.1, 0.5, 0.2, 0.1, 0.03, 0.02])
CONFUSION = 0.7 * np.eye(7) + 0.2 * np.eye(7)[[0, 0, 1, 2, 3, 0, 2]] + 0.1 / 7


@pytest.mark.parametrize("count", [0, 1, 7, 300])
def test_with_no_recurrence_the_interval_is_the_exact_poisson_one(count):
    exact = np.nan_to_num(stats.chi2.ppf([0.025, 0.975], [2 * count, 2 * count + 2]) / 2)
    np.testing.assert_allclose(weighted_count(count, count, 1.0), [count, *exact])


def test_intervals_cover_the_truth_and_the_correction_removes_the_bias(monkeypatch):
    """Over 1,000 simulated runs, in which objects recur and the classifier is 71% right."""
    monkeypatch.setattr(intervals, "_DRAWS", 400)
    rng, truth = np.random.default_rng(0), 800 * MEAN_VIEWS * np.r_[MIXTURE, 1]
    plain, corrected, as_classified = [], [], []
    for _ in range(1000):
        labels, predictions, views, sampled = classified_events(rng, MIXTURE, CONFUSION, 800, 200)
        spread = dispersion(rng.integers(0, 400, len(views)), np.arange(len(views)), views, 400)
        parts = views[labels == 6], views
        plain.append(
            [weighted_count(part.sum(), part @ part, views.mean(), spread) for part in parts]
        )
        confusion, worths = np.zeros((7, 7)), np.c_[np.eye(7), np.ones(7)]
        np.add.at(confusion, (predictions[sampled], labels[sampled]), 1)
        corrected.append(
            np.transpose(corrected_counts(views, predictions, confusion, worths, spread))
        )
        as_classified.append(np.bincount(predictions, views, 7) / views.sum())

    def coverage(estimates, truths):
        _, low, high = np.moveaxis(np.array(estimates), -1, 0)
        return ((low <= truths) & (truths <= high)).mean(0)

    covers = np.r_[coverage(plain, truth[-2:]), coverage(corrected, truth)]
    values = np.array(corrected)[..., 0]
    before, after = (
        np.abs(np.mean(shares, 0) - MIXTURE).sum()
        for shares in (as_classified, values[:, :7] / values[:, 7:])
    )
    assert covers.min() >= 0.93
    assert covers[[1, -1]].max() <= 0.98
    assert after < before / 2


def test_one_random_sample_corrects_samples_of_opposite_mixtures():
    """With a classifier that is 90% right, the project's shares would make 95% into 79%."""
    confusion, own = np.array([[900.0, 100], [100, 900]]), np.repeat([0, 1], [8600, 1400])
    estimate = corrected_counts(np.ones(len(own)), own, confusion, np.eye(2), 1, [1400, 8600])
    np.testing.assert_allclose(estimate.value, [9500, 500], atol=5)
    assert (estimate.low < [9500, 500]).all()
    assert (estimate.high > [9500, 500]).all()


def test_objects_that_recur_unnoticed_widen_the_interval():
    rng = np.random.default_rng(0)
    spreads = [
        dispersion(rng.integers(0, 600, 100).repeat(6), np.arange(600), np.ones(600), 600)
        for _ in range(200)
    ]
    assert np.mean(spreads) == pytest.approx(6, rel=0.1)
