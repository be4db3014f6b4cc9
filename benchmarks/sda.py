"""SDA beside two PyTorch trainers, on binarised amazon4."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from harness import accuracies, all_rows, alone, amazon4, main, race, seconds
from sklearn.preprocessing import FunctionTransformer

from fastsda import SDA

GOAL, MOST_EPOCHS, PYTORCH_EPOCHS = 81.5, 16, 4

#: The baseline's defaults.
SAME = {"hidden_layer_sizes": (5000,), "noise": 0.8, "activation_l1": 1e-3, "learning_rate": 0.2}
FAST = {"noise": 0.6, "n_sampled": 600}


def epoch() -> None:
    """One exact epoch with 5,000 units and batches of 128, from fresh weights."""
    _race_an_epoch(128)


def small_batches() -> None:
    """The same with batches of 32."""
    _race_an_epoch(32)


def _race_an_epoch(batch_size: int) -> None:
    from baselines import sda_torch, sda_torch_tuned

    X, bfloat16 = all_rows(amazon4()), sda_torch_tuned.has_bfloat16()
    plain = seconds(partial(sda_torch.train, X, batch_size=batch_size))
    tuned = seconds(partial(sda_torch_tuned.train, X, batch_size=batch_size, bfloat16=bfloat16))
    for precision in ("full", "fast"):
        model = SDA(max_epochs=1, batch_size=batch_size, precision=precision, random_state=0, **SAME)
        ours = seconds(partial(model.fit, X))
        race(f"{precision}, beside plain PyTorch", ours, plain)
        race(f"{precision}, beside tuned PyTorch in {'bfloat16' if bfloat16 else 'float32'}", ours, tuned)
        print(f"  loss {model.loss_curves_[0][0]:.2f}")


def to_accuracy() -> None:
    """Training time until the 12 pairs' mean reaches 81.5%, tested every second epoch."""
    theirs = _pytorch_to_goal()
    print(f"  PyTorch gets {PYTORCH_EPOCHS} epochs at most. If it fell short, the ratios are lower bounds.")
    for units in (5000, 2000):
        model, X, time = SDA(hidden_layer_sizes=(units,), random_state=0, **FAST), all_rows(amazon4()), 0.0
        for n_epochs in range(1, MOST_EPOCHS + 1):
            time += seconds(partial(model.partial_fit, X))
            if _has_arrived(f"Ours, {units} units", n_epochs, time, model):
                break
        if units == 5000:  # as many as PyTorch has
            race(f"{units} units, {FAST}", time, theirs)


def _has_arrived(name: str, n_epochs: int, time: float, representation: Any) -> bool:
    if n_epochs % 2:
        return False
    transfer = accuracies(representation)[1]
    note = ", NOT REACHED" * (n_epochs == MOST_EPOCHS and transfer < GOAL)
    print(f"  {name}, epoch {n_epochs}: {time:.1f} s, {transfer:.2f}{note}", flush=True)
    return transfer >= GOAL or n_epochs == MOST_EPOCHS


def _pytorch_to_goal() -> float:
    """The baseline runs unchanged. A hook on its optimiser tests it between epochs, off the clock."""
    from baselines import sda_torch
    from torch.optim.optimizer import register_optimizer_step_post_hook

    X = all_rows(amazon4())
    steps_an_epoch, n_steps, time, began = -(-X.shape[0] // 128), 0, 0.0, perf_counter()

    def after_step(optimizer: Any, *_: Any) -> None:
        nonlocal n_steps, time, began
        n_steps += 1
        if n_steps % steps_an_epoch == 0:
            time += perf_counter() - began
            weights, bias = (p.detach().numpy() for p in optimizer.param_groups[0]["params"][:2])
            encoder = FunctionTransformer(_rectifier(np.ascontiguousarray(weights.T), bias)).fit(X)
            if _has_arrived("PyTorch", n_steps // steps_an_epoch, time, encoder):
                raise StopIteration
            began = perf_counter()

    with register_optimizer_step_post_hook(after_step), suppress(StopIteration):
        sda_torch.train(X, epochs=PYTORCH_EPOCHS)
    return time


def _rectifier(weights: np.ndarray, bias: np.ndarray) -> Callable[[Any], np.ndarray]:
    return lambda X: np.maximum(X @ weights + bias, 0)


def memory() -> None:
    """fit_transform of one exact epoch, in a new process."""
    held, peak = alone(_weights_input_and_output)
    print(f"Peak {peak:.2f} GB; the weights, the input and the output are {held:.2f} GB")


def _weights_input_and_output() -> float:
    X, model = all_rows(amazon4()), SDA(max_epochs=1, **SAME)
    output = model.fit_transform(X)
    return (2 * model.coefs_[0].nbytes + X.data.nbytes + X.indices.nbytes + output.nbytes) / 1e9


if __name__ == "__main__":
    main(__doc__, epoch, small_batches, to_accuracy, memory)
