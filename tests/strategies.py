"""Random corpora. Few labels and short texts make sources agree, overlap and clash often."""

from dataclasses import replace

from hypothesis import strategies as st

from spanvote import Corpus, Document, Entity, Relation

WORDS = ["a", "Bo", "año", "😀", "e\u0301t", "#", '"x"', "O", "1", "漢字", "\\"]
ENTITY_LABELS = ["PER", "LOC", "a-b"]
RELATION_LABELS = ["has", "same-as"]


@st.composite
def texts(draw, blanks=(" ", " ", "  ", "\u00a0", "\n", "\r\n", "\t", "\u2028")):
    words = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5))
    return words[0] + "".join(draw(st.sampled_from(blanks)) + word for word in words[1:])


@st.composite
def documents(draw, text, least=0, **fields):
    visible = [place for place, character in enumerate(text) if not character.isspace()][:6]
    entities = []
    for _ in range(draw(st.integers(least, 4))):
        size = draw(st.sampled_from([2, 2, 2, 4]))
        edges = sorted(draw(st.lists(st.sampled_from(visible), min_size=size, max_size=size)))
        parts = [(start, last + 1) for start, last in zip(edges[::2], edges[1::2], strict=True)]
        label = draw(st.sampled_from(ENTITY_LABELS))
        entities.append(Entity(parts[0][0], parts[-1][1], label, fragments=parts))
    places = st.integers(0, max(len(entities) - 1, 0))
    relation = st.builds(Relation, places, places, st.sampled_from(RELATION_LABELS))
    relations = draw(st.lists(relation, max_size=4 if entities else 0))
    return Document(text, entities, relations, **fields)


@st.composite
def corpora(draw, text=None):
    chosen = draw(st.lists(texts() if text is None else text, min_size=1, max_size=4))
    return Corpus(draw(documents(text, id=f"d{place}")) for place, text in enumerate(chosen))


NAMES = ["identifier", "kb_id", "note", "sure", "a b", "text", "label", "roles", "brat_event"]
VALUES = st.sampled_from(
    [True, False, 3, "yes", "true", "Q:1", "A:1|B:2", "a b\nc", "", ["x"], {"k": 1}]
)


@st.composite
def described_corpora(draw):
    """Annotations with attributes of all kinds, also under names that a format reserves."""

    def described(annotation):
        return replace(
            annotation, attributes=draw(st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=2))
        )

    (document,) = list(draw(corpora(texts(blanks=(" ",)))))[:1]
    entities, relations = (
        list(map(described, own)) for own in (document.entities, document.relations)
    )
    return Corpus([replace(document, entities=entities, relations=relations)])


@st.composite
def panels(draw, least=2):
    """Sources by name. All annotate the first document, and may lack or skip the others."""
    chosen = draw(st.lists(texts(), min_size=1, max_size=3))
    usual = [draw(documents(text, least=1, id=f"d{place}")) for place, text in enumerate(chosen)]
    sources = {}
    for number in range(draw(st.integers(least, 4))):
        held = []
        for place, shared in enumerate(usual):
            own = documents(shared.text, least=int(place == 0), id=shared.id)
            silent = (
                [st.none(), st.just(Document(shared.text, None, id=shared.id))] if place else []
            )
            held.append(draw(st.one_of(st.just(shared), own, *silent)))
        sources[f"s{number}"] = Corpus(filter(None, held))
    return sources
