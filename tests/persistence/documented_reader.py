"""A reader of format 4 that follows docs/model-files.md, and uses nothing but Python's own library."""

import json
import math
import re
import struct
import zlib

CODES = {"BOOL": "?", "U8": "B", "I32": "i", "I64": "q", "F32": "f", "F64": "d"}
NEGATIONS = {"not", "no", "never", "nothing", "without", "hardly"}


class Reader:
    def __init__(self, content):
        length = int.from_bytes(content[:8], "little")
        self.header = json.loads(content[8 : 8 + length])
        self.data = content[8 + length :]
        assert self.header["__metadata__"]["version"] == "4"
        assert zlib.crc32(content[:-4]) == int.from_bytes(self.bytes_of("checksum"), "little")
        estimator = json.loads(self.bytes_of("model"))
        self.arguments, self.state = estimator["arguments"], estimator["state"]

    def bytes_of(self, name):
        begin, end = self.header[name]["data_offsets"]
        return self.data[begin:end]

    def __getitem__(self, name):
        return self.value(self.state[name])

    def value(self, node):
        if not isinstance(node, dict):
            return node
        if node["kind"] == "cells":
            return node["items"]
        if node["kind"] == "sparse":
            shape, values, kept = node["shape"], iter(self.value(node["values"])), self.value(node["kept"])
            flat = [next(values) if kept[k // 8] & (128 >> k % 8) else 0 for k in range(math.prod(shape))]
        else:
            shape, code = self.header[node["name"]]["shape"], CODES[self.header[node["name"]]["dtype"]]
            flat = struct.unpack(f"<{math.prod(shape)}{code}", self.bytes_of(node["name"]))
        return (
            list(flat) if len(shape) == 1 else [flat[k : k + shape[1]] for k in range(0, len(flat), shape[1])]
        )

    def positions(self, text):
        words = []
        for word in re.findall(r"[a-z0-9]+|[.,;!?]", text.lower().replace("n't", " not")):
            words += {"cannot": ["ca", "not"], "dont": ["do", "not"]}.get(word, [word])
        pairs, reach = set(zip(words, words[1:], strict=False)), 0  # noqa: RUF007
        for word in words:
            if word in (*NEGATIONS, *".,;!?", "but"):
                reach = 0
            pairs.add(("not" if reach > 0 else "", word))
            reach = 5 if word in NEGATIONS else reach - 1
        numbers = {word: number for number, word in enumerate(self["words"])}
        codes = {numbers[a] * 2**32 + numbers[b] for a, b in pairs if a in numbers and b in numbers}
        return [position for position, code in enumerate(self["terms"]) if code in codes]

    def scores(self, text):
        found = self.positions(text)
        weights, sizes, is_word = self["weights"], self["sizes"], self["is_word"]
        if not any(is_word[t] for t in found):
            return self["empty_scores"]
        length = math.sqrt(self["padding"] + sum(sizes[t] ** 2 for t in found))
        return [sum(weights[t][k] for t in found) / length + bias for k, bias in enumerate(self["intercept"])]

    def probabilities(self, text):
        is_softmax, scores, factor = self["link"] == "softmax", self.scores(text), self["inverse_temperature"]
        z = [score * (factor if is_softmax else factor[k]) for k, score in enumerate(scores)]
        if is_softmax and len(z) == 1:
            z = [0, *z]
        if len(z) < len(self["classes"]):
            by_class = dict(zip(self["uncalibrated.classes"], z, strict=True))
            z = [by_class.get(label, sum(z) / len(z) if is_softmax else 0) for label in self["classes"]]
        if "calibration.curve" in self.state and is_softmax:
            slope, *offsets = self["calibration.curve"][0]
            z = [slope * max(logit - max(z), -30) + offset for logit, offset in zip(z, offsets, strict=True)]
        elif "calibration.curve" in self.state:
            z = [slope * z[k] + yes - no for k, (slope, no, yes) in enumerate(self["calibration.curve"])]
        if is_softmax:
            return [math.exp(logit) / sum(map(math.exp, z)) for logit in z]
        return [1 / (1 + math.exp(-logit)) for logit in z]

    def labels(self, text):
        probabilities, is_balanced = self.probabilities(text), self.arguments["decision"] == "balanced"
        if self["link"] == "sigmoid":
            thresholds = self["prior" if is_balanced else "thresholds"]
            return {label for k, label in enumerate(self["classes"]) if probabilities[k] > thresholds[k]}
        if is_balanced:
            probabilities = [each / share for each, share in zip(probabilities, self["prior"], strict=True)]
        return self["classes"][probabilities.index(max(probabilities))]

    def number(self, text):
        z = self.scores(text)[0] * self["inverse_temperature"]
        excess = max(abs(z) - (1 - self["taper"]), 0)
        z -= math.copysign(excess**2 / (excess + self["taper"]), z)
        low, high = self["classes"]
        return low + (high - low) * (1 + z) / 2
