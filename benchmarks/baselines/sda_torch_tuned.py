"""The autoencoder's first layer as a PyTorch expert would write it: a sparse encoder, and bfloat16."""

import numpy as np
import torch
from torch import nn


def has_bfloat16():
    """Without the instructions PyTorch emulates them, and float32 is far faster."""
    return torch.cpu._is_avx512_bf16_supported()


def train(
    X, n_hidden=5000, noise=0.8, l1=1e-3, learning_rate=0.2, batch_size=128, epochs=1, seed=0, bfloat16=True
):
    """Train on a binary CSR matrix, as `sda_torch.train` does. Returns each epoch's mean loss."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    X = X.astype(np.float32)
    n, d = X.shape
    encoder = nn.EmbeddingBag(d, n_hidden, mode="sum", sparse=True, include_last_offset=True)
    hidden_bias, decoder = nn.Parameter(torch.zeros(n_hidden)), nn.Linear(n_hidden, d)
    with torch.no_grad():
        nn.init.xavier_uniform_(encoder.weight)
        nn.init.xavier_uniform_(decoder.weight)
        decoder.bias.copy_(torch.logit(torch.from_numpy(np.asarray(X.mean(0)).ravel()), eps=1e-4))
    optimizer = torch.optim.SGD([encoder.weight, hidden_bias, *decoder.parameters()], lr=learning_rate)
    losses = []
    for _ in range(epochs):
        order, total = rng.permutation(n), 0.0
        for start in range(0, n, batch_size):
            batch = X[order[start : start + batch_size]]
            x = torch.from_numpy(batch.toarray())
            batch.data *= rng.random(batch.nnz) >= noise
            batch.eliminate_zeros()
            summed = encoder(torch.from_numpy(batch.indices), torch.from_numpy(batch.indptr))
            code = (summed + hidden_bias).relu()
            with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                logits = decoder(code)
            loss = nn.functional.binary_cross_entropy_with_logits(logits.float(), x, reduction="sum")
            loss = loss + l1 * code.sum()
            optimizer.zero_grad()
            (loss / len(x)).backward()
            optimizer.step()
            total += loss.item()
        losses.append(total / n)
    return losses
