"""Two copies of one program, one compiled, go through the same random history. They must never differ."""

from functools import partial

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import tinygrad_lr as tl
from tinygrad_lr import nn, optim

from .test_compiled import assert_same

SETTINGS = {
    "scale": [1.0, 0.5, 0.25, 2],
    "rows": [3, 5],
    "mask": [None, "where", "plain", "computed"],
    "read": [None, "before", "after", "gradient"],
    "step_every": [1, 3],
    "penalty": [False, True],
    "keeps": [False, True],
}
changes = st.sampled_from([(name, value) for name, values in SETTINGS.items() for value in values])


class Program(nn.Module):
    def __init__(self, wrap):
        self.net = nn.Sequential(
            nn.Linear(2, 3, rng=0), nn.Dropout(0.3, rng=0), nn.Tanh(), nn.Linear(3, 1, rng=1)
        )
        self.optimizer = optim.SGD(self.net.parameters(), 0.02, momentum=0.5)
        self.rng, self.calls, self.log, self.mean = np.random.default_rng(0), 0, [], 0.0
        self.settings = {name: values[0] for name, values in SETTINGS.items()}
        self.call, self.evaluate = wrap(self.step), wrap(self.net)

    def step(self, X):
        s, y = self.settings, self.rng.normal(size=len(X))
        self.calls += 1
        out = self.net(X)[:, 0]
        self.mean = 0.5 * self.mean + 0.5 * out.mean().detach()
        missing = self.rng.random(len(X)) < 0.3
        if s["mask"] == "where":
            errors = tl.where(missing, 0, (out - np.where(missing, np.nan, y)) ** 2)
        else:
            errors = (out - self.mean - y) ** 2
            errors = errors[{None: ..., "plain": ~missing, "computed": out > 0}[s["mask"]]]
        loss = s["scale"] * errors.sum() + out.mean()
        if s["penalty"]:
            loss = loss + (tl.grad(lambda X: self.net(X).sum())(X) ** 2).mean()
        if s["read"] == "before":
            self.log.append(loss.item())
        loss.backward()
        if s["read"] in ("after", "gradient"):
            self.log.append(out.data.copy() if s["read"] == "after" else out.grad)
        if self.calls % s["step_every"] == 0:
            self.optimizer.step()
            self.optimizer.zero_grad()
        return loss, out if s["keeps"] else out.detach()


class Twins(RuleBasedStateMachine):
    backend = "numpy"

    def __init__(self):
        super().__init__()
        self.twins = [Program(partial(tl.compile, backend=self.backend)), Program(lambda f: f)]
        self.rng = np.random.default_rng(1)

    @rule(times=st.integers(1, 3), change=st.none() | changes)
    def call(self, times, change):
        for twin in self.twins:
            twin.settings.update([change] if change else [])
        for _ in range(times):
            X = self.rng.normal(size=(self.twins[0].settings["rows"], 2))
            results = [twin.call(X) for twin in self.twins]
            assert_same(*results)
            if self.twins[0].settings["keeps"]:
                for _, out in results:
                    (out**2).sum().backward()

    @rule()
    def evaluate(self):
        X = self.rng.normal(size=(2, 2))
        with tl.no_grad():
            assert_same(*(twin.evaluate(X) for twin in self.twins))

    @rule(training=st.booleans())
    def set_mode(self, training):
        for twin in self.twins:
            twin.train(training)

    @rule(how=st.sampled_from(["edit", "assign", "freeze", "replace"]))
    def change_a_parameter(self, how):
        for twin in self.twins:
            layer = twin.net[0]
            if how == "edit":
                layer.weight.data[0] *= 0.5
            elif how == "assign":
                layer.bias.data = [0.1, 0.2, 0.3]
            elif how == "freeze":
                layer.weight.requires_grad = not layer.weight.requires_grad
            else:
                layer.bias = tl.Tensor(np.zeros(3))

    @invariant()
    def agree(self):
        def state(twin):
            leaves = [(p.to_numpy(), p.grad) for p in twin.net.parameters()]
            return (
                leaves,
                twin.calls,
                twin.log,
                twin.mean,
                twin.net[1].rng.bit_generator.state["state"]["state"] % 999,
            )

        assert_same(*map(state, self.twins))


class TwinsWithLoops(Twins):
    backend = "numba"


pytestmark = pytest.mark.usefixtures("loops_in_python")
TestTwins, TestTwinsWithLoops = Twins.TestCase, TwinsWithLoops.TestCase
TestTwins.settings = TestTwinsWithLoops.settings = settings(stateful_step_count=25)
