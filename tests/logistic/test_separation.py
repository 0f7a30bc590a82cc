import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize
from scipy.special import expit
from scipy.stats import chi2

import tinygrad_lr as tl
from tinygrad_lr import logistic

from .test_fitting import problem, seeds, table

pytestmark = pytest.mark.filterwarnings("ignore::tinygrad_lr.logistic.SeparationWarning")


def has_a_maximum(X, y):
    """It has if the signed rows balance under weights that are all positive (Stiemke's lemma)."""
    signed = np.c_[np.ones(len(X)), X] * (2 * y - 1)[:, None]
    return linprog(np.zeros(len(X)), A_eq=signed.T, b_eq=np.zeros(len(signed.T)), bounds=(1, None)).success


@settings(max_examples=150)
@given(seeds, st.integers(3, 50), st.integers(1, 5), st.sampled_from(["normal", "grid", "rare", "heavy"]))
def test_separation_is_found_exactly_when_a_linear_programme_finds_it(seed, n, p, kind):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    X = {"normal": X, "grid": X.round(), "rare": 1.0 * (X > 1.2), "heavy": X**3}[kind]
    y = (X @ rng.normal(size=p) + rng.logistic(size=n) > 0).astype(int)
    assume(0 < y.sum() < n)
    assert logistic.fit(X, y).method == ("newton" if has_a_maximum(X, y) else "firth")


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    with pytest.warns(logistic.SeparationWarning, match="by treated"):
        fit = logistic.fit([0, 0, 1], [0, 1, 1], sample_weight=[7, 3, 5], names=["treated"])
    assert_allclose([fit.intercept, fit.coef[0]], np.log([3.5 / 7.5, 5.5 / 0.5 * 7.5 / 3.5]), rtol=1e-8)
    assert "Firth" in fit.summary()


@given(seeds)
def test_firths_estimate_solves_the_modified_score_equations(seed):
    X = problem(40, 3, seed)[0]
    y = X[:, 0] - X[:, 1] > 0
    fit, A = logistic.fit(X, y), np.c_[np.ones(40), X]
    p = fit.predict_proba(X)
    covariance = np.linalg.inv(A.T * (p * (1 - p)) @ A)
    leverage = p * (1 - p) * np.sum(A @ covariance * A, axis=1)
    assert_allclose(A.T @ (y - p + leverage * (0.5 - p)), 0, atol=1e-7)
    assert_allclose(table(fit)[:, 1], np.sqrt(covariance.diagonal()), rtol=1e-8)


@pytest.mark.parametrize(("n", "p"), [(100, 2), (12000, 2), (12000, 17)])
@pytest.mark.parametrize("rows", [[5], [0, 16, 32]])
def test_a_rare_level_separates_until_it_has_both_classes(n, p, rows):
    X, y = problem(n, p)
    X = np.c_[X, np.isin(np.arange(n), rows)]
    y[rows] = 1
    fit = logistic.fit(X, y)
    assert (fit.method, fit.separating) == ("firth", [f"x{p + 1}"])
    X[1, -1], y[1] = 1, 0
    assert logistic.fit(X, y).method == "newton"


def test_the_few_columns_that_separate_together_are_named():
    X = problem(300, 8)[0]
    assert logistic.fit(X, X[:, 2] > X[:, 6]).separating == ["x3", "x7"]
    fit = logistic.fit(X, X @ np.resize([1, -1], 8) > 0)
    assert fit.separating == [] and "a combination of many columns" in fit.summary()


def test_ties_on_a_slanted_boundary_are_still_separation():
    X = np.random.default_rng(0).integers(0, 5, (200, 2)) / 10
    total = X.sum(axis=1).round(1)
    assert logistic.fit(X, np.where(total == 0.4, np.arange(200) % 2, total > 0.4)).method == "firth"


@pytest.mark.parametrize("overlap", [1e-2, 1e-5, 1e-8])
def test_a_tiny_overlap_has_a_large_but_finite_maximum(overlap):
    fit = logistic.fit([-1, overlap, -overlap, 1], [0, 0, 1, 1])
    assert fit.method == "newton"
    assert tl.sigmoid(-fit.coef[0]) == pytest.approx(overlap * tl.sigmoid(overlap * fit.coef[0]), rel=1e-5)


@pytest.mark.parametrize(("n", "p"), [(100, 2), (9000, 16)])
@pytest.mark.parametrize("size", [1e4, 1e12, 1e38])
def test_an_outlier_is_not_separation(n, p, size):
    X, y = problem(n, p)
    without = logistic.fit(np.delete(X, 3, axis=0), np.delete(y, 3))
    X[3, 0], y[3] = size * np.sign(without.coef[0]), 1
    assert_allclose(table(logistic.fit(X, y)), table(without), rtol=1e-6)
    y[3] = 0
    against = logistic.fit(X, y)
    assert against.method == "newton" and abs(against.coef[0]) < 100 / size


def test_a_penalty_always_has_a_maximum():
    assert logistic.fit([1, 2, 3, 4], [0, 0, 1, 1], l2=1e-6).method == "newton"


def firth_fit(X, y, **options):
    with pytest.warns(logistic.SeparationWarning):
        return logistic.fit(X, y, **options)


def test_under_firth_the_test_and_the_interval_are_the_penalised_likelihoods():
    exposed = firth_fit([0, 1, 1], [0, 0, 1], sample_weight=[30, 24, 6]).terms[1]
    assert exposed.p == pytest.approx(0.0093, abs=5e-5)
    assert exposed.odds_interval()[0] == pytest.approx(1.77, abs=5e-3)


@pytest.mark.parametrize("seed", range(4))
def test_at_each_limit_the_penalised_likelihood_has_fallen_by_the_critical_value(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(25), rng.normal(3, 2, 25), np.arange(25) < 4])
    y = (X[:, 2] + (rng.random(25) < 0.4)) > 0
    fit = firth_fit(X[:, 1:], y)

    def loss(coef):
        z = X @ coef
        weights = expit(z) * expit(-z)
        return np.logaddexp(0, z).sum() - z[y].sum() - np.linalg.slogdet(X.T * weights @ X)[1] / 2

    best = np.array([term.coef for term in fit.terms])

    def fall(j, value):
        others = minimize(lambda rest: loss(np.insert(rest, j, value)), np.delete(best, j))
        return 2 * (others.fun - loss(best))

    for j, term in enumerate(fit.terms):
        assert [fall(j, limit) for limit in term.interval(0.9)] == pytest.approx(
            [chi2.ppf(0.9, 1)] * 2, abs=2e-3
        )
        assert term.p == pytest.approx(chi2.sf(fall(j, 0), 1), rel=1e-3)


def test_a_pickled_fit_has_its_tests_and_none_of_its_rows():
    fit = firth_fit([1.23456789, 2, 3, 4], [0, 0, 1, 1])
    stored = pickle.dumps(fit)
    assert pickle.loads(stored).summary() == fit.summary()
    assert np.float64(1.23456789).tobytes() not in stored
