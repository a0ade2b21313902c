"""Marks the terms of a list in text."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import Literal

from ahocorasick_rs import AhoCorasick

from spanvote.corpus import Entity
from spanvote.corpus.properties import IDENTIFIER
from spanvote.io.formats.terms import Term
from spanvote.notices import Notices
from spanvote.text.texts import WORD
from spanvote.text.words import is_inside_word

_MOST_SIGNS = 4
_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")


class Dictionary:
    """Terms match as whole words, with any blanks between them. Of two that overlap, the longer."""

    def __init__(
        self,
        terms: Sequence[Term],
        ignore_case: bool,
        notices: Notices,
        files: tuple[Path, ...] = (),
    ) -> None:
        self.notices, self.files = notices, files
        by_key: dict[str, list[tuple[str | None, Term]]] = defaultdict(list)
        for term in terms:
            for text in _spellings(term):
                by_key[_lower(text)].append(
                    (None if ignore_case or term.ignores_case else text, term)
                )
        self._terms, self._matcher = list(by_key.values()), AhoCorasick(by_key)

    def find(self, text: str) -> list[Entity]:
        plain, origin = " ".join(WORD.findall(text)), None
        if plain != text:
            origin = [
                place for own in WORD.finditer(text) for place in range(own.start(), own.end() + 1)
            ]
        found = []
        for key, start, end in self._matcher.find_matches_as_indexes(_lower(plain), True):
            if not (is_inside_word(plain, start) or is_inside_word(plain, end)):
                terms = [term for own, term in self._terms[key] if own in (None, plain[start:end])]
                found += [(start, end, terms)] * bool(terms)
        taken, entities = bytearray(len(plain)), list[Entity]()
        for start, end, terms in sorted(found, key=lambda own: (own[0] - own[1], own[0])):
            if taken.find(1, start, end) < 0:
                taken[start:end] = b"\1" * (end - start)
                edges = (origin[start], origin[end - 1] + 1) if origin else (start, end)
                entities += _labelled(*edges, terms)
        return sorted(entities, key=lambda own: own.start)


def _labelled(start: int, end: int, terms: Iterable[Term]) -> Iterator[Entity]:
    """One for each label, with the concept's id if there is just one."""
    ids: dict[str, set[str | None]] = defaultdict(set)
    for term in terms:
        ids[term.label].add(term.identifier)
    for label, own in ids.items():
        known = [*filter(None, own)]
        yield Entity(
            start, end, label, attributes={IDENTIFIER: known[0]} if len(known) == 1 else {}
        )


def _lower(text: str) -> str:
    """Just as long as the text."""
    return text.replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")


def _spellings(term: Term) -> set[str]:
    words = WORD.findall(term.text)
    gaps = [
        ("", " ") if term.is_words and not (before[-1].isalnum() and after[0].isalnum()) else (" ",)
        for before, after in pairwise(words)
    ]
    gaps = gaps if sum(map(len, gaps)) - len(gaps) <= _MOST_SIGNS else [(" ",)] * len(gaps)
    texts = ("".join(map(str.__add__, words, (*own, ""))) for own in product(*gaps))
    return {unicodedata.normalize(form, text) for text in texts for form in _FORMS}
