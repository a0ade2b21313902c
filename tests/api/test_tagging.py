import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import EXAMPLE, STORED, doc, links, mentions, noticed, resealed
from stories import stories

import spanvote
from spanvote import Corpus, Document, Entity, InputError, UsageError, load_tagger, tag, train
from spanvote.api import tag as tagging
from spanvote.models.arrays import pack
from spanvote.tagger import entities, relations

NEW = stories(15, seed=1)


@pytest.fixture(scope="module")
def tagger():
    return train(stories(40))


@pytest.fixture
def saved(tagger, files):
    tagger.save("m.json")


def test_the_output_is_a_source_with_scores(saved, cli, files):
    files({"new.txt": "\ufeff" + "\r\n\r\n".join(story.text for story in NEW)})
    spanvote.write(NEW, "other.jsonl")
    assert cli("tag", "m.json", "new.txt", "--lines", "-o", "out.jsonl").status == 0
    tagged = spanvote.read("out.jsonl")
    assert min(tagged.entities["score"].min(), tagged.relations["score"].min()) > 0.5
    merged = spanvote.merge(["out.jsonl", "other.jsonl"], method="union")
    assert {entity.sources for own in merged for entity in own.entities} == {("other", "out")}


def test_a_text_of_many_sentences_has_no_relation_between_them(tagger):
    (whole,) = tag(tagger, [" ".join(story.text for story in NEW)])
    assert links(whole) == [link for story in Corpus(NEW) for link in links(story)]


def test_batches_do_not_change_the_result(tagger, monkeypatch):
    texts = [*(story.text for story in NEW), "", " ".join(story.text for story in stories(80))]
    found = tag(tagger, texts)
    kept = tag(tagger, found, keep_entities=True)
    monkeypatch.setattr(tagging, "_BATCH_CHARACTERS", 90)
    monkeypatch.setattr(entities, "_BATCH", 7)
    monkeypatch.setattr(relations, "_BATCH", 50)
    assert (tag(tagger, texts), tag(tagger, found, keep_entities=True)) == (found, kept)


@pytest.mark.parametrize("texts", [[], [""], [" \n", "."]])
def test_text_with_nothing_in_it(tagger, texts):
    assert list(tag(tagger, texts)) == [Document(text) for text in texts]


def test_ids_and_other_keys_stay_and_old_annotations_go(tagger):
    old = doc(NEW[0].text, (0, 1, "OLD"), id=7, gold=True, agreement=1.0, metadata={"page": 3})
    tagged = tag(tagger, [replace(old, source="kim"), replace(old, source="lee")])
    (new,) = tagged
    assert replace(new, entities=(), relations=()) == doc(old.text, id=7, metadata={"page": 3})
    assert sorted(mentions(new)) == sorted(mentions(Corpus(NEW)[0]))
    assert noticed(tagged.notices, "annotation-replaced") == 1


class TestKeepEntities:
    def test_only_relations_are_added(self, tagger):
        odd = Entity(0, 1, "Odd", attributes={"sure": False})
        given = [*(replace(story, relations=()) for story in NEW), doc("xy", odd)]
        given = Corpus([*given, Document("Unread", None)])
        tagged = tag(tagger, given, keep_entities=True)
        assert [own.entities for own in tagged] == [own.entities for own in given]
        assert list(map(links, tagged.take(np.arange(15)))) == list(map(links, Corpus(NEW)))
        assert noticed(tagged.notices, "label-not-in-training") == 1

    def test_it_needs_entities_and_a_model_of_relations(self, tagger):
        with pytest.raises(InputError, match="no entities to keep"):
            tag(tagger, ["Bo ran"], keep_entities=True)
        with pytest.raises(UsageError, match="has learned none"):
            tag(train([doc("Bo ran", (0, 2, "PER"))]), NEW, keep_entities=True)


