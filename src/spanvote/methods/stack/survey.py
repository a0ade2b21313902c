"""What `stack` takes from the whole corpus before it looks at any gold."""

from dataclasses import dataclass, replace

import numpy as np

from spanvote.arrays import Bools, Floats, find_rows
from spanvote.methods.consensus.learned import Learned
from spanvote.methods.consensus.opinion import Opinion
from spanvote.methods.consensus.propagation import with_proposals
from spanvote.methods.stack.proposals import Proposer, learn_proposer
from spanvote.methods.stack.usage import Usage, count_usage, find_uses
from spanvote.methods.traits import Traits, edge_words, entity_words
from spanvote.votes import Votes

# In log odds. The text prior has not met such proposals, so they wait for gold to speak for them.
_DOUBT = 3.0


@dataclass(frozen=True)
class Survey:
    proposer: Proposer
    usage: Usage

    def examine(
        self, learned: Learned, votes: Votes, proposes: bool
    ) -> tuple[Opinion, dict[str, Bools]]:
        """The opinion on the entities and proposals, and flags for how each was proposed."""
        usual = votes = learned.candidates(votes, proposes)
        kinds = self.proposer.propose(votes, votes.labels.find(learned.labels))
        for proposals in kinds.values() if proposes else ():
            votes = with_proposals(votes, proposals)
        opinion = learned.on_entities(votes)
        is_new: Bools = usual.find(votes.candidates)[: votes.entity_count] < 0
        opinion = replace(opinion, log_odds=opinion.log_odds - _DOUBT * is_new)

        own, voted = (*edge_words(votes), opinion.contest.label), opinion.contest.support > 0
        flags = {"new": is_new}
        for kind, proposals in kinds.items():
            columns = tuple(proposals[name].to_numpy() for name in ("first", "last", "label"))
            is_proposed = find_rows(own, columns) >= 0
            flags |= {f"voted {kind}": is_proposed & voted, f"unvoted {kind}": is_proposed & ~voted}
        return opinion, flags


def take_survey(learned: Learned, votes: Votes, propagates: bool) -> Survey:
    opinion, weight, uses = _uses(learned, votes, propagates)
    votes = opinion.contest.votes
    entity, word = entity_words(votes)
    inside = np.minimum(np.bincount(word, weight[entity], len(votes.words)), 1)
    return Survey(learn_proposer(opinion, inside), count_usage(votes, *uses))


def usage_traits(learned: Learned, votes: Votes, propagates: bool) -> tuple[Votes, Traits]:
    """All that a survey would count, with the tally whose documents own it."""
    opinion, _, uses = _uses(learned, votes, propagates)
    return opinion.contest.votes, Traits.joined(*uses)


def _uses(
    learned: Learned, votes: Votes, propagates: bool
) -> tuple[Opinion, Floats, tuple[Traits, Traits]]:
    opinion = learned.on_entities(learned.candidates(votes.in_fixed_order(), propagates))
    entities = opinion.choose(opinion.probability)
    weight, relations = entities.score * entities.kept, learned.on_relations(entities)
    uses = find_uses(opinion.contest, weight, relations.contest, relations.probability)
    return opinion, weight, uses
