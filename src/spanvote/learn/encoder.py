"""Word vectors from a pretrained encoder, which is never trained further."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path
from typing import Any
from weakref import finalize

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.arrays import Floats, Ints, expand, run_starts
from spanvote.errors import InputError, import_extra
from spanvote.progress import Progress, quiet

_WINDOW, _OVERLAP = 256, 64
_DEPTH = 2 / 3
"""The layers after this share serve the pretraining task, and tag worse."""
_BATCH_PIECES, _PADDING, _CHARACTERS_AT_ONCE = 2048, 4, 100_000
_MOST_STORED_BYTES = 8 << 30

Pieces = tuple[Ints, Floats]
"""One text's pieces of words: their starts and ends, and their vectors."""


@dataclass(frozen=True)
class EncoderName:
    """revision: the hub's commit, if it came from there. fingerprint: of the weights in use."""

    name: str
    revision: str | None
    fingerprint: str
    layers: int


class Encoder:
    """It keeps what it has encoded in a temporary file, so that each text is encoded once."""

    def __init__(
        self,
        name: str,
        progress: Progress = quiet,
        wanted: EncoderName | None = None,
        downloads: bool = True,
    ) -> None:
        """wanted: the encoder that a saved model was fitted with. Any other is refused."""
        self._torch = torch = import_extra("torch", "encoder")
        revision = wanted.revision if wanted and wanted.name == name else None
        self._tokenizer, self._model, revision = _load(name, revision, downloads)
        config, self._progress = self._model.config, progress
        layers = wanted.layers if wanted else max(round(_DEPTH * config.num_hidden_layers), 1)
        for part in self._model.modules():
            if isinstance(part, torch.nn.ModuleList) and len(part) == config.num_hidden_layers:
                del part[layers:]
        self.identity = EncoderName(name, revision, self._fingerprint(), layers)
        if wanted and wanted.fingerprint != self.identity.fingerprint:
            raise InputError(
                f"The model was fitted with the encoder {wanted.name} (revision "
                f"{wanted.revision or wanted.fingerprint}), and {name} has other weights."
            )
        self._device, precision = _hardware(torch)
        self._model.to(self._device, precision).eval()
        self.width: int = config.hidden_size
        marked = self._tokenizer.encode("a")
        first, last = np.flatnonzero(np.array(marked.special_tokens_mask) == 0)[[0, -1]]
        self._before, self._after = marked.ids[:first], marked.ids[last + 1 :]
        self._size = min(_WINDOW, getattr(config, "max_position_embeddings", _WINDOW + 8) - 8)
        self._stored: dict[bytes, tuple[int, int]] = {}
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        finalize(self, self._file.close)

    def __deepcopy__(self, _: Any) -> "Encoder":
        return self

    def __reduce__(self) -> Any:
        return installed_encoder, (self.identity,)

    def _fingerprint(self) -> str:
        digest = blake2b(digest_size=8)
        for name, weights in self._model.named_parameters():
            if "pooler" not in name:  # a checkpoint may lack it, and then it is random
                digest.update(weights.detach().flatten()[:4096].bfloat16().float().numpy())
        return digest.hexdigest()

    def vectors(self, texts: pl.Series, doc: Ints, start: Ints, end: Ints) -> Floats:
        """For each span, the mean of its pieces' vectors."""
        result, order = np.zeros((len(doc), self.width), np.float16), np.argsort(doc, kind="stable")
        firsts = np.flatnonzero(run_starts(doc[order]))
        wanted = texts.gather(doc[order[firsts]])
        group = wanted.str.len_chars().to_numpy().cumsum(dtype=np.int64) // _CHARACTERS_AT_ONCE
        edges = [*np.flatnonzero(run_starts(group)).tolist(), len(wanted)]
        bounds = np.append(firsts, len(doc))
        for low, high in pairwise(edges):
            with self._lock:
                pieces = self._pieces(wanted[low:high].to_list(), low, len(wanted))
            rows = order[bounds[low] : bounds[high]]
            shift = (np.cumsum(run_starts(doc[rows])) - 1) << 32
            places = np.concatenate([own + (text << 32) for text, (own, _) in enumerate(pieces)])
            first = places[:, 1].searchsorted(start[rows] + shift, "right")
            last = np.maximum(places[:, 0].searchsorted(end[rows] + shift), first)
            row, piece = expand(first, last)
            shares = (1 / (last - first)[row]).astype(np.float32), (row, piece)
            pooling = sparse.csr_array(shares, (len(rows), len(places)))
            result[rows] = pooling @ np.concatenate([own for _, own in pieces], dtype=np.float32)
        return result

    def _pieces(self, texts: list[str], done: int, total: int) -> list[Pieces]:
        keys = [blake2b(own.encode(), digest_size=16).digest() for own in texts]
        missing = {
            key: own for key, own in zip(keys, texts, strict=True) if key not in self._stored
        }
        new = {}
        if missing:
            self._progress("Encoding", done, total)
            new = dict(zip(missing, self._encode([*missing.values()]), strict=True))
            self._progress("Encoding", done + len(texts), total)
        for key, (places, vectors) in new.items():
            if (position := self._file.seek(0, 2)) < _MOST_STORED_BYTES:
                self._file.write(places.tobytes() + vectors.tobytes())
                self._stored[key] = position, len(places)
        return [new.get(key) or self._read(*self._stored[key]) for key in keys]

    def _read(self, position: int, size: int) -> Pieces:
        self._file.seek(position)
        places = np.frombuffer(self._file.read(16 * size), np.int64).reshape(size, 2)
        vectors = np.frombuffer(self._file.read(2 * self.width * size), np.float16)
        return places, vectors.reshape(size, self.width)

    def _encode(self, texts: Sequence[str]) -> list[Pieces]:
        # After a blank, the first word gets the same pieces as it does inside a text.
        encoded = self._tokenizer.encode_batch([f" {own}" for own in texts], False, False)
        result: list[Pieces] = [
            (
                np.array(own.offsets, np.int64).reshape(-1, 2) - 1,
                np.empty((len(own), self.width), np.float16),
            )
            for own in encoded
        ]
        # A window's padding follows from its own length, so that its batch cannot change it.
        by_length, skip = defaultdict(list), len(self._before)
        for (_, vectors), ids in zip(result, (own.ids for own in encoded), strict=True):
            for first, low, high in _windows(len(ids), self._size):
                row = [*self._before, *ids[first : first + self._size], *self._after]
                target = vectors[low:high], skip + low - first
                by_length[-(-len(row) // _PADDING) * _PADDING].append((row, *target))
        for length, windows in by_length.items():
            for first in range(0, len(windows), step := max(_BATCH_PIECES // length, 1)):
                batch = windows[first : first + step]
                states = self._run([row for row, *_ in batch], length)
                for own, (_, vectors, start) in zip(states, batch, strict=True):
                    vectors[:] = own[start : start + len(vectors)]
        return result

    def _run(self, rows: list[list[int]], length: int) -> Floats:
        torch, padding = self._torch, getattr(self._model.config, "pad_token_id", 0) or 0
        ids = torch.tensor([row + [padding] * (length - len(row)) for row in rows])
        mask = torch.arange(length) < torch.tensor([*map(len, rows)])[:, None]
        with torch.inference_mode():
            states = self._model(
                input_ids=ids.to(self._device), attention_mask=mask.to(self._device)
            )
            return states.last_hidden_state.clamp(-6e4, 6e4).half().cpu().numpy()


@lru_cache(maxsize=1)
def installed_encoder(wanted: EncoderName) -> Encoder:
    """That of a saved model. A file cannot cause a download."""
    try:
        return Encoder(wanted.name, wanted=wanted, downloads=False)
    except InputError as error:
        raise InputError(f"{error} Name the encoder or its folder with --encoder.") from error


def _windows(count: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Where each starts, and the pieces that have most context in it."""
    margin = min(_OVERLAP, size // 2) // 2
    low = 0
    while low < count:
        first = max(min(low - margin, count - size), 0)
        high = count if first + size >= count else first + size - margin
        yield first, low, high
        low = high


def _hardware(torch: Any) -> tuple[str, Any]:
    """Half the digits are several times as fast, where the hardware has them."""
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    can = torch.cpu.get_capabilities()
    return "cpu", torch.bfloat16 if can.get("avx512_bf16") or can.get("amx_bf16") else torch.float32


@contextmanager
def _silenced(logging: Any) -> Iterator[None]:
    """It would list the weights of the pretraining task, which are not needed."""
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def _load(name: str, revision: str | None, downloads: bool) -> tuple[Any, Any, str | None]:
    """The tokenizer, the model and its revision. Neither pickles nor a repository's code run."""
    transformers = import_extra("transformers", "encoder")
    safe = {"trust_remote_code": False, "local_files_only": not downloads, "revision": revision}
    try:
        with _silenced(transformers.logging):
            config = transformers.AutoConfig.from_pretrained(name, **safe)
            if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
                raise ValueError("it is no plain encoder of text")
            found = transformers.utils.cached_file(
                name, "config.json", revision=revision, local_files_only=True
            )
            revision = None if Path(name).is_dir() else Path(found).parent.name
            safe["revision"] = revision
            model = transformers.AutoModel.from_pretrained(name, use_safetensors=True, **safe)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safe).backend_tokenizer
    except Exception as error:  # its loaders raise many kinds
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(
            f"Cannot load the encoder {name}. It must be a Hugging Face model or its folder, with "
            f"safetensors weights and no code of its own. transformers says: {reason}"
        ) from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # so that "<s>" in a text stays text
    return tokenizer, model, revision
