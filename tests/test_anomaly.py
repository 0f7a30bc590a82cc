from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_lr as tl

both = pytest.mark.parametrize("kind", [tl.Value, tl.Tensor])


@both
def test_the_forward_op_is_named_with_its_inputs_and_line(kind):
    x = kind(-9.0, label="x")
    with (
        pytest.raises(
            ValueError, match=r"(?s)sqrt\(x=-9\) made nan in the forward.*test_anomaly.*tl.where\(x > 0"
        ),
        tl.detect_anomaly(),
    ):
        tl.where(x > 0, tl.sqrt(x), 2 * x)


@both
@pytest.mark.parametrize("differentiate", [lambda f, x: f(x).backward(), lambda f, x: tl.grad(f)(x)])
def test_a_backward_fault_points_at_the_line_that_built_the_op(kind, differentiate):
    def f(x):
        root = x.sqrt()
        return root + 1

    with (
        pytest.raises(tl.AnomalyError, match=r"(?s)sqrt.*inf in the backward.*root = x.sqrt"),
        tl.detect_anomaly(),
    ):
        differentiate(f, kind(0.0))


def test_the_bad_entry_of_an_array_is_located():
    with pytest.raises(tl.AnomalyError, match=r"1 of 41 entries, first at \[20\]"), tl.detect_anomaly():
        tl.Tensor([1] * 20 + [-1] + [1] * 20).log()


def test_an_infinite_mask_is_no_anomaly_but_nan_data_is():
    with tl.detect_anomaly():
        x = tl.Tensor([1.0, 2.0])
        (x + np.array([0, -np.inf])).softmax()[0].backward()
        assert x.grad.tolist() == [0, 0]
        with pytest.raises(tl.AnomalyError, match="was handed"):
            x * [1, np.nan]


def test_it_holds_for_its_own_block_and_thread():
    def overflow():
        with np.errstate(all="ignore"):
            return tl.Value(1000.0).exp().data

    with tl.detect_anomaly(), ThreadPoolExecutor() as pool:
        assert pool.submit(overflow).result() == np.inf
        with pytest.raises(tl.AnomalyError, match="exp"):
            overflow()
    assert overflow() == np.inf
