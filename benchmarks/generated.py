"""Generates a corpus, and sources that annotate it with known error rates."""

from dataclasses import dataclass
from random import Random

from spanvote import Corpus, Document, Entity, Relation

LABELS = ("A", "B", "C")
LINKS = ("x", "y")


@dataclass(frozen=True)
class Errors:
    """The chance of each error for an annotation, and the false ones for each true one."""

    missed: float = 0.15
    relabelled: float = 0.05
    shifted: float = 0.08
    false: float = 0.1


def make_truth(size, seed=0, intricate=1 / 3, longest=3, apart=6, telling=0.7):
    """Documents of made-up words. The share `intricate` of the entities is nested or has a gap.

    apart: the most words between two entities. telling: the share whose words show their label.
    """
    random = Random(seed)

    def words(stem, count):
        return [f"{stem}{int(400 ** random.random())}" for _ in range(count)]

    def name(label):
        stem = label if random.random() < telling else "w"
        return words(stem.lower(), random.randint(1, longest))

    documents = []
    for number in range(size):
        tokens, marked = words("w", random.randint(1, 3)), []
        for _ in range(random.randint(1, 4)):
            label, start = random.choice(LABELS), len(tokens)
            tokens += name(label)
            # A nested pair is two intricate entities, so it is drawn half as often as a gap.
            kind = random.random() * (1 - intricate / 4)
            if kind < intricate / 2:
                middle = len(tokens)
                tokens += words("w", random.randint(1, 2))
                resumes = len(tokens)
                tokens += name(label)
                marked.append(([*range(start, middle), *range(resumes, len(tokens))], label))
            else:
                if kind < 3 * intricate / 4:
                    marked.append((list(range(start, len(tokens))), label))
                    label = random.choice(LABELS)
                    tokens += name(label)
                marked.append((list(range(start, len(tokens))), label))
            tokens += words("w", random.randint(2, apart))
        links = [
            (place, place + 1, random.choice(LINKS))
            for place in range(len(marked) - 1)
            if random.random() < 0.5
        ]
        documents.append(([*tokens, f"n{number}"], marked, links))
    return documents


def annotate(truth, errors, seed):
    """One source's version of the truth. Some annotations are hard for every source."""
    random, shared = Random(seed), Random(0)
    documents = []
    for tokens, marked, links in truth:
        entities, place = [], {}
        for number, (positions, label) in enumerate(marked):
            difficulty = shared.choice((0.5, 0.5, 2))
            if random.random() < errors.missed * difficulty:
                continue
            if random.random() < errors.relabelled * difficulty:
                label = random.choice([other for other in LABELS if other != label])
            if random.random() < errors.shifted * difficulty:
                positions = _shifted(positions, random)
            place[number] = len(entities)
            entities.append((positions, label))
        for _ in marked:
            if random.random() < errors.false:
                start = random.randrange(len(tokens) - 2)
                positions = list(range(start, start + random.randint(1, 2)))
                entities.append((positions, random.choice(LABELS)))
        relations = [
            (place[head], place[tail], label)
            for head, tail, label in links
            if head in place and tail in place and random.random() >= errors.missed
        ]
        if len(entities) > 1 and random.random() < errors.false:
            relations.append((*random.sample(range(len(entities)), 2), random.choice(LINKS)))
        documents.append((tokens, entities, relations))
    return documents


def _shifted(positions, random):
    options = [[positions[0] - 1, *positions], [*positions, positions[-1] + 1]]
    if len(positions) > 1:
        options += [positions[1:], positions[:-1]]
    if has_gap(positions):
        options += [list(range(positions[0], positions[-1] + 1))] * 2
    return random.choice(options)


def has_gap(positions):
    return positions[-1] - positions[0] >= len(positions)


def as_documents(documents):
    result = []
    for tokens, marked, links in documents:
        starts = [0]
        for token in tokens:
            starts.append(starts[-1] + len(token) + 1)
        entities = []
        for positions, label in marked:
            parts = [(starts[word], starts[word + 1] - 1) for word in positions]
            entities.append(Entity(parts[0][0], parts[-1][1], label, fragments=parts))
        result.append(Document(" ".join(tokens), entities, [Relation(*link) for link in links]))
    return result


def intricate_only(documents):
    """The documents with just the entities that have a gap or overlap another."""

    def is_intricate(entity, entities):
        touching = sum(entity.start < other.end and other.start < entity.end for other in entities)
        return bool(entity.fragments) or touching > 1

    return [
        Document(each.text, [e for e in each.entities if is_intricate(e, each.entities)])
        for each in Corpus(documents)
    ]
