import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import tinygrad_lr as tl
from tinygrad_lr import logistic
from tinygrad_lr.logistic import design, newton

seeds = st.integers(0, 2**32 - 1)


def problem(n=200, p=3, seed=0):
    """Correlated columns on a binary grid, so that shifting them rounds nothing."""
    rng = np.random.default_rng(seed)
    X = np.round(256 * (rng.normal(size=(n, p)) + rng.normal(size=(n, 1)))) / 256
    return X, (rng.random(n) < tl.sigmoid(X @ rng.uniform(-1, 1, p) / np.sqrt(p))).astype(int)


def oracle(X, y):
    return sm.Logit(y, sm.add_constant(X)).fit(disp=False, tol=1e-13)


def table(fit):
    return np.array([(term.coef, term.se) for term in fit.terms])


@given(seeds, st.integers(80, 400), st.integers(1, 6))
def test_every_figure_matches_statsmodels(seed, n, p):
    X, y = problem(n, p, seed)
    fit, expected = logistic.fit(X, y), oracle(X, y)
    assert fit.method == "newton"
    assert_allclose(table(fit), np.c_[expected.params, expected.bse], rtol=1e-8, atol=1e-12)
    assert_allclose([(t.z, t.p) for t in fit.terms], np.c_[expected.tvalues, expected.pvalues], 1e-8, 1e-8)
    assert_allclose([t.interval(0.9) for t in fit.terms], expected.conf_int(0.1), rtol=1e-8, atol=1e-8)
    assert_allclose([t.odds_interval() for t in fit.terms], np.exp(expected.conf_int()), rtol=1e-7)
    assert_allclose([fit.log_likelihood, fit.aic], [expected.llf, expected.aic], rtol=1e-12)
    assert_allclose(fit.predict_proba(X), expected.predict(), rtol=1e-10)


@given(seeds, st.lists(st.tuples(st.integers(-60, 60), st.integers(-(10**9), 10**9)), min_size=1, max_size=5))
def test_units_and_offsets_change_only_what_they_should(seed, changes):
    powers, offsets = np.array(changes, float).T
    X, y = problem(150, len(changes), seed)
    fit, expected = logistic.fit((X + offsets) * 2**powers, y), oracle(X, y)
    convert = np.diag(np.append(1, 2**-powers))
    convert[0, 1:] = -offsets
    se = np.sqrt(np.diag(convert @ expected.cov_params() @ convert.T))
    assert_allclose(table(fit), np.c_[convert @ expected.params, se], rtol=1e-8)


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize(("n", "p"), [(9000, 3), (12000, 17)])
@pytest.mark.parametrize("form", ["plain", "offset", "nearly collinear"])
def test_long_tables_match_statsmodels_whether_or_not_they_are_stored(monkeypatch, stored, n, p, form):
    monkeypatch.setattr(design, "MOST_STORED", 10**9 if stored else 0)
    X, y = problem(n, p)
    expected, changed = oracle(X, y), X + 1e7 * (form == "offset")
    if form == "nearly collinear":
        changed[:, 1] = X[:, 0] + X[:, 1] / 2**17
    fit = logistic.fit(changed, y)
    assert_allclose(table(fit)[3:], np.c_[expected.params, expected.bse][3:], rtol=1e-8)
    assert fit.log_likelihood == pytest.approx(expected.llf, rel=1e-11)


def test_a_long_table_is_not_copied():
    X, y = problem(110_000, 40)
    tracemalloc.start()
    logistic.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_whose_squares_overflow_are_fitted(unit):
    X, y = problem()
    assert_allclose(table(logistic.fit(X * unit, y))[1:] * unit, table(logistic.fit(X, y))[1:], rtol=1e-9)


def test_row_derivatives_are_those_of_the_engine():
    u, first = np.linspace(-40, 40, 81), tl.grad(lambda u: tl.softplus(u).sum())
    assert_allclose(newton.slope(u), first(u), rtol=1e-15)
    assert_allclose(newton.curvature(u, newton.slope(u)), tl.grad(lambda u: first(u).sum())(u), rtol=1e-15)


def test_a_problem_on_which_full_steps_diverge_is_solved():
    X = np.array([[-10, 10], [1, -1], [-100, 1], [-1, 100], [-1, 1], [-10, 0]])
    y, weights = np.array([0, 0, 0, 1, 1, 1]), np.array([1, 100, 1, 100, 100, 10])
    fit = logistic.fit(X, y, sample_weight=weights)
    assert fit.method == "newton"
    assert_allclose(weights * (y - fit.predict_proba(X)) @ np.c_[np.ones(6), X], 0, atol=1e-9)


@given(seeds, st.sampled_from([0.0, 2.0]))
def test_a_weight_counts_a_row_that_many_times(seed, l2):
    X, y = problem(120, 2, seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(y))
    weighted = logistic.fit(X, y, l2, sample_weight=weights)
    repeated = logistic.fit(X.repeat(weights, axis=0), y.repeat(weights), l2)
    assert_allclose(table(weighted), table(repeated), rtol=1e-7)
    assert weighted.aic == pytest.approx(repeated.aic)


@pytest.mark.parametrize(("n", "p"), [(200, 3), (12, 30)])
def test_l2_is_one_over_scikit_learns_c_and_keeps_collinear_columns(n, p):
    X, y = problem(n, p)
    X = np.c_[X * np.geomspace(0.01, 100, p), X[:, 0]]
    fit, expected = logistic.fit(X, y, l2=4), LogisticRegression(C=0.25, solver="newton-cholesky", tol=1e-12)
    assert_allclose(fit.coef, expected.fit(X, y).coef_[0], rtol=1e-6, atol=1e-9)
    assert not fit.left_out


