"""Sentence embeddings from an ONNX export of MiniLM, or of a model like it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

from kernforge.errors import KernforgeError
from kernforge_corpus.derived import sha256

MAX_TOKENS = 64
_BATCH = 64
# The 8-bit export is a quarter the size and twice as quick, and recalls as well.
_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx")


class Encoder:
    """`digest` tells one model from another, whatever they are called."""

    def __init__(self, model: str, threads: int) -> None:
        weights, vocabulary = _locate(model, _MODEL_FILES), _locate(model, ["tokenizer.json"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                str(weights), options, ["CPUExecutionProvider"]
            )
            tokenizer = Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # neither library has a narrower class
            raise KernforgeError(f"cannot load the model {model}: {error}") from None
        tokenizer.truncation, tokenizer.padding = Truncation(MAX_TOKENS), Padding()
        self._tokenizer = tokenizer.compile()
        self.name = model
        self.digest = sha256(weights)

    def encode(
        self, texts: Sequence[str], advance: Callable[[int], None] = lambda done: None
    ) -> NDArray[np.float32]:
        """One unit vector a text. Texts of like length share a batch, which saves padding."""
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        batches = []
        for start in range(0, len(order), _BATCH):
            batches.append(self._batch([texts[at] for at in order[start : start + _BATCH]]))
            advance(len(batches[-1]))
        vectors: NDArray[np.float32] = np.concatenate(batches)[np.argsort(order)]
        return vectors

    def _batch(self, texts: list[str]) -> NDArray[np.float32]:
        encodings = self._tokenizer.encode_batch(
            [t.encode("utf-8", "replace").decode() for t in texts]
        )
        ids = np.array([each.ids for each in encodings], np.int64)
        mask = np.array([each.attention_mask for each in encodings], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        wanted = [each.name for each in self._session.get_inputs()]
        if not set(wanted) <= inputs.keys():
            raise KernforgeError(f"{self.name} is not a sentence encoder: it takes {wanted}")
        tokens = self._session.run(None, {name: inputs[name] for name in wanted})[0]
        sums = (tokens * mask[..., None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def _locate(model: str, names: Sequence[str]) -> Path:
    """The first of these files: in a folder, else in the Hugging Face cache, else by download."""
    if Path(model).is_absolute():
        for path in (Path(model, each) for name in names for each in (name, Path(name).name)):
            if path.is_file():
                return path
        raise KernforgeError(f"the model folder {model} has no {' or '.join(names)}")
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    for name in names:
        try:
            cached = huggingface_hub.try_to_load_from_cache(model, name)
            return Path(
                cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(model, name)
            )
        except Exception as error:  # the hub's, its HTTP client's or the disk's
            is_offline = isinstance(error, LocalEntryNotFoundError)
            if is_offline or not isinstance(error, EntryNotFoundError):
                cause = str(error).strip().partition("\n")[0]
                advice = "Offline, name a folder with --model"
                raise KernforgeError(f"cannot download {model}: {cause} {advice}") from None
    raise KernforgeError(f"{model} has no {' or '.join(names)}")
