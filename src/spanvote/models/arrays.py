"""Turns dataclasses that hold arrays into plain values for a model file, and back."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from scipy import sparse

from spanvote import limits

T = TypeVar("T")

_TYPES = ("<f2", "<f4", "<f8", "<i4", "<i8", "<u8")
_LARGEST = 1e15


class _Array(msgspec.Struct):
    type: str
    shape: tuple[int, ...]
    data: bytes


class _Sparse(msgspec.Struct):
    shape: tuple[int, int]
    rows: list[int]
    columns: list[int]
    values: list[float]


def pack(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=_encode)


def unpack(packed: Any, kind: type[T]) -> T:
    return msgspec.convert(packed, kind, dec_hook=_decode)


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if sparse.issparse(value):
        table = value.tocoo()
        return _Sparse(table.shape, table.row.tolist(), table.col.tolist(), table.data.tolist())
    value = value.astype(value.dtype.newbyteorder("<"))
    return _Array(value.dtype.str, value.shape, value.tobytes())


def _decode(kind: Any, packed: Any) -> Any:
    if kind is sparse.csr_array:
        table = msgspec.convert(packed, _Sparse)
        if max(table.shape) > limits.SOURCES_TIMES_LABELS:
            raise ValueError("a table is too large")
        _check_sizes(np.array(table.values))
        return sparse.csr_array((table.values, (table.rows, table.columns)), shape=table.shape)
    array = msgspec.convert(packed, _Array)
    if array.type not in _TYPES:
        raise ValueError(f"an array has the type {array.type!r}")
    result = np.frombuffer(array.data, array.type).reshape(array.shape)
    if result.dtype.kind == "f":
        _check_sizes(result)
    return result


def _check_sizes(values: Any) -> None:
    if not (np.isfinite(values).all() and float(np.abs(values).max(initial=0)) < _LARGEST):
        raise ValueError("an array has a value that no fit gives")
