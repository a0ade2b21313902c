"""One class for each step of docs/consensus.md."""

import numpy as np
import pytest
from helpers import doc
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from simulation import FAIR, GOOD, POOR, RANDOM, panel

from spanvote import Document, Entity
from spanvote.methods.consensus.answers import Answer
from spanvote.methods.consensus.candidate_set import entity_candidates
from spanvote.methods.consensus.dependence import (
    VoteWeights,
    declared_correlation,
    measure_correlation,
)
from spanvote.methods.consensus.learning import learn
from spanvote.methods.consensus.parameters import pooled_relations
from spanvote.methods.consensus.posterior import (
    Choice,
    Posterior,
    choose_share_weight,
    plain_posterior,
    silence_values,
    vote_share,
)
from spanvote.methods.consensus.propagation import collect_lexicon, occurrences, with_proposals
from spanvote.methods.consensus.rates import RateEstimator
from spanvote.methods.consensus.rivals import find_rivals
from spanvote.methods.consensus.text_prior import TextFeatures, document_folds
from spanvote.pipeline.dataset import open_dataset
from spanvote.pipeline.options import Options

TEXT = "New York Times staff"
CITY, PAPER, TIMES = (0, 8, "LOC"), (0, 14, "ORG"), (9, 14, "ORG")


def batch_of(sources, gold=None, scopes=None):
    with open_dataset(sources, Options(gold=gold, scopes=scopes)) as dataset:
        return dataset.sample


def candidates_of(*marks):
    """One source for each list of entities."""
    return entity_candidates(batch_of([[doc(TEXT, *each)] for each in marks]).votes)


def independent(candidates):
    return VoteWeights(candidates, declared_correlation(candidates.votes.groups))


def pairs(rivals):
    return list(zip(rivals.own.tolist(), rivals.other.tolist(), rivals.distance, strict=True))


class TestRivals:
    def test_overlapping_spans_are_rivals_at_the_distance_of_their_differing_words(self):
        rivals = candidates_of([CITY], [PAPER], [TIMES]).rivals
        assert pairs(rivals) == [(0, 1, 1), (1, 0, 1), (1, 2, 2), (2, 1, 2)]

    def test_spans_that_voters_give_together_are_nested(self):
        assert pairs(candidates_of([CITY, PAPER], [CITY], [PAPER]).rivals) == []
        assert len(pairs(candidates_of([CITY, PAPER], *[[CITY], [PAPER]] * 2).rivals)) == 2

    def test_a_span_in_anothers_gap_is_no_rival(self):
        gapped = Entity(0, 14, "ORG", fragments=[(0, 3), (9, 14)])
        assert pairs(candidates_of([gapped], [(4, 8, "LOC")]).rivals) == []

    def test_rivals_share_their_probability_with_nothing_being_there(self):
        rivals = candidates_of([CITY], [PAPER]).rivals
        assert rivals.compete(np.log([3, 4])) == pytest.approx([3 / 8, 4 / 8])
        assert rivals.compete(np.array([5000.0, -5000])) == pytest.approx([1, 0])

    @given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7))), st.permutations(range(8)))
    def test_the_choice_is_the_greedy_one(self, edges, merit):
        edges = sorted({(a, b) for a, b in edges if a < b})
        first, second = np.array(edges, int).reshape(-1, 2).T
        voters = sparse.eye_array(8, dtype=bool, format="csr")
        rivals = find_rivals(
            voters, np.zeros(8, int), first, second, np.ones(len(edges), int), (0.5, 0, 0)
        )
        expected = []
        for one in sorted(range(1, 8), key=lambda one: -merit[one]):
            if not any((min(one, kept), max(one, kept)) in edges for kept in expected):
                expected.append(one)
        kept = rivals.choose(np.array(merit, float), np.arange(8) > 0)
        assert np.flatnonzero(kept).tolist() == sorted(expected)


class TestAnswers:
    def test_each_source_answers_with_its_nearest_span(self):
        far = (0, 3, "ORG")
        candidates = candidates_of(
            [PAPER], [(0, 14, "LOC")], [far, (4, 14, "ORG")], [CITY], [(15, 20, "X")]
        )
        answers, paper = candidates.answers, 3
        rows = slice(*answers.bounds[paper : paper + 2])
        kinds = answers.cells.answer[answers.cell[rows]]
        distances = answers.distance.repeat(np.diff(answers.pair_bounds))[rows]
        assert sorted(zip(answers.source[rows], kinds, distances, strict=True)) == [
            (0, Answer.EXACT, 0),
            (1, Answer.RELABELLED, 0),
            (2, Answer.SHIFTED, 1),
            (3, Answer.BOTH, 1),
        ]


