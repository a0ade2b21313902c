"""Takes a fitted method apart into the blocks of a model file, and puts it together again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
import numpy as np
from scipy import sparse

from spanvote.align import Labels
from spanvote.arrays import Ints, offsets
from spanvote.errors import UsageError
from spanvote.evaluation.scores import SourceEstimate
from spanvote.learn import estimators
from spanvote.learn.encoder import EncoderName
from spanvote.learn.network import Network
from spanvote.methods import Classifier, Method, Vote
from spanvote.methods.classifier import VotePatterns
from spanvote.methods.consensus import Consensus
from spanvote.methods.consensus.answers import Answer
from spanvote.methods.consensus.candidate_set import Constants
from spanvote.methods.consensus.parameters import ConsensusParameters, SourceParameters
from spanvote.methods.consensus.prior import Prior
from spanvote.methods.consensus.propagation import Lexicon
from spanvote.methods.consensus.rates import Rates
from spanvote.methods.consensus.text_prior import TextPrior
from spanvote.methods.registry import from_settings, to_settings
from spanvote.methods.stack import Stack
from spanvote.methods.stack.confidence import Confidence
from spanvote.methods.stack.correction import Correction
from spanvote.methods.stack.features import Scales
from spanvote.methods.stack.method import StackParameters
from spanvote.methods.stack.proposals import Proposer
from spanvote.methods.stack.usage import Usage
from spanvote.methods.stack.vectors import VectorModel
from spanvote.methods.stack.word_tagger import WordTagger
from spanvote.methods.voters import Voters
from spanvote.models.schema import BLOCKS, checked, encode

T = TypeVar("T")
Blocks = dict[str, Any]


def store_method(method: Method) -> dict[str, Any]:
    """Its `settings` and `blocks`, as plain values."""
    if method.reads_answers:
        raise UsageError("the oracle reads the answers, so it cannot be saved as a model")
    if type(method) not in _CONVERTERS:
        raise UsageError(f"a model file holds no code, so it cannot hold a {type(method).__name__}")
    settings = to_settings(method)
    if not isinstance(settings.get("classifier", ""), str):
        settings["classifier"] = estimators.describe(settings["classifier"])
    parts = _CONVERTERS[type(method)][0](method).items()
    blocks = {name: encode(BLOCKS[name], part) for name, part in parts if part is not None}
    return {"settings": msgspec.to_builtins(settings, enc_hook=_plain), "blocks": blocks}


def _plain(value: Any) -> Any:
    """NumPy's numbers, and mappings of any kind, as JSON can hold them."""
    return value.item() if hasattr(value, "item") else dict(value)


def restore_method(body: dict[str, Any]) -> Method:
    settings, given = (msgspec.convert(body[key], dict[str, Any]) for key in ("settings", "blocks"))
    if isinstance(settings.get("classifier"), dict):
        settings["classifier"] = estimators.rebuild(settings["classifier"])
    method, sizes = from_settings(settings), {"answers": len(Answer)}
    if "consensus" in given:
        own = checked(BLOCKS["consensus"], given["consensus"], {})
        sizes |= {"sources": len(own["sources"]), "labels": len(Labels(**own["labels"])) + 1}
    blocks = {name: checked(BLOCKS[name], own, {**sizes}) for name, own in given.items()}
    _CONVERTERS[type(method)][1](method, blocks)
    return method


def _optional(kind: Callable[..., T], blocks: Blocks, name: str) -> T | None:
    return kind(**blocks[name]) if name in blocks else None


def _check_below(numbers: Ints, size: int) -> None:
    if (numbers >= size).any():
        raise ValueError("a label is out of range")


def _of_voters(method: Voters) -> Blocks:
    fitted = {"sources": method.sources_, "labels": method.labels_, "weights": method.weights_}
    return {"voters": fitted}


def _to_voters(method: Voters, blocks: Blocks) -> None:
    own = blocks["voters"]
    method.sources_, method.weights_ = own["sources"], own["weights"]
    method.labels_ = Labels(**own["labels"])
    if len(set(method.sources_)) != len(method.weight_table()):
        raise ValueError("a source is repeated")


def _of_classifier(method: Classifier) -> Blocks:
    """The patterns stand in for the estimators, which only one scikit-learn release loads."""
    own = method.patterns_
    voters = np.split(own.voters.indices, own.voters.indptr[1:-1])
    columns = zip(own.label.tolist(), voters, own.outcomes.tolist(), strict=False)
    rows = [(label, sorted(who.tolist()), *outcomes) for label, who, outcomes in columns]
    return {**_of_voters(method), "vote_patterns": {"rows": rows}}


