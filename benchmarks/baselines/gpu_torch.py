"""Both algorithms as a PyTorch user writes them for a GPU: dense on the card, in full float32.

Like fastsda's `fit`, each starts from a sparse matrix on the host and ends with its weights there.
"""

import math

import torch
from torch.nn.functional import binary_cross_entropy_with_logits


def fit_msda(X, noise, n_layers, device, alpha=1e-5):
    """Return each layer's (weights, bias), by the same Cholesky inverse as fastsda."""
    H, keep, layers = _upload(X, device), 1 - noise, []
    for depth in range(n_layers):
        mean = H.mean(0)
        centred = H - mean
        scatter = centred.T @ centred
        ridge = (noise * (scatter.diagonal() + len(H) * mean**2) + alpha / keep) / keep
        scatter.diagonal().add_(ridge)
        weights = torch.cholesky_inverse(torch.linalg.cholesky(scatter)) * (-ridge / keep)
        weights.diagonal().add_(1 / keep)
        bias = mean - keep * mean @ weights
        layers.append((weights.cpu().numpy(), bias.cpu().numpy()))
        if depth + 1 < n_layers:
            H = torch.addmm(bias, H, weights).tanh_()
    return layers


def fit_sda(X, n_hidden, noise, l1, learning_rate, batch_size, epochs, device):
    """Train the first layer, and return its weights."""
    X = _upload(X, device)
    n, d = X.shape
    limit = math.sqrt(6 / (d + n_hidden))
    encoder, decoder = (torch.empty(d, n_hidden, device=device).uniform_(-limit, limit) for _ in range(2))
    hidden_bias, output_bias = torch.zeros(n_hidden, device=device), torch.logit(X.mean(0), eps=1e-4)
    weights = [array.requires_grad_() for array in (encoder, hidden_bias, decoder, output_bias)]
    optimizer = torch.optim.SGD(weights, lr=learning_rate)
    for _ in range(epochs):
        for rows in torch.randperm(n, device=device).split(batch_size):
            x = X[rows]
            code = torch.addmm(hidden_bias, x * (torch.rand_like(x) >= noise), encoder).relu()
            outputs = torch.addmm(output_bias, code, decoder.T)
            loss = binary_cross_entropy_with_logits(outputs, x, reduction="sum") + l1 * code.sum()
            optimizer.zero_grad()
            (loss / batch_size).backward()
            optimizer.step()
    return [array.detach().cpu().numpy() for array in weights]


def _upload(X, device):
    torch.set_float32_matmul_precision("highest")
    entries = X.tocoo()
    parts = entries.row, entries.col, entries.data
    rows, columns, values = (torch.from_numpy(part).to(device) for part in parts)
    dense = torch.zeros(X.shape, device=device)
    dense[rows.long(), columns.long()] = values.float()
    return dense