class TestDependence:
    def test_copies_are_alike_and_independent_sources_are_not(self):
        truth, sources = panel(a=FAIR, b=FAIR, c=FAIR)
        prepared = batch_of(sources | {"copy": sources["c"]}, truth)
        candidates = entity_candidates(prepared.votes)
        belief = prepared.scorer.holds(prepared.votes)[candidates.rows].astype(float)
        correlation = measure_correlation(candidates, belief).toarray()
        assert correlation[2, 3] > 0.9
        assert correlation[0, 1] == correlation[0, 2] == 0

    def test_a_crowd_gives_the_same_likeness_as_a_full_panel(self):
        _, sources = panel(a=FAIR, b=FAIR)
        sources["copy"] = sources["b"]
        others = {f"w{n}": [doc("elsewhere", (0, 9, "A"))] for n in range(60)}
        dense, spread = (
            measure_correlation(entity_candidates(batch_of(each).votes), None).toarray()[:3, :3]
            for each in (sources, sources | others)
        )
        assert spread == pytest.approx(dense, abs=1e-4)

    def test_alike_sources_share_a_vote_only_where_both_answered(self):
        first, second = doc("one", (0, 3, "A")), doc("two", (0, 3, "A"))
        candidates = entity_candidates(batch_of([[first, second], [first], [first, second]]).votes)
        weights = VoteWeights(candidates, declared_correlation(np.array([0, 0, 1])))
        assert weights.by_region.toarray().tolist() == [[0.5, 0.5, 1], [1, 0, 1]]
        assert weights.effective_sources.tolist() == [2, 2]


class TestShare:
    def test_the_silence_of_a_narrow_source_counts_little(self):
        words = [(0, 3, "A"), (4, 8, "A"), (9, 14, "A"), (15, 20, "A")]
        candidates = candidates_of(words, words[:1])
        silence = silence_values(candidates)
        assert silence[:, 0].tolist() == [1, 0.25]
        assert vote_share(independent(candidates), silence) == pytest.approx(
            [2 / 2.4] + [1 / 1.65] * 3
        )

    def test_a_source_has_no_say_outside_its_scope(self):
        sources = {"a": [doc(TEXT, CITY)], "b": [doc(TEXT, TIMES)]}
        candidates = entity_candidates(batch_of(sources, scopes={"b": "ORG"}).votes)
        share = vote_share(independent(candidates), np.ones(candidates.shape))
        assert share == pytest.approx([1 / 1.4, 1 / 2.4])


class TestRates:
    TRUTH, SOURCES = panel(400, good=GOOD, poor=POOR, fair=FAIR)
    JOB = batch_of(SOURCES, TRUTH)
    CONTEST = entity_candidates(JOB.votes)
    RIGHT = JOB.scorer.holds(JOB.votes)[CONTEST.rows]
    EVIDENCE = RateEstimator(independent(CONTEST))

    def test_the_true_answers_give_back_the_generators_error_rates(self):
        rates = self.EVIDENCE.estimate(self.RIGHT.astype(float))
        fair, good, poor = rates.answer[:, :3, Answer.SILENT].mean(axis=1)
        assert (fair, good, poor) == pytest.approx(
            (FAIR.missed, GOOD.missed, POOR.missed), abs=0.08
        )
        fair, good, poor = rates.false[:, :3].sum(axis=1)
        assert good < fair < poor

    def test_what_every_source_missed_counts_against_their_recall(self):
        marks = np.random.default_rng(0).random((3, 2000)) < 0.4
        sources = [
            [doc(f"a {n}", *[(0, 1, "A")] * mark) for n, mark in enumerate(each)]
            for each in marks.tolist()
        ]
        candidates = entity_candidates(batch_of(sources).votes)
        rates = RateEstimator(independent(candidates)).estimate(np.ones(len(candidates)))
        assert rates.answer[:, 0, Answer.EXACT] == pytest.approx([0.4] * 3, abs=0.03)
        assert rates.prior[0] == pytest.approx(0.5, abs=0.03)

    def test_the_odds_follow_the_better_source(self):
        log_odds = self.EVIDENCE.log_odds(self.EVIDENCE.estimate(self.RIGHT.astype(float)))
        voters = self.CONTEST.matrix @ np.array([1, 2, 4])
        poor, good, everyone = (np.median(log_odds[voters == who]) for who in (4, 2, 7))
        assert poor < good < everyone
        assert ((self.CONTEST.rivals.compete(log_odds) > 0.5) == self.RIGHT).mean() > 0.92


