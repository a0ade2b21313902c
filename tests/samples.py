"""Small inputs in other tools' formats, built as those tools write them."""

import json
from xml.sax.saxutils import quoteattr


def region(start, end, label, text=None, id=None, **more):
    value = {"start": start, "end": end, "labels": [label] if isinstance(label, str) else label}
    value |= {} if text is None else {"text": text}
    return {
        "id": id,
        "type": "labels",
        "from_name": "ner",
        "to_name": "text",
        "value": value,
    } | more


def answer(user, *result, **more):
    return {"completed_by": user, "was_cancelled": False, "result": list(result)} | more


def task(text, *annotations, **more):
    return {"data": {"text": text}, "annotations": list(annotations), "predictions": []} | more


def tasks(*items):
    return json.dumps(items, indent=1, ensure_ascii=False)


def xmi(text, *elements):
    """Each element is written as `layer attributes`, and gets its place plus 2 as its id."""
    rows = (
        f'<{own.split()[0]} xmi:id="{number}" sofa="1" {own.partition(" ")[2]}/>'
        for number, own in enumerate(elements, 2)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" '
        'xmlns:cas="http:///uima/cas.ecore" xmlns:c="http:///webanno/custom.ecore" '
        'xmlns:pos="http:///de/tudarmstadt/ukp/dkpro/core/api/lexmorph/type/pos.ecore">\n'
        + "\n".join(rows)
        + f'<cas:Sofa xmi:id="1" sofaID="_InitialView" sofaString={quoteattr(text)}/></xmi:XMI>'
    )


def project(*states):
    rows = [dict(zip(("name", "user", "state"), own, strict=True)) for own in states]
    return json.dumps({"name": "p", "annotation_documents": rows})


def passage(offset, text, *annotations, **more):
    """Each annotation is an offset, a length, its text and its label."""
    marked = [
        {
            "id": f"{offset}-{start}",
            "infons": {"type": label},
            "text": mention,
            "locations": [{"offset": start, "length": length}],
        }
        for start, length, mention, label in annotations
    ]
    return {"offset": offset, "text": text, "annotations": marked} | more


def bioc(*passages, **more):
    return json.dumps({"documents": [{"id": "7", "passages": passages} | more]})
