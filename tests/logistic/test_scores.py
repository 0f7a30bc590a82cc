import numpy as np
import pytest
from hypothesis import given
from sklearn import metrics

from tinygrad_lr import logistic

from .test_fitting import problem, seeds


def tied_scores(seed, threshold=0.5):
    rng = np.random.default_rng(seed)
    p, weights = rng.random(60).round(1), rng.integers(1, 4, 60).astype(float)
    ones = rng.random(60) < 0.2 + 0.6 * p
    return ones, p, weights, logistic.Scores(ones, p, weights, threshold, held_out=True)


@given(seeds)
def test_scores_match_scikit_learn_with_ties_and_weights(seed):
    ones, p, w, scores = tied_scores(seed)
    assert scores.confusion.tolist() == metrics.confusion_matrix(ones, p > 0.5, sample_weight=w).tolist()
    assert scores.precision == pytest.approx(metrics.precision_score(ones, p > 0.5, sample_weight=w))
    assert scores.recall == pytest.approx(metrics.recall_score(ones, p > 0.5, sample_weight=w))
    assert scores.auc == pytest.approx(metrics.roc_auc_score(ones, p, sample_weight=w))
    assert scores.baseline == pytest.approx(max(w @ ones, w @ ~ones) / w.sum())


@given(seeds)
@pytest.mark.parametrize("miss", [0.01, 1, 5, 1000])
def test_no_threshold_costs_less_than_the_best(miss, seed):
    ones, p, weights, scores = tied_scores(seed)

    def cost(threshold):
        return weights @ np.where(ones, miss * (p <= threshold), p > threshold)

    assert cost(scores.best_threshold(1, miss)) == pytest.approx(min(map(cost, np.linspace(0, 1, 41))))


def test_scores_say_where_the_rows_came_from_and_what_is_undefined():
    X, y = problem()
    fit = logistic.fit(X, y)
    assert str(fit.evaluate(X, y, held_out=False)).startswith("In-sample")
    assert str(fit.evaluate(X, y, held_out=True)).startswith("Held out")
    assert "precision undefined" in str(fit.evaluate(X, y, 1.0, held_out=False))
    assert np.isnan(fit.evaluate(X[y == 1], y[y == 1], held_out=True).auc)


def test_a_strange_label_threshold_or_cost_is_refused():
    X, y = problem()
    fit = logistic.fit(X, y)
    with pytest.raises(ValueError, match="y holds 2"):
        fit.evaluate(X, y + 1, held_out=True)
    with pytest.raises(ValueError, match="from 0 to 1"):
        fit.predict(X, 50)
    with pytest.raises(ValueError, match="above 0"):
        fit.evaluate(X, y, held_out=False).best_threshold(0, 1)
