"""A sentence-transformers model, loaded by name and used as its card says."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from fastsda._kernels.cores import kernel_threads
from fastsda._text import fold

_MAX_TOKENS = 256
_MAX_CHARACTERS = 20 * _MAX_TOKENS
_TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 32768}
_TEXTS_AT_ONCE = 10_000
_MAX_PIECES = 60_000

#: What the cards of these families ask for when embeddings serve as features. Their files do not say it.
_PREFIXES = {r"\be5-(small|base|large)(?!-instruct)": "query: "}

_MEDIA = {"image", "audio", "video"}

_PROBE = "Not bad at all: 3 sturdy PANS, und günstig, though the last chapter drags."

# Tokenisers are not thread-safe, and PyTorch's number of threads belongs to the process.
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Origin:
    """What a name stood for: a folder, or a commit on the Hub."""

    name: str
    folder: str | None
    revision: str | None


class SentenceModel:
    """`fingerprint` is its embedding of a fixed text, which moves with weights, tokens or pooling."""

    def __init__(self, name: str, device: str, revision: str | None = None) -> None:
        self.name = name
        self.device = device
        self._model = model = _load(name, device, revision).float()
        check_text_only(model, f"The model {name!r}")
        revision = revision or cached_revision(name)
        self.revision = revision or uuid4().hex
        is_folder = os.path.isdir(name)
        self.origin = Origin(name, os.path.abspath(name), None) if is_folder else Origin(name, None, revision)
        if getattr(model.tokenizer, "pad_token", "") is None:  # GPT-2's, for one; the mask hides the padding
            model.tokenizer.pad_token = model.tokenizer.eos_token or model.tokenizer.unk_token
        self._prefix = _prefix(name, model)
        self._has_offsets = getattr(model.tokenizer, "is_fast", False)
        if self._has_offsets:
            model.max_seq_length = min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
        with _LOCK:
            self.fingerprint = self._embed([_PROBE])[0]
        self._is_bfloat16 = device == "cpu" and self._has_offsets and _has_bfloat16()
        if self._is_bfloat16:
            model.bfloat16()  # twice as fast, and as accurate

    def encode(
        self, texts: list[str], n_threads: int | None, advance: Callable[[float], object]
    ) -> np.ndarray:
        """`advance` is told each further share of the work that is done."""
        embeddings = np.empty((len(texts), len(self.fingerprint)), np.float32)
        with _LOCK, _threads(n_threads):
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                shortened, lengths = self._shorten(texts[start : start + _TEXTS_AT_ONCE])
                for rows in self._batches(lengths):
                    embeddings[start + rows] = self._embed([shortened[row] for row in rows])
                    advance(lengths[rows].sum() / lengths.sum() * len(lengths) / len(texts))
        return embeddings

    def whole_words(self) -> list[str]:
        """The words that have a token to themselves, in the tokeniser's order: the commonest first."""
        tokenizer = self._model.tokenizer
        if not self._has_offsets:
            return []
        with _LOCK:
            pieces = tokenizer.batch_decode([[token] for token in range(min(len(tokenizer), _MAX_PIECES))])
            words = list(dict.fromkeys(word for piece in pieces if (word := fold(piece.strip())).isalpha()))
            tokens = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        return [word for word, own in zip(words, tokens, strict=True) if len(own) == 1]

    def _embed(self, texts: list[str]) -> np.ndarray:
        return self._model.encode(texts, prompt=self._prefix, batch_size=len(texts), show_progress_bar=False)

    def _shorten(self, texts: list[str]) -> tuple[list[str], np.ndarray]:
        """Long texts without their middles, for a verdict comes first or last. And the lengths in tokens."""
        half = _MAX_CHARACTERS // 2
        texts = [text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}" for text in texts]
        texts = [text.encode(errors="replace").decode() for text in texts]  # lone surrogates
        if not self._has_offsets:
            return texts, np.array([1 + len(text) // 4 for text in texts])
        tokenize = self._model.tokenizer
        limit = self._model.max_seq_length
        kept = (limit - len(tokenize(self._prefix)["input_ids"])) // 2
        spans = tokenize(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        texts = [
            text if len(span) <= 2 * kept else f"{text[: span[kept - 1][1]]} {text[span[-kept][0] :]}"
            for text, span in zip(texts, spans["offset_mapping"], strict=True)
        ]
        tokens = tokenize([self._prefix + text for text in texts], verbose=False)["input_ids"]
        return texts, np.clip(list(map(len, tokens)), 1, limit)

    def _batches(self, lengths: np.ndarray) -> Iterator[np.ndarray]:
        """Rows of like length. In 16 bits padding would change the rounding, so there they are of one."""
        order = np.argsort(-lengths, kind="stable")
        budget = _TOKENS_AT_ONCE[self.device.partition(":")[0]]
        while len(order):
            rows = order[: max(1, budget // lengths[order[0]])]
            if self._is_bfloat16:
                rows = rows[lengths[rows] == lengths[rows[0]]]
            yield rows
            order = order[len(rows) :]


def check_text_only(model: Any, description: str) -> None:
    """sentence-transformers opens a text that is the URL or the path of media, if the model takes media."""
    modalities = getattr(model, "modalities", ())
    kinds = {kind for each in modalities for kind in (each if isinstance(each, tuple) else [each])}
    if media := sorted(kinds & _MEDIA):
        raise ValueError(
            f"{description} is multimodal ({', '.join(media)}), so it would fetch any text that is a URL or "
            "a path. Use a model of texts only."
        )


def cached_revision(name: str, revision: str | None = None) -> str | None:
    """What tells this model from every other, if it is at hand. It needs neither PyTorch nor a network.

    A commit must be asked for by its hash: loading it leaves no note in the cache of what the name means.
    """
    if os.path.isdir(name):
        files = sorted(file for file in Path(name).absolute().rglob("*") if file.is_file())
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return hashlib.sha1(ascii(stamps).encode(), usedforsecurity=False).hexdigest()
    with suppress(ImportError, ValueError):  # loading it will say what is wrong
        from huggingface_hub import try_to_load_from_cache

        home = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
        for repository in [name] if "/" in name else [f"sentence-transformers/{name}", name]:
            for file in ("modules.json", "config.json"):
                if isinstance(found := try_to_load_from_cache(repository, file, home, revision), str):
                    return Path(found).parent.name
    return None


def _load(name: str, device: str, revision: str | None) -> Any:
    if os.path.isabs(name) and not os.path.isdir(name):
        raise FileNotFoundError(f"The model's folder {name} does not exist. Give the path that it has now.")
    try:
        from sentence_transformers import SentenceTransformer, __version__
    except ImportError as error:
        raise ImportError(
            f'The model {name!r} needs sentence-transformers. Run: pip install "sentence-transformers>=6"'
        ) from error
    if int(__version__.partition(".")[0]) < 6:
        raise ImportError(
            f"The model {name!r} needs sentence-transformers 6 or later, because {__version__} can run a "
            'local model\'s own code. Run: pip install --upgrade "sentence-transformers>=6"'
        )
    options: dict[str, Any] = {"device": device, "revision": revision, "trust_remote_code": False}
    # Without a network, asking the Hub first takes minutes of retries.
    if not os.path.isdir(name) and cached_revision(name, revision):
        with suppress(Exception):  # the cache holds only a part of it
            return SentenceTransformer(name, local_files_only=True, **options)
    try:
        return SentenceTransformer(name, **options)
    except Exception as error:  # the hub, the tokeniser and PyTorch each have their own
        reason = str(error).strip().partition("\n")[0]
        raise OSError(
            f"Cannot load the model {name!r}. It must be a folder that holds a sentence-transformers "
            "model, or the name of one on the Hugging Face Hub, whose first use needs a network. Models that "
            f"bring their own code are refused. The cause: {type(error).__name__}: {reason:.300}"
        ) from error


def _prefix(name: str, model: Any) -> str:
    prompts = {task.lower(): prompt for task, prompt in model.prompts.items()}
    if own := prompts.get("classification") or model.prompts.get(model.default_prompt_name):
        return own
    card = Path(name, "README.md")  # a folder may have any name
    titles = re.findall(r"^# .*", card.read_text(errors="replace"), re.M) if card.is_file() else []
    known_as = " ".join([Path(name).name, *titles[:1]]).lower()
    return next((prefix for family, prefix in _PREFIXES.items() if re.search(family, known_as)), "")


def _has_bfloat16() -> bool:
    import torch

    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@contextmanager
def _threads(n_threads: int | None) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(kernel_threads(n_threads))
    try:
        yield
    finally:
        torch.set_num_threads(before)
