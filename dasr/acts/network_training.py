"""Training the networks of `layers` with torch, one a thread."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_matrix, lil_matrix
from torch.nn import functional

from dasr.acts.layers import Inputs, forward, shapes
from dasr.acts.slots import SlotTable
from dasr.core.arrays import FloatArray, IntArray, ranges
from dasr.corpus.utterance import Slot
from dasr.neural.runtime import threads

RUN, RUNS = 8, 12  # a batch is this many runs of neighbouring turns, whose windows overlap
ADVERSARY = 0.15  # how far each embedding is pushed, the way that hurts most, for a second pass over the batch
LEAST_STEPS = 200
RATE, EMBEDDING_RATE, DECAY = 2e-3, 0.05, 0.5
DROPOUT, FEATURE_DROPOUT = 0.4, 0.2


class Targets(NamedTuple):
    labels: IntArray
    shares: FloatArray  # by turn: its weight
    slot_shares: FloatArray  # 0 where its slots are not known
    outputs: csr_matrix  # (turns, outputs): 1 if the turn has that slot, and -1 if a candidate stands for it
    kinds: FloatArray  # (candidates, kinds)

    @classmethod
    def of(
        cls,
        slots: Sequence[Sequence[Slot] | None],
        labels: Sequence[int],
        shares: Sequence[float],
        candidates: Sequence[tuple[int, str]],
        table: SlotTable,
    ) -> Self:
        outputs = lil_matrix((len(slots), len(table.outputs)), dtype=np.float32)
        kinds = np.zeros((len(candidates), len(table.kinds)), np.float32)
        marks = [(row, slot, 1) for row, own in enumerate(slots) for slot in own or ()]
        for number, (row, phrase) in enumerate(candidates):
            fillings = table.fillings(phrase)
            kinds[number] = [slot in (slots[row] or ()) for slot in fillings]
            marks += [(row, slot, -1) for slot in fillings if slot in table.columns]
        for row, slot, mark in marks:
            if slot in table.columns:
                outputs[row, table.columns[slot]] = mark
        weights = np.array(shares, np.float32)
        return cls(np.array(labels), weights, weights * [own is not None for own in slots], outputs.tocsr(), kinds)


def train_networks(
    inputs: Inputs, targets: Targets, size: int, epochs: int, networks: int, n_jobs: int
) -> dict[str, FloatArray]:
    """Each parameter, stacked over the networks."""
    with threads(1), ThreadPoolExecutor(n_jobs) as pool:
        trained = list(pool.map(lambda seed: _train(inputs, targets, size, epochs, seed), range(networks)))
    return {name: np.stack([one[name] for one in trained]) for name in trained[0]}


class _Product(torch.autograd.Function):
    """A SciPy sparse matrix times a tensor, which is quicker than torch's own on the CPU."""

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, sparse: csr_matrix, dense: torch.Tensor) -> torch.Tensor:
        context.sparse = sparse  # type: ignore[attr-defined]
        return torch.from_numpy(sparse @ dense.detach().numpy())

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, *gradients: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, torch.from_numpy(context.sparse.T @ gradients[0].numpy())  # type: ignore[attr-defined]


class _Sparse(NamedTuple):
    matrix: csr_matrix

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        return _Product.apply(self.matrix, dense)


