"""A fine-tuned transformer on the test reviews of benchmarks/classifier.py. It downloads the model."""

from time import perf_counter

import numpy as np
from classifier import mtl16
from harness import main
from transformers import pipeline

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def distilbert() -> None:
    """As published, fine-tuned on film reviews. It reads a review's first 512 tokens."""
    classify = pipeline("text-classification", MODEL, device="cpu")
    texts = [text for domain in mtl16().values() for text in domain.X_test]
    labels = np.concatenate([domain.y_test for domain in mtl16().values()])
    order = np.argsort([len(text) for text in texts])  # so that batches need little padding
    began = perf_counter()
    answers = classify([texts[row] for row in order], truncation=True, batch_size=8)
    rate = len(texts) / (perf_counter() - began)
    accuracy = np.mean(np.array([answer["label"] == "POSITIVE" for answer in answers]) == labels[order])
    print(f"Accuracy {100 * accuracy:.2f}, {rate:.0f} reviews a second")


if __name__ == "__main__":
    main(__doc__, distilbert)
