"""A confusion network as people read it: bins in time, each with its rivals in order."""

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, kernel
from dasr.lattice.confusion import Network
from dasr.lattice.lattice import Lattice

LEAST_POSTERIOR = 5e-7  # what six decimals can show


def ranked_bins(lattice: Lattice, network: Network) -> tuple[IntArray, FloatArray, FloatArray, IntArray]:
    """The rows' labels and posteriors, "no token" among them; then each bin's two times and its number of rows.

    Bins with no token are left out. Times are their tokens' averages in frames, moved so that no two bins overlap.
    """
    spans = lattice.times[lattice.source[network.arc]], lattice.times[lattice.target[network.arc]]
    labels, posteriors, edges, sizes = _rank(network.bin, network.label, network.posterior, *spans)
    return labels, posteriors, edges.round().reshape(-1, 2), sizes


@kernel
def _rank(
    bins: IntArray, label: IntArray, posterior: FloatArray, start: IntArray, end: IntArray
) -> tuple[IntArray, FloatArray, FloatArray, IntArray]:
    labels, posteriors = np.empty(2 * len(bins), np.int32), np.empty(2 * len(bins))
    sizes, edges = np.empty(len(bins), np.int64), np.empty(2 * len(bins))
    # The times are made to rise by pooling adjacent violators: a stack of sums, weights and first edges.
    sums, weights, firsts = np.empty(len(edges)), np.empty(len(edges)), np.empty(len(edges), np.int64)
    count, rows, pools, stop = 0, 0, 0, 0
    while stop < len(bins):
        first, top, total, early, late = stop, rows, 0.0, 0.0, 0.0
        while stop < len(bins) and bins[stop] == bins[first]:
            share = posterior[stop]
            total, early, late, stop = total + share, early + share * start[stop], late + share * end[stop], stop + 1
        for row in range(first, stop + 1):
            token, share = (label[row], posterior[row]) if row < stop else (np.int32(0), 1 - total)
            if share >= LEAST_POSTERIOR and (token or rows > top):
                at, rows = rows, rows + 1
                while at > top and posteriors[at - 1] < share:
                    labels[at], posteriors[at], at = labels[at - 1], posteriors[at - 1], at - 1
                labels[at], posteriors[at] = token, share
        if rows == top:
            continue
        for side in range(2):
            sums[pools], weights[pools], firsts[pools] = late if side else early, total, 2 * count + side
            while pools and sums[pools - 1] / weights[pools - 1] > sums[pools] / weights[pools]:
                sums[pools - 1] += sums[pools]
                weights[pools - 1] += weights[pools]
                pools -= 1
            pools += 1
        sizes[count], count = rows - top, count + 1
    for pool in range(pools):
        for edge in range(firsts[pool], firsts[pool + 1] if pool + 1 < pools else 2 * count):
            edges[edge] = sums[pool] / weights[pool]
    return labels[:rows], posteriors[:rows], edges[: 2 * count], sizes[:count]
