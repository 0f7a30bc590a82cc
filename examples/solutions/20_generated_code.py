"""Solution to lesson 20. The sigmoid's second derivative, as generated and as written on paper."""

import numpy as np

import tinygrad_lr as tl

fast = tl.compile(tl.grad(tl.grad(tl.sigmoid)), pure=True)
fast(1.0)  # the code is written during the first call
print(fast.source)


# With s = sigmoid(x), the first derivative is s * (1 - s). That uses s twice, so the generated code
# adds two shares, -s and 1 - s, and then multiplies by the sigmoid's slope. It follows the rules one at
# a time, and does no algebra. We can see that the shares come to 1 - 2s.
def shorter(x):
    s = tl.sigmoid(x)
    return s * (1 - s) * (1 - 2 * s)


for x in (-5.0, -1.0, 0.0, 1.0, 2.5):
    print(f"x = {x:4}: {fast(x):9.6f} generated, {shorter(x):9.6f} on paper")
    assert np.isclose(shorter(x), fast(x))