class TestNoise:
    def test_only_the_random_source_is_left_out(self):
        _, sources = panel(a=FAIR, b=FAIR, c=FAIR, d=FAIR, poor=POOR, random=RANDOM)
        assert learn(batch_of(sources).votes, propagates=True).noise == (5,)

    def test_the_only_source_of_a_label_is_no_noise(self):
        _, sources = panel(a=FAIR, b=FAIR, c=FAIR)
        sources["ids"] = [
            doc(d.text, (d.text.rindex("n"), len(d.text), "ID")) for d in sources["a"]
        ]
        assert learn(batch_of(sources).votes, propagates=True).noise == ()


class TestPropagation:
    def added(self, *documents):
        votes = batch_of([list(documents)]).votes
        lexicon = collect_lexicon(entity_candidates(votes), np.ones(len(votes)))
        votes = with_proposals(votes, occurrences(votes, lexicon, np.arange(len(votes.labels))))
        unvoted = np.diff(votes.matrix.indptr) == 0
        spans = votes.spans
        return [
            (spans.doc[n], spans.start[n], spans.end[n]) for n in votes.candidates.span[unvoted]
        ]

    def test_a_string_repeats_on_whole_words_in_the_same_case(self):
        others = map(doc, ["in New\nYork.", "NEW YORK", "New Yorker", "New", "York"])
        assert self.added(doc(TEXT, CITY), *others) == [(1, 3, 11)]

    def test_a_common_word_that_was_marked_once_does_not(self):
        assert self.added(doc("a b", (0, 1, "X")), doc("a a a a")) == []

    def test_nothing_is_added_where_every_source_abstained(self):
        assert self.added(doc(TEXT, CITY), Document("New York", None)) == []


class TestTextPrior:
    DOCUMENTS = tuple(doc(f"Mr w{n} or v{n}", (3, 7, "P"), (11, 15, "P")) for n in range(100, 200))
    CONTEST = entity_candidates(batch_of([list(DOCUMENTS)]).votes)

    def test_it_learns_the_context_of_likely_entities(self):
        features = TextFeatures(self.CONTEST)
        lift = features.lift(features.learn(np.tile([0.9, 0.1], 100)))
        assert lift[::2].min() > 1 and lift[1::2].max() < -1

    def test_no_document_is_judged_by_its_own_beliefs(self):
        features, belief = TextFeatures(self.CONTEST), np.tile([0.9, 0.1], 100)
        inside = document_folds(self.CONTEST.votes)[self.CONTEST.doc] == 0
        before, after = (
            features.lift(features.learn(each))
            for each in (belief, np.where(inside, 1 - belief, belief))
        )
        assert after[inside] == pytest.approx(before[inside])
        assert (np.abs(after - before)[~inside] > 0.1).all()


class TestProbability:
    def posterior(self, candidates, log_odds):
        weights = independent(candidates)
        share = vote_share(weights, np.ones(candidates.shape))
        return Posterior(
            weights, choose_share_weight(weights), share, np.array(log_odds), 0 * share
        )

    def test_the_fewer_the_voices_the_more_the_share_counts(self):
        for others in (1, 3):
            candidates = candidates_of([CITY], *[[TIMES]] * others)
            share = 1 / (others + 1.4)
            probability = self.posterior(candidates, [-99.0, 0]).probability
            assert probability[0] == pytest.approx(share / (others + 1))

    def test_no_rates_can_overrule_all_sources(self):
        posterior = self.posterior(candidates_of([CITY], [CITY], [CITY]), [-99.0])
        assert posterior.choose(posterior.probability).kept.all()


class TestPooling:
    def test_votes_move_to_the_kept_rivals_of_their_ends(self):
        staff = (15, 20, "PER")
        sources = [[doc(TEXT, end, staff, relations=[(1, 0, "at")])] for end in (PAPER, TIMES)]
        sources.append([doc(TEXT, PAPER, staff, relations=[(0, 1, "at")])])
        posterior = plain_posterior(independent(entity_candidates(batch_of(sources).votes)))
        relations = pooled_relations(
            Choice(posterior, posterior.share, np.array([True, False, True]))
        )
        assert [end.tolist() for end in relations.ends] == [[0, 2], [2, 0]]
        assert relations.support.tolist() == [1, 2]
        assert pairs(relations.rivals) == [(0, 1, 1), (1, 0, 1)]
