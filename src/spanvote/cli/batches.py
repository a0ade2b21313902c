"""Reads one corpus of any size, and counts what passes from reader to writer."""

from collections import Counter
from collections.abc import Iterable, Iterator

from spanvote.align.labels import rename_labels
from spanvote.cli import terminal, values
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.joining import origin_of_batches
from spanvote.io.sources import Loader, split_name
from spanvote.notices import Notices


class Counted:
    """Batches to go through once. Afterwards, `sizes` and `origin` describe them all."""

    def __init__(self, batches: Iterable[Corpus], remarks: Notices | None = None) -> None:
        self._batches, self._origins = batches, list[Origin]()
        self.remarks, self.sizes = remarks or Notices(), Counter[str]()

    def __iter__(self) -> Iterator[Corpus]:
        for batch in self._batches:
            self.sizes.update(terminal.sizes(batch))
            self._origins.append(batch.origin)
            yield batch

    @property
    def origin(self) -> Origin:
        return origin_of_batches([*self._origins, Origin(notices=tuple(self.remarks))])


def read_one(source: str, loader: Loader, rename: list[str] | None) -> Counted:
    label_map, unused = values.renames("--map", rename), Notices()

    def batches() -> Iterator[Corpus]:
        loader.progress("Reading", 0, 1)
        yield from loader.batches(split_name(source)[1])
        loader.progress("Reading", 1, 1)

    return Counted(rename_labels(batches(), label_map, unused), unused)
