"""A classifier of vectors with one hidden layer. Only training needs PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Floats, Ints
from spanvote.errors import InputError, import_extra

_UNITS, _BATCH, _RATE, _DECAY, _DROPOUT = 128, 128, 3e-3, 0.05, 0.3
_STEPS, _EPOCHS, _MOST_STEPS = 1200, (4, 30), 12_000
_CHUNK = 20_000


@dataclass(frozen=True)
class Network:
    """hidden: inputs × units. output: units × classes."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    @staticmethod
    def mean(members: Sequence["Network"]) -> "Network":
        """One whose scores are the mean of theirs."""
        return Network(
            np.hstack([own.hidden for own in members]),
            np.concatenate([own.hidden_bias for own in members]),
            np.vstack([own.output for own in members]) / len(members),
            np.mean([own.output_bias for own in members], axis=0),
        )

    def check(self, classes: int) -> None:
        units = len(self.hidden_bias)
        shapes = self.hidden.shape[1:], self.hidden_bias.shape, self.output.shape
        if (*shapes, self.output_bias.shape) != ((units,), (units,), (units, classes), (classes,)):
            raise ValueError("its network does not fit its labels")

    def scores(self, vectors: Floats) -> Floats:
        """Rows × classes, as logarithms of probabilities up to a constant."""
        if vectors.shape[1] != len(self.hidden):
            raise InputError("The model does not fit its encoder. Fit it again.")
        hidden = vectors.astype(np.float32) @ self.hidden.astype(np.float32) + self.hidden_bias
        return np.maximum(hidden, 0) @ self.output + self.output_bias


def pair_vectors(head: Floats, tail: Floats) -> Floats:
    """What a network sees of a relation."""
    product = (head.astype(np.float32) * tail).clip(-1e4, 1e4)
    return np.hstack([head, tail, product]).astype(np.float16)


def fit_network(vectors: Floats, rows: Ints, target: Ints, classes: int) -> Network:
    """From these rows of `vectors`, and the class of each."""
    torch = import_extra("torch", "encoder")
    random = np.random.default_rng(0)
    sample = vectors[random.permutation(rows)[:_CHUNK]].astype(np.float32)
    sample = sample if len(sample) else np.zeros((1, vectors.shape[1]), np.float32)
    centre, scale = sample.mean(axis=0), sample.std(axis=0) + 0.05
    batches = len(rows) // _BATCH + 1
    steps = min(batches * int(np.clip(_STEPS // batches, *_EPOCHS)), _MOST_STEPS) * bool(len(rows))
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.manual_seed(0)
        hidden, output = torch.nn.Linear(len(centre), _UNITS), torch.nn.Linear(_UNITS, classes)
        output.bias.data[:] = torch.from_numpy(np.log(np.bincount(target, None, classes) + 0.1))
        weights = [*hidden.parameters(), *output.parameters()]
        optimiser = torch.optim.AdamW(weights, _RATE, weight_decay=_DECAY, fused=True)
        # Drawing a new mask for every row would take longer than the rest of a step.
        masks = (torch.rand(64 * _BATCH, len(centre)) > _DROPOUT) / (
            (1 - _DROPOUT) * torch.tensor(scale)
        )
        table, shift = torch.from_numpy(vectors), torch.from_numpy(centre)
        for step in range(steps):
            if step % batches == 0:
                order = np.array_split(random.permutation(len(rows)), batches)
            batch, first = order[step % batches], random.integers(len(masks) - _BATCH)
            shown = (table[rows[batch]] - shift) * masks[first : first + len(batch)]
            scores = output(torch.nn.functional.dropout(hidden(shown).relu(), _DROPOUT))
            loss = torch.nn.functional.cross_entropy(scores, torch.from_numpy(target[batch]).long())
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 20, 1 - step / steps)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    first, first_bias, second, second_bias = (own.detach().numpy().T for own in weights)
    first = (first / scale[:, None]).astype(np.float16)
    return Network(first, first_bias - centre @ first, second.copy(), second_bias)
