"""Viterbi beam search that keeps every path within a lattice beam of the best."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from dasr.core.arrays import FloatArray, IntArray, kernel
from dasr.core.options import Options
from dasr.lattice.lattice import Lattice
from dasr.search.graph import Graph

TOKEN = np.dtype([("state", "<u4"), ("cost", "<f4"), ("frame", "<i4"), ("slack", "<f4")])
LINK = np.dtype([("source", "<u4"), ("target", "<u4"), ("arc", "<u4"), ("cost", "<f4")])
FIRST_CAPACITY = 1 << 19  # tokens, and links
LARGEST_CAPACITY = 1 << 24  # past this, an utterance's lattice beam narrows
BINS = 512
WIDEST = 2.0  # times the beam, to reach `min_active`
MARGIN = 0.5  # new tokens are admitted this far beyond the last frame's cut
INFINITY = np.float32(np.inf)


class SearchOptions(Options):
    acoustic_scale: float = Field(gt=0)
    beam: float = Field(gt=0)
    min_active: int = Field(ge=0)
    max_active: int = Field(ge=1, le=1_000_000)
    lattice_beam: float = Field(gt=0)
    max_arcs_per_frame: float = Field(gt=0)


class _Progress(NamedTuple):
    frame: int  # that of the newest tokens
    newest: int  # the first of them
    tokens: int
    links: int


class _Workspace(threading.local):
    """Kept between utterances, because fresh pages are slow."""

    def __init__(self) -> None:
        self.tokens, self.links = np.zeros(FIRST_CAPACITY, TOKEN), np.zeros(FIRST_CAPACITY, LINK)
        self.slots = np.zeros(0, np.uint32)  # by graph state: its token, valid if that token agrees


_workspace = _Workspace()


def search(graph: Graph, log_likelihoods: FloatArray, options: SearchOptions) -> Lattice:
    """A lattice with an arc for each frame of each path. `log_likelihoods` is (frames, pdfs), and finite."""
    work, lattice_beam = _workspace, options.lattice_beam
    if len(work.slots) < len(graph.finals):
        work.slots = np.zeros(len(graph.finals), np.uint32)
    at, inputs = _Progress(-1, 0, 0, 0), (graph.start, graph.bounds, graph.arcs, graph.depths, log_likelihoods)
    limits = np.float32(options.acoustic_scale), np.float32(options.beam), options.min_active, options.max_active
    while True:
        before, at = at, _Progress(*_advance(*inputs, *limits, work.slots, work.tokens, work.links, *at))
        if at.frame == len(log_likelihoods):
            break
        work.tokens["slack"][at.newest : at.tokens] = 0
        at = _pruned(at, lattice_beam)
        capacity = len(work.links)
        if at.frame == before.frame or (at.links > capacity // 3 and capacity < LARGEST_CAPACITY):
            work.tokens, work.links = np.resize(work.tokens, 2 * capacity), np.resize(work.links, 2 * capacity)
        elif at.links > capacity // 3:
            lattice_beam *= 0.8

    newest = work.tokens[at.newest : at.tokens]
    complete = bool(np.isfinite(graph.finals[newest["state"]]).any())
    if not len(newest) or not (complete or len(log_likelihoods)):
        return Lattice.empty(complete=False)

    def final_costs(states: IntArray) -> FloatArray:
        # A partial path ends on a frame, so that it has no label without frames.
        loops = graph.ids[graph.bounds[2 * states].clip(max=len(graph.ids) - 1)] > 0
        return graph.finals[states] if complete else np.where(loops | ~loops.any(), 0, INFINITY)

    totals = newest["cost"] + final_costs(newest["state"])
    newest["slack"] = totals - totals.min()
    at = _pruned(at, lattice_beam)
    tokens = work.tokens[: at.tokens]
    ends = final_costs(tokens["state"][at.newest :])
    return _to_lattice(graph, log_likelihoods, tokens, work.links[: at.links], ends, complete)


def _pruned(at: _Progress, beam: float) -> _Progress:
    return _Progress(at.frame, *_prune(_workspace.tokens, _workspace.links, np.float32(beam), *at[1:]))


def _to_lattice(
    graph: Graph,
    log_likelihoods: FloatArray,
    tokens: NDArray[np.void],
    links: NDArray[np.void],
    ends: FloatArray,
    complete: bool,
) -> Lattice:
    """`ends` holds the final costs of the last tokens."""
    # A token's links in all precede its links out, so its last link in gives a topological order.
    last_in = np.full(len(tokens), -1)
    last_in[links["target"]] = np.arange(len(links))
    order = np.argsort(last_in, kind="stable")
    numbers = np.empty(len(tokens), np.int32)
    numbers[order] = np.arange(len(tokens))

    finishing = np.flatnonzero(np.isfinite(ends))
    padding = (0, len(finishing))
    arcs = links["arc"]
    hot, ids = graph.arcs[arcs], graph.ids[arcs]
    emitting = np.flatnonzero(ids)
    acoustic = np.zeros(len(links) + len(finishing))
    acoustic[emitting] = log_likelihoods[tokens["frame"][links["source"][emitting]], hot["pdf"][emitting]]
    source = numbers[np.append(links["source"], len(tokens) - len(ends) + finishing)]
    target = np.pad(numbers[links["target"]], padding, constant_values=len(tokens))
    by_source = np.argsort(source, kind="stable")
    ids = np.pad(ids, padding)[by_source]
    return Lattice(
        times=np.append(tokens["frame"][order], len(log_likelihoods)),
        source=source[by_source],
        target=target[by_source],
        label=np.pad(graph.words[arcs], padding)[by_source],
        acoustic=acoustic[by_source],
        graph=-np.append(hot["cost"], ends[finishing])[by_source],
        ids=ids[ids > 0],
        complete=complete,
    )


@kernel
def _advance(
    start: int,
    bounds: IntArray,
    arcs: NDArray[np.void],
    depths: IntArray,
    log_likelihoods: FloatArray,
    scale: np.float32,
    beam: np.float32,
    min_active: int,
    max_active: int,
    slots: IntArray,
    tokens: NDArray[np.void],
    links: NDArray[np.void],
    frame: int,
    newest: int,
    num_tokens: int,
    num_links: int,
) -> tuple[int, int, int, int]:
    """Decodes whole frames until the last, or until the buffers are full. Frame -1 only makes the first token.

    The inner loops write first and count afterwards, because their branches could not be predicted.
    """
    histogram = np.zeros(BINS, np.int64)
    waiting = np.empty(len(tokens), np.uint32)
    per_cost = np.float32(BINS / (WIDEST * beam))
    capacity = len(links) - 1
    while frame < len(log_likelihoods):
        token_count, link_count = num_tokens, num_links
        cutoff = np.float32(WIDEST * beam)
        if frame < 0:
            tokens[0].state, tokens[0].cost, tokens[0].frame = start, 0, 0
            slots[start], token_count = 0, 1
        else:
            best, best_state = INFINITY, np.uint32(start)
            for token in range(newest, num_tokens):
                if tokens[token].cost < best:
                    best, best_state = tokens[token].cost, tokens[token].state
            for bin in range(BINS):
                histogram[bin] = 0
            for token in range(newest, num_tokens):
                histogram[np.uint32(min((tokens[token].cost - best) * per_cost, BINS - 1))] += 1
            kept, count = 1, histogram[0]
            while (
                kept < BINS and count + histogram[kept] <= max_active and (kept < BINS / WIDEST or count < min_active)
            ):
                count += histogram[kept]
                kept += 1
            limit, width = best + np.float32(kept / per_cost), np.float32(kept / per_cost + MARGIN)

            # Costs are relative to this frame's best, so that float32 is enough. The best token gives a first cutoff.
            row = log_likelihoods[frame]
            lowest = INFINITY
            for arc in range(bounds[2 * best_state], bounds[2 * best_state + 1]):
                lowest = min(lowest, arcs[arc].cost - scale * row[arcs[arc].pdf])
            active = 0
            for token in range(newest, num_tokens):
                waiting[np.uint32(active)] = token
                active += tokens[token].cost < limit
            for index in range(active):
                source = waiting[index]
                base, state = tokens[source].cost - best, tokens[source].state
                first, stop = bounds[2 * state], bounds[2 * state + 1]
                if link_count + np.int64(stop - first) > capacity:
                    return frame, newest, num_tokens, num_links
                cutoff = lowest + width
                for arc in range(first, stop):
                    cost = base + arcs[arc].cost - scale * row[arcs[arc].pdf]
                    link = links[np.uint32(link_count)]
                    link.source, link.target, link.arc, link.cost = source, arcs[arc].target, arc, cost
                    link_count += cost < cutoff
                    lowest = min(lowest, cost)
            cutoff = lowest + width

            if token_count + link_count - num_links > capacity:
                return frame, newest, num_tokens, num_links
            candidates, link_count = link_count, num_links
            for index in range(num_links, candidates):
                candidate, link = links[np.uint32(index)], links[np.uint32(link_count)]
                link.source, link.target, link.arc, link.cost = (
                    candidate.source,
                    candidate.target,
                    candidate.arc,
                    candidate.cost,
                )
                link_count += candidate.cost < cutoff
            for index in range(num_links, link_count):
                token_count = _arrive(links[np.uint32(index)], slots, tokens, num_tokens, token_count, frame + 1)

        # Epsilon arcs, by depth, so that a token is expanded once, with its final cost.
        pending, checked, depth = 0, num_tokens, 0
        while True:
            for token in range(checked, token_count):
                state = tokens[np.uint32(token)].state
                waiting[np.uint32(pending)] = token
                pending += bounds[2 * state + 1] < bounds[2 * state + 2]
            if not pending:
                break
            checked, deeper = token_count, 0
            for index in range(pending):
                source = waiting[index]
                state = tokens[source].state
                if depths[state] > depth:
                    waiting[deeper] = source
                    deeper += 1
                    continue
                first, stop = bounds[2 * state + 1], bounds[2 * state + 2]
                if max(link_count, token_count) + np.int64(stop - first) > capacity:
                    return frame, newest, num_tokens, num_links
                for arc in range(first, stop):
                    cost = tokens[source].cost + arcs[arc].cost
                    if cost < cutoff:
                        link = links[np.uint32(link_count)]
                        link.source, link.target, link.arc, link.cost = source, arcs[arc].target, arc, cost
                        link_count += 1
                        token_count = _arrive(link, slots, tokens, num_tokens, token_count, frame + 1)
            pending, depth = deeper, depth + 1
        frame, newest, num_tokens, num_links = frame + 1, num_tokens, token_count, link_count
    return frame, newest, num_tokens, num_links


@kernel
def _arrive(link: Any, slots: IntArray, tokens: NDArray[np.void], first: int, count: int, frame: int) -> int:
    """Turns the link's target from a graph state into its token among `first:count`, made if need be."""
    state = link.target
    spare = tokens[np.uint32(count)]
    spare.state, spare.cost, spare.frame = state, INFINITY, frame
    slot = np.uint32(min(int(slots[state]), count))
    known = (slot >= first) & (tokens[slot].state == state)
    slot = np.uint32(count + known * (np.int64(slot) - count))
    tokens[slot].cost = min(tokens[slot].cost, link.cost)
    slots[state] = link.target = slot
    return count + (slot == count)


@kernel
def _prune(
    tokens: NDArray[np.void], links: NDArray[np.void], beam: np.float32, newest: int, num_tokens: int, num_links: int
) -> tuple[int, int, int]:
    """Drops what lies on no path within `beam`, given the newest tokens' slacks, and closes the gaps."""
    for token in range(newest):
        tokens[token].slack = INFINITY
    top = num_links
    for index in range(num_links - 1, -1, -1):
        link = links[np.uint32(index)]
        slack = tokens[link.target].slack + (link.cost - tokens[link.target].cost)
        if slack <= beam:
            tokens[link.source].slack = min(tokens[link.source].slack, slack)
            top -= 1
            links[top] = link
    numbers = np.empty(num_tokens, np.uint32)
    count, first_newest = 0, 0
    for token in range(num_tokens):
        if tokens[token].slack <= beam:
            numbers[token] = count
            tokens[count] = tokens[token]
            count += 1
            first_newest += token < newest
    for index in range(top, num_links):
        links[index - top] = links[index]
        link = links[index - top]
        link.source, link.target = numbers[link.source], numbers[link.target]
    return first_newest, count, num_links - top
