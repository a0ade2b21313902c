"""The spaCy component, which spaCy finds without an import."""

import pytest
from helpers import doc

from spanvote import InputError, merge

spacy = pytest.importorskip("spacy", reason="needs the spacy extra")
TEXT = "Ada joined Acme Labs."


@pytest.fixture
def nlp(files):
    sources = {name: [doc(TEXT, (0, 3, "PER"))] for name in ("people", "firms", "ents")}
    merge(sources, method="majority").model.save("m.json")
    nlp, ada = spacy.blank("en"), {"label": "PER", "pattern": "Ada"}
    labs, acme = ({"label": "ORG", "pattern": own} for own in ("Acme Labs", "Acme"))
    nlp.add_pipe("entity_ruler").add_patterns([ada, labs])
    for name, patterns in (("people", [ada, acme]), ("firms", [ada, labs, acme])):
        nlp.add_pipe("span_ruler", name, config={"spans_key": name}).add_patterns(patterns)
    nlp.add_pipe("spanvote", config={"model": "m.json"})
    return nlp


def test_span_groups_and_ents_vote(nlp):
    merged = nlp(TEXT)
    assert [span.text for span in merged.spans["sc"]] == ["Ada", "Acme", "Acme Labs"]
    assert merged.spans["sc"].attrs["scores"] == [1, 0.666667, 0.666667]
    assert [(span.text, span.label_) for span in merged.ents] == [
        ("Ada", "PER"),
        ("Acme Labs", "ORG"),
    ]


def test_a_missing_group_abstains_unless_all_are_missing(nlp):
    assert nlp(TEXT, disable=["people"]).spans["sc"].attrs["scores"] == [1, 1]
    with pytest.raises(InputError, match="no span group"):
        nlp(TEXT, disable=["people", "firms", "entity_ruler"])


def test_a_saved_pipeline_holds_its_model(nlp, tmp_path):
    nlp.to_disk("pipeline")
    nlp.to_disk("pipeline")
    data = nlp.get_pipe("spanvote").to_bytes()
    (tmp_path / "m.json").unlink()
    assert len(spacy.load("pipeline")(TEXT).spans["sc"]) == 3
    nlp.replace_pipe("spanvote", "spanvote").from_bytes(data)
    assert len(nlp(TEXT).spans["sc"]) == 3