def _train(inputs: Inputs, targets: Targets, size: int, epochs: int, seed: int) -> dict[str, FloatArray]:
    """Embeddings learn by Adagrad, a row at a time, so that a step touches only its batch's features."""
    rng, count = np.random.default_rng(seed), len(targets.labels)
    outputs = targets.labels.max() + 1, targets.outputs.shape[1], targets.kinds.shape[1]
    sizes = shapes(inputs.turns.shape[1], size, inputs.windows.shape[1], *outputs)
    embeddings = 0.02 * rng.standard_normal(sizes.pop("embeddings"), np.float32)
    dense = {name: rng.standard_normal(shape, np.float32) / shape[0] ** 0.5 for name, shape in sizes.items()}
    dense["outputs"][-1] = dense["kinds"][-1] = -4  # most slots are absent
    parameters = {name: torch.from_numpy(array).requires_grad_() for name, array in dense.items()}
    optimiser = torch.optim.AdamW(parameters.values(), RATE, weight_decay=DECAY, fused=True)
    squares, mentions = np.full(len(embeddings), 1e-7, np.float32), np.searchsorted(inputs.owners, np.arange(count + 1))

    def dropout(x: torch.Tensor) -> torch.Tensor:
        return x * torch.from_numpy((rng.random(tuple(x.shape), np.float32) >= DROPOUT) / np.float32(1 - DROPOUT))

    run = RUN if count > 50 * RUN * RUNS else 1
    steps = max(epochs * count // (RUN * RUNS), min(LEAST_STEPS, 30 + 3 * count))
    starts = np.empty(0, np.int64)
    for step in range(steps):
        if len(starts) < RUN * RUNS // run:
            starts = np.append(starts, rng.permutation(np.arange(0, count, run) + rng.integers(run)))
        rows, starts = (starts[: RUN * RUNS // run, None] + np.arange(run)).ravel() % count, starts[RUN * RUNS // run :]
        seen, windows = np.unique(inputs.windows[rows], return_inverse=True)
        own = np.diff(mentions)[rows]
        found, owners = ranges(mentions[rows], own), np.repeat(np.arange(len(rows)), own)
        used, (turns, candidates) = _thinned([inputs.turns[seen], inputs.candidates[found]], rng)

        active = torch.from_numpy(embeddings[used]).requires_grad_()
        batch = Inputs(turns, torch.from_numpy(windows.reshape(len(rows), -1)), candidates, torch.from_numpy(owners))
        optimiser.zero_grad()
        for _ in range(2):
            pushed = active if active.grad is None else active + ADVERSARY * functional.normalize(active.grad)
            logits = forward(torch, parameters | {"embeddings": pushed}, batch, dropout)
            _loss(*logits, targets, rows, found, owners).backward()

        pace = min((step + 1) / 30, 1, 1.5 * (1 - step / steps))
        optimiser.param_groups[0]["lr"] = RATE * pace
        optimiser.step()
        assert active.grad is not None
        gradient = active.grad.numpy()
        squares[used] += np.einsum("ij,ij->i", gradient, gradient) / size
        gradient *= (EMBEDDING_RATE * pace / np.sqrt(squares[used]))[:, None]
        embeddings[used] = active.detach().numpy() - gradient
    return {"embeddings": embeddings} | dense


def _thinned(parts: list[csr_matrix], rng: np.random.Generator) -> tuple[IntArray, list[_Sparse]]:
    """Drops features at random, then keeps only the columns in use."""
    present = np.zeros(parts[0].shape[1], bool)
    for part in parts:
        part.data *= (rng.random(part.nnz, np.float32) >= FEATURE_DROPOUT) / np.float32(1 - FEATURE_DROPOUT)
        part.eliminate_zeros()
        present[part.indices] = True
    used, numbers = np.flatnonzero(present), np.zeros(len(present), np.int32)
    numbers[used] = np.arange(len(used))
    return used, [_Sparse(csr_matrix((p.data, numbers[p.indices], p.indptr), (p.shape[0], len(used)))) for p in parts]


def _loss(
    acts: torch.Tensor,
    outputs: torch.Tensor,
    kinds: torch.Tensor,
    targets: Targets,
    rows: IntArray,
    found: IntArray,
    owners: IntArray,
) -> torch.Tensor:
    tensor = torch.from_numpy
    total = functional.cross_entropy(acts, tensor(targets.labels[rows]), reduction="none") @ tensor(
        targets.shares[rows]
    )
    marks, shares = targets.outputs[rows].toarray(), targets.slot_shares[rows, None].astype(np.float32)
    pairs = (outputs, marks.clip(0), shares * (marks >= 0)), (kinds, targets.kinds[found], shares[owners])
    for logits, truth, weights in pairs:
        if truth.size:
            total += functional.binary_cross_entropy_with_logits(
                logits, tensor(truth), tensor(weights), reduction="sum"
            )
    return total / len(rows)
