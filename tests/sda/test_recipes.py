"""The two recipes, and the paper's against PyTorch's gradients of the equations in its section 3.3."""

import numpy as np
import pytest
from counter_noise import subkey, uniform
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from support import bag_of_words, small_sda

from fastsda import load, save
from fastsda._rows import open_rows
from fastsda._sda.autoencoder import Schedule

NOISE, STD, L1, RATE, BATCH_SIZE = 0.4, 0.3, 0.01, 0.05, 16


@pytest.fixture
def X():
    return bag_of_words(64, 30, density=0.2)


def weights_of(model, index):
    parts = model.coefs_, model.intercepts_, model._decoders, model._output_biases
    return [part[index].copy() for part in parts]


def draws(model, X, depth, width):
    """The next epoch's order of rows and its random numbers, which are all that the reference shares."""
    schedule = Schedule(None, open_rows(X), BATCH_SIZE, L1, model._seed)
    order = np.concatenate([row_ids for row_ids, _ in schedule.chunks(depth, model.n_iter_)])
    keys = subkey(
        subkey(schedule.key(depth, model.n_iter_), np.arange(X.shape[0]))[:, None], np.arange(width)
    )
    return order, uniform(keys), uniform(keys << np.uint64(24))


def autograd_epoch(torch, weights, corrupted, clean, order, error):
    """Plain descent on error(x, g(h(corrupted x))) + L1 |h|. Returns the weights and a row's mean loss."""
    W, b, V, c = parameters = [torch.tensor(w, dtype=torch.float64, requires_grad=True) for w in weights]
    optimiser, losses = torch.optim.SGD(parameters, lr=RATE), []
    for rows in order.reshape(-1, BATCH_SIZE):
        h = torch.relu(torch.tensor(corrupted[rows]) @ W + b)
        loss = (error(h @ V.T + c, torch.tensor(clean[rows])).sum(dim=1) + L1 * h.abs().sum(dim=1)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return [w.detach().numpy() for w in parameters], np.mean(losses)


@pytest.mark.slow  # to import PyTorch
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_papers_recipe_takes_the_steps_that_autograd_does(device, X, depth):
    torch = pytest.importorskip("torch")

    def kullback_leibler(z, x):
        r = torch.sigmoid(z)
        return -x * torch.log(r) - (1 - x) * torch.log(1 - r)  # a binary x has no entropy to take off

    def squared_error(z, x):
        return (torch.log(1 + torch.exp(z)) - x) ** 2

    model = small_sda(recipe="paper", hidden_layer_sizes=(20, 12, 9), device=device, batch_size=BATCH_SIZE)
    model.set_params(noise=NOISE, gaussian_std=STD, activation_l1=L1, learning_rate=RATE)
    model.set_params(max_epochs=100).fit(X)  # until then, the upper layers have next to nothing to learn
    before = weights_of(model, depth - 1)
    order, u, v = draws(model, X, depth, len(before[0]))
    model.partial_fit(X)

    clean = X.toarray().astype(np.float64)
    if depth == 1:
        corrupted = clean * (u >= NOISE)
    else:
        for W, b in zip(model.coefs_[: depth - 1], model.intercepts_, strict=False):
            before_rectifier = clean @ W + b
            clean = np.maximum(before_rectifier, 0)
        gaussian = np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * np.pi * v)
        corrupted = np.maximum(before_rectifier + STD * gaussian, 0)
    error = kullback_leibler if depth == 1 else squared_error
    expected, loss = autograd_epoch(torch, before, corrupted, clean, order, error)

    assert model.loss_curves_[depth - 1][-1] == pytest.approx(loss, rel=1e-5)
    for start, ours, theirs in zip(before, weights_of(model, depth - 1), expected, strict=True):
        assert np.abs(theirs - start).max() > 1e-3
        assert_allclose(ours, theirs, rtol=0, atol=2e-6)


def test_the_papers_recipe_steps_down_the_plain_gradient(device, X):
    model = small_sda(recipe="paper", hidden_layer_sizes=(8,), noise=0, activation_l1=0, device=device)
    model.set_params(learning_rate=RATE, batch_size=64).fit(X)
    (encoder, _, decoder, output_bias), code = weights_of(model, 0), model.transform(X)
    gradient = X.T @ ((expit(code @ decoder.T + output_bias) - X) @ decoder * (code > 0)) / 64
    assert_allclose(model.partial_fit(X).coefs_[0], encoder - RATE * gradient, rtol=0, atol=1e-6)


@pytest.mark.parametrize("form", [{}, {"n_pivots": 10, "block_size": 15}])
def test_the_papers_recipe_keeps_the_bias_that_it_trained(X, form):
    model, empty = small_sda(recipe="paper", activation_l1=0, **form).fit(X), np.zeros((1, 30))
    outputs = np.maximum(model.intercepts_[0], 0) @ model._decoders[0].T + model._output_biases[0]
    loss = model.set_params(learning_rate=1e-12).partial_fit(empty).loss_curves_[0][-1]
    assert loss == pytest.approx(np.logaddexp(0, outputs).sum(), rel=1e-5)


def test_the_papers_recipe_decays_only_when_told_to(X):
    auto, none, some = (small_sda(recipe="paper", weight_decay=d).fit(X).coefs_[0] for d in ("auto", 0, 0.5))
    assert_array_equal(auto, none)
    assert np.linalg.norm(some) < np.linalg.norm(none)


def test_a_saved_model_keeps_its_recipe_and_trains_on_by_it(X, tmp_path):
    model = small_sda(recipe="paper").fit(X)
    save(model, tmp_path / "model.fsda")
    loaded = load(tmp_path / "model.fsda")
    assert loaded.recipe == "paper"
    assert_array_equal(loaded.partial_fit(X).transform(X), model.partial_fit(X).transform(X))


@pytest.mark.parametrize("recipe", ["Paper", None, 1])
def test_an_unknown_recipe_is_refused(X, recipe):
    with pytest.raises(ValueError, match=r"recipe must be.*tuned.*paper"):
        small_sda(recipe=recipe).fit(X)
