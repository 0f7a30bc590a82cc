"""`logistic.fit` in scikit-learn's clothes, for its pipelines, searches and cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..engine import ops
from ..nn.layers import is_positive
from .extras import needs_extra
from .fitting import fit
from .inputs import Floats

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ImportError(needs_extra("LogisticRegression", "scikit-learn")) from error


class LogisticRegression(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier for two classes, unpenalised by default. `result_` is the whole `Fit`.

    >>> model = LogisticRegression().fit([[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1])
    >>> model.coef_.round(3), model.predict([[2.5], [5.5]])
    (array([[1.214]]), array([0, 1]))
    """

    def __init__(self, l2: float = 0.0, threshold: float = 0.5) -> None:
        self.l2 = l2
        self.threshold = threshold

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])  # `fit` allows for its rounding
        check_classification_targets(y)
        self.classes_: NDArray[Any] = np.unique(y)
        if len(self.classes_) > 2:
            raise ValueError(f"Only binary classification is supported. y has {len(self.classes_)} classes.")
        names = getattr(self, "feature_names_in_", None)
        self.result_ = fit(
            X, y, self.l2, sample_weight=sample_weight, positive=self.classes_[-1], names=names
        )
        self.coef_, self.intercept_ = self.result_.coef[None], np.array([self.result_.intercept])
        return self

    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.result_.logit(validate_data(self, X, dtype=np.float64, reset=False))

    def predict_proba(self, X: Any) -> Floats:
        z = self.decision_function(X)
        return np.column_stack([ops.sigmoid(-z), ops.sigmoid(z)])

    def predict(self, X: Any) -> NDArray[Any]:
        ones = is_positive(self.predict_proba(X)[:, 1], self.threshold)
        return self.classes_.take(ones)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
