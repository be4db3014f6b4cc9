"""The hard baselines do the work that they are timed for."""

import numpy as np
import pytest
from baselines import msda_float32, msda_numpy
from support import bag_of_words

X = bag_of_words()


def test_the_float32_script_agrees_with_the_oracle():
    found, expected = (module.fit_transform(X, 0.7, 3) for module in (msda_float32, msda_numpy))
    np.testing.assert_allclose(found, expected, atol=2e-4)


@pytest.mark.slow
def test_the_tuned_pytorch_trainer_learns_in_either_precision():
    pytest.importorskip("torch")
    from baselines import sda_torch_tuned

    options = {"n_hidden": 16, "noise": 0.3, "batch_size": 20, "epochs": 20}
    full, half = (sda_torch_tuned.train(X, bfloat16=bfloat16, **options) for bfloat16 in (False, True))
    assert full[-1] < 0.8 * full[0]
    np.testing.assert_allclose(half, full, rtol=0.02)
