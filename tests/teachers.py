"""Small teachers that need no PyTorch."""

import os
import zlib
from collections import Counter
from uuid import uuid4

import numpy as np

from fastsda._pretrained.sentence_model import Origin


class Knowing:
    """It has seen the answers: a text's embedding is its class, plus noise that the text seeds."""

    def __init__(self, texts, labels, noise=0.25, width=8):
        self.answers = dict(zip(texts, np.unique(labels, return_inverse=True)[1].tolist(), strict=True))
        self.noise, self.width, self.asked = noise, width, Counter()

    def encode(self, texts):
        self.asked.update(texts)
        return np.array([self._embedding(text) for text in texts])

    def _embedding(self, text):
        rng = np.random.default_rng(zlib.crc32(text.encode(errors="replace")))
        embedding = self.noise * rng.normal(size=self.width)
        if text in self.answers:
            embedding[self.answers[text]] += 1
        return embedding


class Hub:
    """Stands in for `SentenceModel`, with the teachers that it is given by name."""

    def __init__(self, monkeypatch, **teachers):
        self.teachers, self.loaded, self.revisions = teachers, [], []
        self.commit = None
        monkeypatch.setattr("fastsda._pretrained.embedders.SentenceModel", self._load)

    def _load(self, name, device, revision=None):
        self.loaded.append((name, device))
        self.revisions.append(revision)
        return _Loaded(self.teachers[name], name, device, self.commit)


class _Loaded:
    def __init__(self, teacher, name, device, commit):
        self._teacher, self.device = teacher, device
        self.fingerprint = teacher._embedding("a probe")
        self.origin = Origin(name, os.path.abspath(name) if os.path.isdir(name) else None, commit)
        self.revision = uuid4().hex

    def whole_words(self):
        return []

    def encode(self, texts, n_threads, advance):
        advance(1)
        return self._teacher.encode(texts)
