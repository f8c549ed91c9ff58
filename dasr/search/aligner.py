"""Forced alignment: of frames to HMM states, and within a state to its mixture's components.

Only about ten states are alive at a frame, so each is scored when the search reaches it, not by matrix product.
"""

from typing import NamedTuple

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of, vector_kernel
from dasr.search.alignment import UNALIGNED, Alignments
from dasr.search.hmm import ABSENT, STATES, Hmms
from dasr.search.transcript_graph import TranscriptGraphs

ACOUSTIC_SCALE = 0.1
BEAMS = (10.0, 40.0, 300.0)  # the wider ones are for utterances that fail
DEAD = np.float32(-1e30)
NEGLIGIBLE = np.float32(-7)  # a component this far below the best, in log-likelihood, is left out


class Mixtures(NamedTuple):
    """A pdf's log-likelihood is the log-sum over its components of `constant + plane @ [x, x * x]`."""

    offsets: IntArray  # by pdf
    planes: FloatArray  # (components, 2 * half), where `half` is the features' size, padded to a multiple of 8
    constants: FloatArray


class Posteriors(NamedTuple):
    """The components that share each aligned frame, in frame order."""

    frames: IntArray
    components: IntArray
    weights: FloatArray
    log_likelihood: float


def align(
    graphs: TranscriptGraphs, hmms: Hmms, mixtures: Mixtures, features: FloatArray, offsets: IntArray
) -> Alignments:
    """`offsets` cuts `features` into the graphs' utterances."""
    pdfs = hmms.pdfs(graphs.contexts)
    visit, loop = (scores.astype(np.float32) for scores in hmms.transition_scores())
    last_user = np.zeros(graphs.edge_out.max() + 1, np.int32)  # by edge: the last unit that starts from it
    last_user[graphs.edge_in] = np.arange(len(pdfs))
    states, scores = np.full(len(features), UNALIGNED, np.int32), np.zeros(len(offsets) - 1)
    beams, columns = np.array(BEAMS, np.float32), tuple(range(hmms.width))
    _viterbi(graphs, last_user, pdfs, columns, visit, loop, mixtures, features, offsets, beams, states, scores)

    frames = np.bincount(states[states != UNALIGNED], minlength=pdfs.size).reshape(pdfs.shape)
    units = np.flatnonzero(frames[:, 0])
    durations = frames[units].astype(np.int32)
    counts = np.diff(np.searchsorted(units, graphs.offsets))
    return Alignments(counts, scores, graphs.contexts[units], graphs.entries[units], durations)


def component_posteriors(mixtures: Mixtures, features: FloatArray, pdfs: IntArray) -> Posteriors:
    """Frames whose pdf is UNALIGNED are left out."""
    room = offsets_of(np.diff(mixtures.offsets)[pdfs])[-1]
    frames, components, weights = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    count, log_likelihood = _posteriors(mixtures, features, pdfs, frames, components, weights)
    return Posteriors(frames[:count], components[:count], weights[:count], log_likelihood)


@vector_kernel
def _expand(features: FloatArray, frame: int, expanded: FloatArray) -> None:
    half = len(expanded) // 2
    for d in range(features.shape[1]):
        expanded[d] = features[frame, d]
    squares = expanded[half:]
    for d in range(features.shape[1]):
        squares[d] = features[frame, d] * features[frame, d]


@vector_kernel
def _score(
    planes: FloatArray, constants: FloatArray, first: int, count: int, x: FloatArray, shares: FloatArray
) -> tuple[np.float32, np.float32]:
    """The best component's log-likelihood, and the sum of `shares`: each one's likelihood relative to it."""
    best = DEAD
    for k in range(count):
        value = constants[first + k]
        for d in range(len(x)):
            value += planes[first + k, d] * x[d]
        shares[k] = value
        best = max(best, value)
    total = np.float32(0)
    for k in range(count):
        gap = shares[k] - best
        # exp(gap), as the 16th power of a short series: it has no branch, and is right to 1e-4
        y = max(gap, NEGLIGIBLE) * np.float32(1 / 16)
        y = np.float32(1) + y * (np.float32(1) + y * (np.float32(1 / 2) + y * np.float32(1 / 6)))
        y *= y
        y *= y
        y *= y
        shares[k] = y * y * np.float32(gap > NEGLIGIBLE)
        total += shares[k]
    return best, total


@vector_kernel
def add_moments(
    pdfs: IntArray,
    starts: IntArray,
    durations: IntArray,
    mixtures: Mixtures,
    scored: FloatArray,
    summed: FloatArray,
    moments: FloatArray,
) -> float:
    """Of visits in the order of their pdfs, into rows that begin at the first one's. Returns the log-likelihood."""
    offsets, planes, constants = mixtures
    x, shares = np.zeros(planes.shape[1], np.float32), np.zeros(len(moments), np.float32)
    powers = np.ones(moments.shape[1], np.float32)
    tail, log_likelihood = powers[1:], 0.0
    for visit in range(len(pdfs)):
        first, size = offsets[pdfs[visit]], offsets[pdfs[visit] + 1] - offsets[pdfs[visit]]
        for frame in range(starts[visit], starts[visit] + durations[visit]):
            _expand(scored, frame, x)
            _expand(summed, frame, tail)
            best, total = _score(planes, constants, first, size, x, shares)
            log_likelihood += best + np.log(total)
            for k in range(size):
                if shares[k] > 0:
                    row, weight = np.uint32(first + k - offsets[pdfs[0]]), shares[k] / total
                    for d in range(len(powers)):
                        moments[row, d] += weight * powers[d]
    return log_likelihood


