"""Short ways to build and compare annotations."""

import io
import json
import zipfile
from pathlib import Path

from spanvote import Document, Entity, Relation
from spanvote.models.files import _checksum
from spanvote.notices import CODES

REPOSITORY = Path(__file__).parent.parent
STORED = REPOSITORY / "tests" / "models" / "stored"
EXAMPLE = REPOSITORY / "examples" / "clinic"


def doc(text, *entities, relations=(), **fields):
    """A document from tuples: (start, end, label), and (head, tail, label)."""
    entities = [item if isinstance(item, Entity) else Entity(*item) for item in entities]
    return Document(text, entities, [Relation(*item) for item in relations], **fields)


def jsonl(*lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def zipped(contents, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def said(corpus):
    """For each annotator, the mentions in each of its documents, or `None` where it abstains."""
    result = {}
    for own in corpus:
        result.setdefault(own.source, []).append(None if own.entities is None else mentions(own))
    return result


def line(text, *entities, **keys):
    marked = [dict(zip(("start", "end", "label"), item, strict=True)) for item in entities]
    return {"text": text, "entities": marked, **keys}


def spans(document):
    return [(entity.start, entity.end, entity.label) for entity in document.entities]


def mentions(document):
    return [(entity.text, entity.label) for entity in document.entities]


def links(document):
    texts = [entity.text for entity in document.entities]
    return [(texts[link.head], link.label, texts[link.tail]) for link in document.relations]


def covered(document, entity):
    """The entity's characters, numbered among those that are not blank."""
    visible = [place for place, character in enumerate(document.text) if not character.isspace()]
    parts = entity.fragments or [(entity.start, entity.end)]
    return frozenset(
        number for number, place in enumerate(visible) if any(a <= place < b for a, b in parts)
    )


def annotations(document):
    """What a document says, as a set that ignores order, repeats, spacing and scores."""
    entities = [(covered(document, entity), entity.label) for entity in document.entities or ()]
    relations = {(entities[r.head], entities[r.tail], r.label) for r in document.relations}
    return set(entities) | relations


def noticed(notices, *codes):
    """How many notices have one of these codes. A detail in the wording may follow a colon."""
    wanted = [code.partition(": ")[::2] for code in codes]
    assert all(code in CODES for code, _ in wanted)
    return sum(
        n.count for n in notices for code, what in wanted if n.code == code and what in n.kind
    )


def resealed(change):
    """An edit of a model file's text that changes its content and renews its checksum."""

    def edit(text):
        content = json.loads(text)
        change(content["model"])
        return json.dumps({**content, "sha256": _checksum(content["model"])})

    return edit
