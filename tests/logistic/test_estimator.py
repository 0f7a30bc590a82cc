import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from tinygrad_lr import datasets, logistic

from .test_fitting import problem


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_passes_scikit_learns_checks():
    results = check_estimator(logistic.LogisticRegression())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_grid_search_over_a_pipeline_avoids_a_crushing_penalty():
    pipeline = make_pipeline(StandardScaler(), logistic.LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__l2": [1e6, 1.0]}, scoring="neg_log_loss")
    assert search.fit(*problem()).best_params_ == {"logisticregression__l2": 1.0}


def test_it_gives_the_same_fit_under_the_frames_names():
    X, y = problem()
    model = logistic.LogisticRegression(threshold=0.2).fit(frame := pd.DataFrame(X, columns=list("abc")), y)
    assert_allclose(model.predict_proba(frame)[:, 1], logistic.fit(X, y).predict_proba(X))
    assert model.predict(frame).tolist() == logistic.fit(X, y).predict(X, 0.2).tolist()
    assert model.result_.names == ["a", "b", "c"]


def test_columns_collinear_up_to_float32_rounding_are_left_out_here_too():
    X, y = datasets.study(rng=0)
    model = logistic.LogisticRegression().fit(np.float32([X[:, 0], X[:, 0] + 273.15]).T, y)
    assert model.result_.left_out == {"x2": "collinear"}