@vector_kernel
def _posteriors(
    mixtures: Mixtures,
    features: FloatArray,
    pdfs: IntArray,
    frames: IntArray,
    components: IntArray,
    weights: FloatArray,
) -> tuple[int, float]:
    offsets, planes, constants = mixtures
    x, shares = np.zeros(planes.shape[1], np.float32), np.zeros(len(planes), np.float32)
    count, log_likelihood = 0, 0.0
    for frame in range(len(pdfs)):
        if pdfs[frame] == UNALIGNED:
            continue
        first, size = offsets[pdfs[frame]], offsets[pdfs[frame] + 1] - offsets[pdfs[frame]]
        _expand(features, frame, x)
        best, total = _score(planes, constants, first, size, x, shares)
        log_likelihood += best + np.log(total)
        for k in range(size):
            frames[count], components[count], weights[count] = frame, first + k, shares[k] / total
            count += shares[k] > 0
    return count, log_likelihood


@vector_kernel
def _viterbi(
    graphs: TranscriptGraphs,
    last_user: IntArray,
    pdfs: IntArray,
    columns: tuple[int, ...],
    visit: FloatArray,
    loop: FloatArray,
    mixtures: Mixtures,
    features: FloatArray,
    offsets: IntArray,
    beams: FloatArray,
    states: IntArray,
    totals: FloatArray,
) -> None:
    """Fills `states` with each frame's `unit * width + state`, and `totals` with each utterance's score.

    The length of `columns` is the width of `pdfs`, which is thereby known to the compiler.
    """
    width = len(columns)
    components, planes, constants = mixtures
    edge_in, edge_out, unit_scores = graphs.edge_in, graphs.edge_out, graphs.scores
    x, shares = np.zeros(planes.shape[1], np.float32), np.zeros(len(planes), np.float32)
    scored_at, acoustic = np.full(len(loop), -1), np.zeros(len(loop), np.float32)
    score, history = np.zeros(pdfs.size, np.float32), np.full(pdfs.size, -1)
    edge_at, edge_score = np.full(len(last_user), -1), np.zeros(len(last_user), np.float32)
    edge_history = np.full(len(last_user), -1)
    record_state, record_frame, record_before = [0], [0], [0]  # a record is made whenever a state is entered
    clock = 0
    for utterance in range(len(offsets) - 1):
        first, stop = graphs.offsets[utterance], graphs.offsets[utterance + 1]
        for beam in beams:
            record_state.clear()
            record_frame.clear()
            record_before.clear()
            clock += 1
            low, high = first, first
            for unit in range(first, stop):
                for state in range(width):
                    score[unit * width + state] = DEAD
                if graphs.opens[unit]:
                    edge_at[edge_in[unit]], edge_score[edge_in[unit]], edge_history[edge_in[unit]] = clock, 0, -1
                    high = unit
            # Scores are kept relative to the previous frame's best, so that float32 is enough.
            best, total = np.float32(0), 0.0
            for frame in range(offsets[utterance], offsets[utterance + 1]):
                _expand(features, frame, x)
                shift, best = best, DEAD
                floor = shift - beam
                total += float(shift)
                next_low, next_high = stop, first
                for unit in range(high, low - 1, -1):  # backward, so that an edge is read before it is written
                    for state in range(width - 1, -1, -1):
                        at, pdf = unit * width + state, pdfs[unit, state]
                        if width > STATES and pdf == ABSENT:
                            continue
                        if state:
                            back = 1 + (width - STATES) * (pdfs[unit, state - 1] == ABSENT)
                            enter, before = score[at - back], history[at - back]
                        elif edge_at[edge_in[unit]] == clock:
                            enter, before = edge_score[edge_in[unit]] + unit_scores[unit], edge_history[edge_in[unit]]
                        else:
                            enter, before = DEAD, -1
                        enter += visit[pdf]
                        value = max(enter, score[at] + loop[pdf])
                        if value < floor:
                            score[at] = DEAD
                            continue
                        if value == enter:
                            history[at] = len(record_state)
                            record_state.append(at)
                            record_frame.append(frame)
                            record_before.append(before)
                        if scored_at[pdf] != frame:
                            size = components[pdf + 1] - components[pdf]
                            peak, mass = _score(planes, constants, components[pdf], size, x, shares)
                            scored_at[pdf], acoustic[pdf] = frame, ACOUSTIC_SCALE * (peak + np.log(mass))
                        value += acoustic[pdf] - shift
                        score[at], best = value, max(best, value)
                        next_low, next_high = unit, max(next_high, unit)
                        edge = edge_out[unit]
                        if state == width - 1 and (edge_at[edge] != clock + 1 or value > edge_score[edge]):
                            edge_at[edge], edge_score[edge], edge_history[edge] = clock + 1, value, history[at]
                            next_high = max(next_high, last_user[edge])
                low, high = next_low, next_high
                clock += 1

            best, record = DEAD / 2, -1
            for unit in range(first, stop):
                at = unit * width + width - 1
                if graphs.closes[unit] and score[at] > best:
                    best, record = score[at], history[at]
            if record >= 0:
                totals[utterance], end = total + best, offsets[utterance + 1]
                while record >= 0:
                    for frame in range(record_frame[record], end):
                        states[frame] = record_state[record]
                    end, record = record_frame[record], record_before[record]
                break
