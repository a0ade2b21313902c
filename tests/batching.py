"""Makes small inputs go the way of large ones."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from spanvote import merge_files, read
from spanvote.io import chunks
from spanvote.pipeline import on_disk, planning


@contextmanager
def sharded(weight=2500, chunk=20_000):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "IN_MEMORY_BYTES", -1)
        patch.setattr(on_disk, "_PIECE", 7)
        patch.setattr(planning, "BATCH_COST", weight)
        patch.setattr(chunks, "CHUNK_BYTES", chunk)
        yield


def same_both_ways(paths, name="out.jsonl", weight=2500, chunk=20_000, **options):
    """The output, once it, the summary and the notices are seen to be equal."""
    with tempfile.TemporaryDirectory() as folder:
        whole, parts = Path(folder, "whole", name), Path(folder, "parts", name)
        expected = merge_files(paths, whole, **options)
        with sharded(weight, chunk):
            found = merge_files(paths, parts, **options)
        assert [path.name for path in parts.parent.iterdir()] == [name]
        assert list(read(parts)) == list(read(whole))
        assert name != "out.jsonl" or parts.read_bytes() == whole.read_bytes()
        assert found.summary == expected.summary
        for lists in ((found.notices, expected.notices), (found.losses, expected.losses)):
            one, other = ({notice.kind: notice.count for notice in own} for own in lists)
            assert one == other
        return read(parts), found