class TestFile:
    def test_it_gives_the_same_result_and_holds_no_word(self, tagger, saved):
        assert tag("m.json", NEW) == tag(tagger, NEW)
        assert "moved" not in Path("m.json").read_text()

    @pytest.mark.parametrize("name", ["tagger-v1", "tagger-v2"])
    def test_a_stored_one_gives_what_it_always_gave(self, name):
        tagged = tag(STORED / f"{name}.json", EXAMPLE / "sources" / "parser.jsonl")
        assert tagged == spanvote.read(STORED / f"{name}.jsonl")

    def test_it_is_never_overwritten_by_output(self, saved, cli, files):
        files({"new.txt": "Bo ran"})
        run = cli("tag", "m.json", "new.txt", "-o", "m.json", "--to", "jsonl")
        assert (run.status, "is also an input" in run.err) == (1, True)

    def test_each_kind_of_model_names_its_command(self, saved):
        with pytest.raises(InputError, match="This file is for `spanvote tag`"):
            spanvote.load_model("m.json")
        with pytest.raises(InputError, match="This file is for `spanvote merge --model`"):
            load_tagger(STORED / "rule-v1.json")

    @pytest.mark.parametrize(
        ("path", "value"),
        [
            ("entities.labels", ["PER"]),
            ("entities.labels", []),
            ("entities.members", []),
            ("entities.tangles", [[0, 99]]),
            ("entities.o_weight", -1),
            ("entities.spread", "wide"),
            ("entities.keys", pack(np.zeros(1, np.uint64))),
            ("entities.members.0.groups", [0, 1, 7]),
            ("entities.members.0.weights.transitions", pack(np.zeros((2, 2)))),
            ("entities.members.0.weights.known", pack(np.array([-1], np.int32))),
            ("relations.reach.entities", 10**6),
            ("relations.labels", []),
            ("relations.weights.weight", pack(np.zeros(1))),
        ],
    )
    def test_parts_that_do_not_fit_are_refused(self, saved, files, path, value):
        def change(model):
            *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
            for key in parents:
                model = model[key]
            model[last] = value

        files({"bad.json": resealed(change)(Path("m.json").read_text())})
        with pytest.raises(InputError, match=r"^bad\.json: the tagger file is damaged"):
            load_tagger("bad.json")


class TestSpacy:
    ANIMALS = ("qat", "zuk", "wob", "fyn", "jex", "pim", "hoc", "dra")
    THINGS = ("qit", "zak", "wub", "fon", "jax", "pem", "hic", "dru")

    @pytest.fixture
    def pipeline(self, files):
        nlp = pytest.importorskip("spacy", reason="needs the spacy extra").blank("en")
        pattern = [[{"LOWER": {"IN": list(self.ANIMALS)}}]]
        nlp.add_pipe("attribute_ruler").add(pattern, {"POS": "NOUN", "TAG": "ANIMAL"})
        nlp.to_disk("pipeline")
        return nlp

    def story(self, animal):
        return doc(
            f"I saw\r\n{animal}.", (0, 1, "Me"), (7, 10, "Animal"), relations=[(0, 1, "saw")]
        )

    def test_the_pipelines_features_are_used(self, pipeline, cli):
        known = [*map(self.story, self.ANIMALS[:6])]
        known += [doc(f"I saw {thing}.", (0, 1, "Me")) for thing in self.THINGS[:6]]
        spanvote.write(known, "gold.jsonl")
        spanvote.write([self.story("hoc"), doc("I saw hic.")], "new.jsonl")
        assert cli("train", "gold.jsonl", "-o", "m.json", "--spacy", "pipeline").status == 0
        run = cli("tag", "m.json", "new.jsonl", "-o", "out.jsonl", "--spacy", "pipeline", "--json")
        assert json.loads(run.out)["entities"] == 3
        assert list(map(links, spanvote.read("out.jsonl"))) == [[("I", "saw", "hoc")], []]

    def test_tagging_needs_the_same_pipeline(self, pipeline):
        train([self.story("qat")], spacy="pipeline").save("m.json")
        with pytest.raises(InputError, match="needs the spaCy pipeline en_pipeline"):
            tag("m.json", ["I"])
        with pytest.raises(InputError, match="en_pipeline, not de_pipeline"):
            tag("m.json", ["I"], spacy="blank:de")
        with pytest.raises(InputError, match="cannot load the spaCy pipeline nowhere"):
            tag("m.json", ["I"], spacy="nowhere")
        pipeline.meta["version"] = "9.0.0"
        pipeline.to_disk("newer")
        assert noticed(tag("m.json", ["I"], spacy="newer").notices, "spacy-version") == 1

    @pytest.mark.parametrize("name", ["pipeline", "pytest"])
    def test_a_file_cannot_make_spacy_load_a_folder_or_package(self, pipeline, saved, files, name):
        edit = resealed(lambda model: model.update(pipeline={"name": name, "version": "0.0.0"}))
        files({"bad.json": edit(Path("m.json").read_text())})
        with pytest.raises(InputError, match=f"needs the spaCy pipeline {name}. Install it"):
            tag("bad.json", ["I"])

    def test_the_missing_extra_is_named(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "spacy", None)
        with pytest.raises(UsageError, match=r"pip install 'spanvote\[spacy\]'"):
            train(NEW, spacy="any")