def test_constant_and_collinear_columns_are_left_out_and_named():
    X, y = problem()
    frame = pd.DataFrame({"a": X[:, 0], "k": 0.1, "b": X[:, 1], "sum": X[:, :2].sum(1) / 3 + 1e11})
    fit = logistic.fit(frame, y)
    assert fit.left_out == {"k": "constant", "sum": "collinear"}
    assert fit.coef[[1, 3]].tolist() == [0, 0]
    assert_allclose(table(fit), table(logistic.fit(X[:, :2], y)), rtol=1e-8)
    assert "constant: k." in fit.summary() and "earlier columns: sum." in fit.summary()


def test_columns_beyond_the_rank_are_left_out():
    with pytest.warns(logistic.SeparationWarning):
        fit = logistic.fit(problem(5, 9)[0], [0, 1, 0, 1, 1])
    assert list(fit.left_out) == ["x5", "x6", "x7", "x8", "x9"]


@pytest.mark.parametrize(
    "labels", [(0, 1), (-1, 1), (False, True), (2.5, 10), ("no", "Yes"), ("not fire", "fire"), ("9", "10")]
)
def test_any_two_labels_work_and_the_affirmative_is_class_1(labels):
    X, y = problem()
    fit = logistic.fit(X, pd.Series(np.array(labels)[y]))
    assert tuple(fit.classes) == labels
    assert_allclose(fit.coef, logistic.fit(X, y).coef)
    assert fit.predict(X, 0.3).tolist() == [labels[int(p > 0.3)] for p in fit.predict_proba(X)]
    assert_allclose(logistic.fit(X, np.array(labels)[y], positive=labels[0]).coef, -fit.coef)


def test_a_frames_columns_are_matched_by_name():
    X, y = problem()
    frame = pd.DataFrame(X, columns=list("abc")).assign(d=X[:, 0] > 0, e=pd.array(np.arange(200), "Int64"))
    fit = logistic.fit(frame, y)
    assert_allclose(fit.predict_proba(frame.assign(note="hi").iloc[:, ::-1]), fit.predict_proba(frame))
    with pytest.raises(ValueError, match="one column named 'b'"):
        fit.predict(frame.rename(columns={"b": "z"}))


def test_the_neuron_is_the_same_model():
    X, y = problem()
    fit = logistic.fit(X, y)
    assert_allclose(fit.neuron()(X).data, fit.predict_proba(X), rtol=1e-14)


@pytest.mark.parametrize(
    ("X", "y", "options", "words"),
    [
        ([1, 2, 3], [1, 1, 1], {}, "only one class"),
        ([1, 2, 3], [0, 1, 2], {}, "and also 2"),
        (np.zeros((0, 2)), [], {}, "at least one row"),
        ([1, np.nan, 3], [0, 1, 0], {}, "'x1' is nan in row 1"),
        ([[1, 1], [2, np.inf]], [0, 1], {}, "'x2' is inf in row 1"),
        ([1, 2, 3], [0, np.nan, 1], {}, "y is nan in row 1"),
        ([1, 2, 3], ["a", None, "a"], {}, "y is None in row 1"),
        ([1, 2, 3], [0, 1], {}, "each of the 3 rows"),
        (pd.DataFrame({"n": [1, 2], "town": ["a", "b"]}), [0, 1], {}, "'town' holds 'a'"),
        (np.ma.masked_equal([1, 2, 3], 2), [0, 1, 0], {}, "masked"),
        ([1, 2, 3], [0, 1, 0], {"sample_weight": [1, -1, 1]}, "not negative"),
        ([1, 2, 3], [0, 1, 0], {"sample_weight": [1, 0, 1]}, "only one class"),
        ([1, 2, 3], [0, 1, 0], {"l2": -1}, "0 or more"),
        ([1, 2, 3], [0, 1, 0], {"positive": "yes"}, "classes are 0 and 1"),
        (np.zeros((2, 5001)), [0, 1], {}, "limit is 5,000"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, y, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        logistic.fit(X, y, **options)


def test_an_unconverged_fit_is_never_returned(monkeypatch):
    X, y = problem()
    X[0], y[0] = 1e40 * np.sign(logistic.fit(X, y).coef), 0  # beyond what float64 can balance
    with pytest.raises(ValueError, match="did not converge"):
        logistic.fit(X, y)
    monkeypatch.setattr(newton, "MOST_STEPS", 2)
    with pytest.raises(ValueError, match="did not converge"):
        logistic.fit(*problem())


def test_fitting_imports_only_numpy():
    code = (
        "import sys; from tinygrad_lr import logistic; logistic.fit([1, 2, 3], [0, 1, 0]).summary();"
        "print({'pandas', 'sklearn', 'scipy', 'tqdm', 'tinygrad_lr.logistic.tables'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_sorted_frame_is_not_paired_with_unsorted_labels():
    X, y = problem()
    X, y = pd.DataFrame(X), pd.Series(y)
    fit = logistic.fit(X, y)
    for call in (logistic.fit, lambda X, y: fit.evaluate(X, y, held_out=False)):
        with pytest.raises(ValueError, match="different orders"):
            call(X.sort_values(0), y)


def test_columns_collinear_up_to_float32_rounding_are_left_out():
    X, y = problem()
    celsius = 20 + 5.1 * X[:, 0]
    assert logistic.fit(np.float32([celsius, celsius + 273.15]).T, y).left_out == {"x2": "collinear"}


@pytest.mark.parametrize("labels", [["NonFraud", "Fraud"], ["NoDefault", "Default"], ["-", "+"]])
def test_a_negation_is_class_0(labels):
    X, y = problem()
    assert logistic.fit(X, np.array(labels)[y]).classes.tolist() == labels
