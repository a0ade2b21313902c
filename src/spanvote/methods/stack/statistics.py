"""What `stack` takes from the whole corpus before it looks at any gold."""

from dataclasses import dataclass, replace

import numpy as np

from spanvote.arrays import Bools, Floats, find_rows
from spanvote.learn.features import SparseFeatures, edge_words, entity_words
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.posterior import Posterior
from spanvote.methods.consensus.propagation import with_proposals
from spanvote.methods.stack.proposals import Proposer, learn_proposer
from spanvote.methods.stack.usage import Usage, count_usage, find_uses
from spanvote.votes import Votes

# In log odds. The text prior has not met such proposals, so they wait for gold to speak for them.
_DOUBT = 3.0


@dataclass(frozen=True)
class CorpusStatistics:
    proposer: Proposer
    usage: Usage

    def examine(
        self, learned: ConsensusParameters, votes: Votes, proposes: bool
    ) -> tuple[Posterior, dict[str, Bools]]:
        """The opinion on the entities and proposals, and flags for how each was proposed."""
        usual = votes = learned.candidates(votes, proposes)
        kinds = self.proposer.propose(votes, votes.labels.find(learned.labels))
        for proposals in kinds.values() if proposes else ():
            votes = with_proposals(votes, proposals)
        posterior = learned.on_entities(votes)
        is_new: Bools = usual.find(votes.candidates)[: votes.entity_count] < 0
        posterior = replace(posterior, log_odds=posterior.log_odds - _DOUBT * is_new)

        own, voted = (
            (*edge_words(votes), posterior.candidates.label),
            posterior.candidates.support > 0,
        )
        flags = {"new": is_new}
        for kind, proposals in kinds.items():
            columns = tuple(proposals[name].to_numpy() for name in ("first", "last", "label"))
            is_proposed = find_rows(own, columns) >= 0
            flags |= {f"voted {kind}": is_proposed & voted, f"unvoted {kind}": is_proposed & ~voted}
        return posterior, flags


def collect_statistics(
    learned: ConsensusParameters, votes: Votes, propagates: bool
) -> CorpusStatistics:
    posterior, weight, uses = _uses(learned, votes, propagates)
    votes = posterior.candidates.votes
    entity, word = entity_words(votes)
    inside = np.minimum(np.bincount(word, weight[entity], len(votes.words)), 1)
    return CorpusStatistics(learn_proposer(posterior, inside), count_usage(votes, *uses))


def usage_features(
    learned: ConsensusParameters, votes: Votes, propagates: bool
) -> tuple[Votes, SparseFeatures]:
    """All that a survey would count, with the tally whose documents own it."""
    posterior, _, uses = _uses(learned, votes, propagates)
    return posterior.candidates.votes, SparseFeatures.joined(*uses)


def _uses(
    learned: ConsensusParameters, votes: Votes, propagates: bool
) -> tuple[Posterior, Floats, tuple[SparseFeatures, SparseFeatures]]:
    posterior = learned.on_entities(learned.candidates(votes.in_fixed_order(), propagates))
    entities = posterior.choose(posterior.probability)
    weight, relations = entities.score * entities.kept, learned.on_relations(entities)
    uses = find_uses(posterior.candidates, weight, relations.candidates, relations.probability)
    return posterior, weight, uses