def _to_classifier(method: Classifier, blocks: Blocks) -> None:
    _to_voters(method, blocks)
    rows = blocks["vote_patterns"]["rows"]
    table = np.array([(row[0], len(row[1]), *row[2:]) for row in rows], int).reshape(-1, 4)
    places = np.array([place for row in rows for place in row[1]], int)
    entries = np.ones(len(places), bool), places, offsets(table[:, 1])
    voters = sparse.csr_array(entries, shape=(len(rows), len(method.sources_)))
    voters.check_format()
    _check_below(table[:, 0], len(method.labels_))
    method.patterns_ = VotePatterns(table[:, 0], voters, table[:, 2:])
    method.fit_estimators()


def _of_consensus(method: Consensus) -> Blocks:
    own = method.parameters_
    return {
        "consensus": own,
        "copies": None if own.shares is None else own,
        "entity_sources": own.entities,
        "entity_rates": own.entities.rates,
        "entity_prior": own.entities.prior,
        "text_prior": own.entities.text,
        "propagation": own.lexicon,
        "relation_sources": own.relations,
        "relation_rates": own.relations.rates,
        "relation_prior": own.relations.prior,
    }


def _to_consensus(method: Consensus, blocks: Blocks) -> None:
    own, labels = blocks["consensus"], Labels(**blocks["consensus"]["labels"])
    entities, relations = (
        SourceParameters(
            **blocks[f"{kind}_sources"],
            rates=_optional(Rates, blocks, f"{kind}_rates"),
            prior=_optional(Prior, blocks, f"{kind}_prior"),
        )
        for kind in ("entity", "relation")
    )
    if any((part.correlation.diagonal() < 1).any() for part in (entities, relations)):
        raise ValueError("a source is unlike itself")
    if lexicon := _optional(Lexicon, blocks, "propagation"):
        _check_below(lexicon.label, len(labels))
    method.parameters_ = ConsensusParameters(
        own["sources"],
        labels,
        own["noise"],
        replace(entities, text=_optional(TextPrior, blocks, "text_prior")),
        relations,
        lexicon,
        tuple(SourceEstimate(**each) for each in own["estimates"]),
        Constants(**own["constants"]),
        **blocks.get("copies", {}),
    )


def _of_stack(method: Stack) -> Blocks:
    own = method.parameters_
    vectors = own.tagger and own.tagger.vectors
    return _of_consensus(method.consensus_) | {
        "encoder": vectors and vectors.name,
        "vector_shares": vectors and own.tagger,
        "word_network": vectors and vectors.words[0],
        "pair_network": vectors and next(iter(vectors.pairs), None),
        "stack": own,
        "word_tagger": own.tagger,
        "confidence": own.confidence,
        "proposals": own.proposer,
        "usage": own.usage,
        "entity_correction": own.entities,
        "relation_correction": own.relations,
    }


def _to_stack(method: Stack, blocks: Blocks) -> None:
    method.consensus_, proposer = Consensus(), None
    _to_consensus(method.consensus_, blocks)
    labels = len(method.consensus_.parameters_.labels)
    if own := blocks.get("proposals"):
        proposer = Proposer(**own | {"lexicon": Lexicon(**own["lexicon"])})
        _check_below(np.append(proposer.labels, proposer.lexicon.label), labels)
    if tagger := _optional(WordTagger, blocks, "word_tagger"):
        _check_below(tagger.labels, labels)
        if tagger.weights.shape[1] != 4 * len(tagger.labels) + 1 or not len(tagger.keys):
            raise ValueError("its tables do not fit together")
    if tagger and (name := _optional(EncoderName, blocks, "encoder")):
        words, pairs = Network(**blocks["word_network"]), _optional(Network, blocks, "pair_network")
        words.check(tagger.weights.shape[1])
        if pairs:
            pairs.check(len(method.consensus_.parameters_.labels.relations) + 1)
        vectors = VectorModel(name, [words], [pairs] if pairs else [])
        tagger = replace(tagger, vectors=vectors, **blocks["vector_shares"])
    method.parameters_ = StackParameters(
        **blocks["stack"] | {"scales": Scales(**blocks["stack"]["scales"])},
        entities=_optional(Correction, blocks, "entity_correction"),
        relations=_optional(Correction, blocks, "relation_correction"),
        tagger=tagger,
        confidence=_optional(Confidence, blocks, "confidence"),
        proposer=proposer,
        usage=_optional(Usage, blocks, "usage"),
    )


_CONVERTERS: dict[type, tuple[Any, Any]] = {
    Vote: (_of_voters, _to_voters),
    Classifier: (_of_classifier, _to_classifier),
    Consensus: (_of_consensus, _to_consensus),
    Stack: (_of_stack, _to_stack),
}
