"""What input may be like at most. docs/limits.md gives the reasons."""

from spanvote.errors import InputError

CHARACTERS = 5_000_000
ANNOTATIONS = 500_000
MARKED_CHARACTERS = 50_000_000
OVERLAPS = 20_000_000
SOURCES_OF_DOCUMENT = 5_000

SOURCES = 100_000
SOURCES_TIMES_LABELS = 10_000_000

JSON_DEPTH = 100
XML_DEPTH = 256  # libxml2's own
UNPACKED_BYTES = 1 << 30
MENDED_CHARACTERS = 50_000
CELLS = 30_000_000
PARQUET_RATIO = 10_000
LINE_BYTES = 1 << 28

SPLIT = "Split the document"
DROP_SOURCES = "Drop some with --without"


def check(count: int, most: int, what: str, where: str, advice: str) -> None:
    if count > most:
        raise InputError(f"{where}: {count:,} {what}, and the limit is {most:,}. {advice}.")
