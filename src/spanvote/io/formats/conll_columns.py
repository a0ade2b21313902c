"""CoNLL files whose columns have names: CoNLL-U, CoNLL-U Plus and HIPE."""

import re
from dataclasses import dataclass

import polars as pl

CONLL_U = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_ENTITY_COLUMN = re.compile(
    r"(?i)(?:\w+:)?(?:NE|NER|ENTITY|NAMEDENTITY|NE-COARSE-LIT|NER?[_-]?TAGS?)"
)
_IN_MISC = r"(?i)(?:^|\|)(?:name|ne|ner|entity)=((?:[BIESLU]-[^|]+|O))(?:\||$)"
_NO_SPACE = r"(?:^|\|)(?:SpaceAfter=No|NoSpaceAfter)(?:\||$)"


@dataclass(frozen=True)
class NamedColumns:
    names: tuple[str, ...]

    @staticmethod
    def of(head: str) -> "NamedColumns | None":
        """From the start of a file."""
        if found := re.search(r"(?m)^# *global\.columns *= *(.+)$", head):
            return NamedColumns(tuple(found[1].split()))
        rows = (
            line.rstrip().split("\t")
            for line in head.split("\n")
            if line.strip() and line[0] != "#"
        )
        first = next(rows, [""])
        if first[0].upper() == "TOKEN" and any(map(_ENTITY_COLUMN.fullmatch, first)):
            return NamedColumns(tuple(first))
        is_conll_u = len(first) == len(CONLL_U) and re.fullmatch(r"1(?:-[0-9]+)?", first[0])
        is_tagged = any(re.fullmatch(r"O|[BIS]-.+", own) for own in first[2:])
        return NamedColumns(CONLL_U) if is_conll_u and not is_tagged else None

    def column(self, name: str) -> pl.Expr | None:
        upper = [own.upper() for own in self.names]
        is_there = name.upper() in upper
        return (
            pl.col("cells").list.get(upper.index(name.upper()), null_on_oob=True)
            if is_there
            else None
        )

    @property
    def token(self) -> pl.Expr:
        named = (own for name in ("FORM", "TOKEN") if (own := self.column(name)) is not None)
        return next(named, pl.col("cells").list.first())

    @property
    def is_word(self) -> pl.Expr:
        """Not the row of a contraction, whose words follow, or of an empty node."""
        id = self.column("ID")
        return pl.lit(True) if id is None else ~id.str.contains(r"^[0-9]+[-.][0-9]+$")

    @property
    def has_space(self) -> pl.Expr:
        misc = self.column("MISC")
        return pl.lit(True) if misc is None else ~misc.str.contains(_NO_SPACE).fill_null(False)

    def entity_column(self, pick: str | None) -> str | None:
        """The one that was picked by name or number, or else the usual one."""
        if pick is not None:
            numbered = ((name, str(number)) for number, name in enumerate(self.names, 1))
            return next(
                (name for name, own in numbered if pick.upper() in (name.upper(), own)), None
            )
        return next(
            filter(_ENTITY_COLUMN.fullmatch, self.names), "MISC" if "MISC" in self.names else None
        )

    def tags(self, name: str) -> pl.Expr:
        """Null for a token without one."""
        cells = self.column(name)
        assert cells is not None
        return (
            cells.str.extract(_IN_MISC) if name == "MISC" else cells.replace(["_", "*", "-"], None)
        )
