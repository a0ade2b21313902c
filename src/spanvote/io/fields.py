"""The names that the fields of annotations go by, and finding them in a record."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

from spanvote.errors import UsageError, check_choice, excerpt, some_of

# Without letter case, blanks or signs, and the likeliest first.
_TABLE = {
    # Of a document
    "id": "customid id docid documentid dockey origid textid sentenceid sentid exampleid recordid "
    "noteid articleid taskid pmid uid uuid docname documentname filename file",
    "text": "text content sentence document fulltext rawtext sourcetext originaltext inputtext "
    "documenttext doctext sentencetext senttext passage paragraph context abstract body tweet "
    "input doc",
    "source": "source annotator annotatorid annotatorname worker workerid coder rater labeler "
    "labeller user userid username",
    "tokens": "tokens tokenizedtext words sentences token",
    "tags": "nertags tags labels ner nerlabels biotags",
    "entities": "entities ents spans mentions namedentities ner entitymentions "
    "goldenentitymentions entitylist entityspans extractedentities piientities annotation "
    "annotations nodes predictedner prediction predictions results labels label",
    "relations": "relations relationships relationmentions triples triplets edges "
    "predictedrelations",
    "reply": "response output completion answer reply responses generatedtext generation "
    "llmoutput modeloutput llmresponse modelresponse rawresponse rawoutput result prediction",
    # Of an entity
    "start": "start begin beginoffset startoffset startchar charstart startpos startposition "
    "startidx startindex beginindex spanstart entitystart offsetstart offset from",
    "end": "end endoffset endchar charend endpos endposition endidx endindex spanend entityend "
    "offsetend stop to",
    "first token": "starttoken tokenstart tokstart firsttoken startword",
    "last token": "endtoken tokenend tokend lasttoken endword",
    "length": "length len",
    "span": "span offsets offset position pos location charspan charinterval indices range loc",
    "mention": "mention text entitytext entityname entityvalue mentiontext spantext surface "
    "surfaceform coveredtext name word span phrase term keyword content value entity",
    "label": "label type entitytype entitylabel entitygroup entityclass category class tag nertag "
    "labels ner entity",
    "score": "score confidence confidencescore probability prob",
    # Of a relation
    "head": "head subject headentity headid headtext arg1 entity1 subj fromid source from dep h e1",
    "tail": "tail object tailentity tailid tailtext arg2 entity2 obj toid target to child dest "
    "t e2",
    "relation": "label relation relationtype relationship predicate type rel r",
    "head label": "headtype headlabel subjecttype subjtype sourcetype",
    "tail label": "tailtype taillabel objecttype objtype targettype",
}
NAMES = {role: tuple(names.split()) for role, names in _TABLE.items()}
OFFSETS = ("characters", "characters-inclusive", "tokens", "tokens-inclusive")
ROLES = (*(role for role in NAMES if " " not in role and role != "span"), "offsets")
"""What `--field` can name. `offsets` takes one of `OFFSETS`."""

Kinds = tuple[tuple[str, tuple[type, ...]], ...]
"""Roles with the types that their values may have. An earlier role has the first pick."""


@lru_cache(maxsize=4096)
def plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def keys_for(role: str, keys: Iterable[str]) -> list[str]:
    """Those of the keys that the table has for the role, the likeliest first."""
    names = NAMES[role]
    return sorted(
        (key for key in keys if plain(key) in names), key=lambda key: names.index(plain(key))
    )


def follow(value: Any, path: str) -> Any:
    """What lies at a key, or at a path such as `text.beginOffset`. `None` if nothing does."""
    if isinstance(value, dict):
        key = path if path in value else next((k for k in value if plain(k) == plain(path)), None)
        if key is not None:
            return value[key]
    elif isinstance(value, list) and re.fullmatch("[0-9]{1,9}", path):
        return value[int(path)] if int(path) < len(value) else None
    first, dot, rest = path.partition(".")
    return follow(follow(value, first), rest) if dot and value is not None else None


class Fields:
    """The table, with the paths that the user gave in place of its names."""

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self.paths = {role.lower(): path for role, path in (given or {}).items()}
        for role, path in self.paths.items():
            check_choice("field", role, ROLES)
            if not path:
                raise UsageError(f"--field {role} needs a key, as in --field start=BeginOffset")
        if (offsets := self.paths.pop("offsets", None)) is not None:
            check_choice("offsets", offsets.lower(), OFFSETS)
        self.offsets = offsets and offsets.lower()
        self._plans: dict[Any, list[tuple[str, str, tuple[type, ...]]]] = {}

    def __bool__(self) -> bool:
        return bool(self.paths or self.offsets)

    def keys(self, role: str, keys: Collection[str]) -> list[str]:
        path = self.paths.get(role, "")
        given = [key for key in keys if path and plain(key) == plain(path)]
        return given or keys_for(role, keys)

    def take(self, item: dict[str, Any], kinds: Kinds) -> tuple[dict[str, Any], dict[str, Any]]:
        """The value for each role that has one, and the item's other keys."""
        found, rest = {}, item.copy()
        for role, types in kinds if self.paths else ():
            if role in self.paths and type(value := follow(item, self.paths[role])) in types:
                found[role], path = value, self.paths[role]
                used = plain(path), plain(path.partition(".")[0])
                rest = {key: own for key, own in rest.items() if plain(key) not in used}
        if (plan := self._plans.get(shape := (id(kinds), *item))) is None:
            plan = [(role, key, types) for role, types in kinds for key in keys_for(role, item)]
            self._plans[shape] = plan
        for role, key, types in plan:
            if role not in found and type(rest.get(key)) in types:
                found[role] = rest.pop(key)
        return found, rest


def advice(role: str, keys: Iterable[str]) -> str:
    """What to say where a role has none of its names."""
    listed = some_of((excerpt(key, 30) for key in keys), 12) or "no keys"
    return f"It has {listed}. Name the right one with --field {role}=KEY"
