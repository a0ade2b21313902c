"""What `stack` takes from the whole corpus before it looks at any gold."""

from dataclasses import dataclass, replace

import numpy as np

from spanvote.arrays import Bools, Floats, find_rows
from spanvote.learn.features import SparseFeatures, edge_words, entity_words
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.posterior import Posterior
from spanvote.methods.consensus.privacy import common_keys, pruned_lexicon
from spanvote.methods.consensus.propagation import with_proposals
from spanvote.methods.stack.proposals import Proposer, learn_proposer
from spanvote.methods.stack.usage import Usage, count_usage, find_uses
from spanvote.votes import Votes


@dataclass(frozen=True)
class CorpusStatistics:
    proposer: Proposer
    usage: Usage

    def examine(
        self, parameters: ConsensusParameters, votes: Votes, proposes: bool
    ) -> tuple[Posterior, dict[str, Bools]]:
        """The posterior of the entities and proposals, and flags for how each was proposed."""
        usual = votes = parameters.candidates(votes, proposes)
        kinds = self.proposer.propose(votes, votes.labels.find(parameters.labels))
        for proposals in kinds.values() if proposes else ():
            votes = with_proposals(votes, proposals)
        posterior = parameters.on_entities(votes)
        is_new: Bools = usual.find(votes.candidates)[: votes.entity_count] < 0
        posterior = replace(posterior, log_odds=posterior.log_odds - self.proposer.penalty * is_new)

        own, voted = (
            (*edge_words(votes), posterior.candidates.label),
            posterior.candidates.support > 0,
        )
        flags = {"new": is_new}
        for kind, proposals in kinds.items():
            is_proposed = find_rows(own, proposals) >= 0
            flags |= {f"voted {kind}": is_proposed & voted, f"unvoted {kind}": is_proposed & ~voted}
        return posterior, flags

    def pruned(
        self, parameters: ConsensusParameters, votes: Votes, propagates: bool, least: int
    ) -> "CorpusStatistics":
        """With only the wording of `least` different texts among those of `votes`."""
        usage, kept = self.usage, np.zeros(len(self.usage.keys), bool)
        if votes.answered.any():
            posterior, _, uses = _uses(parameters, votes, propagates)
            both, tally = SparseFeatures.joined(*uses), posterior.candidates.votes
            kept = np.isin(usage.keys, common_keys(both.key, both.owner, tally, least))
        return CorpusStatistics(
            replace(self.proposer, lexicon=pruned_lexicon(self.proposer.lexicon, votes, least)),
            replace(usage, keys=usage.keys[kept], counts=usage.counts[kept]),
        )


def collect_statistics(
    parameters: ConsensusParameters, votes: Votes, propagates: bool
) -> CorpusStatistics:
    posterior, weight, uses = _uses(parameters, votes, propagates)
    votes = posterior.candidates.votes
    entity, word = entity_words(votes)
    inside = np.minimum(np.bincount(word, weight[entity], len(votes.words)), 1)
    return CorpusStatistics(learn_proposer(posterior, inside), count_usage(votes, *uses))


def _uses(
    parameters: ConsensusParameters, votes: Votes, propagates: bool
) -> tuple[Posterior, Floats, tuple[SparseFeatures, SparseFeatures]]:
    posterior = parameters.on_entities(parameters.candidates(votes.in_fixed_order(), propagates))
    entities = posterior.choose(posterior.probability)
    weight, relations = entities.score * entities.kept, parameters.on_relations(entities)
    uses = find_uses(posterior.candidates, weight, relations.candidates, relations.probability)
    return posterior, weight, uses
