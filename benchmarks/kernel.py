"""Pairs of strings a second: dasr's string kernel beside strkernels (GPL; install it yourself), and on a GPU."""

import time
from collections.abc import Callable
from functools import partial

import click
import numpy as np
from process import markdown
from threadpoolctl import threadpool_limits

from dasr.acts.soft_match import soft_match
from dasr.acts.string_kernel import StringKernel
from dasr.core.device import CPU, Device, TorchDevice

SYMBOLS, DECAY, LENGTHS = 40, 0.7, 4


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@click.command(help=__doc__)
@click.option("--strings", default=1500, help="On each side; all are distinct.")
@click.option("--length", default=30)
@click.option("--nj", "threads", default=[1], multiple=True)
@click.option("--gpu", is_flag=True, help="Compare with the GPU, not with strkernels.")
def main(strings: int, length: int, threads: list[int], gpu: bool) -> None:
    rng = np.random.default_rng(0)
    sides = [list(map(tuple, side)) for side in rng.integers(SYMBOLS, size=(2, strings, length)).tolist()]
    exact = StringKernel(np.eye(SYMBOLS), DECAY, LENGTHS)
    soft = StringKernel(soft_match(zip(*sides, strict=True), SYMBOLS, 1), DECAY, LENGTHS)

    def ours(kernel: StringKernel, device: Device = CPU, nj: int = 1) -> np.ndarray:
        return kernel.cross(kernel.prepare(sides[0]), kernel.prepare(sides[1]), nj, device)

    systems: dict[str, Callable[..., object]] = {"dasr, exact": partial(ours, exact), "dasr, soft": partial(ours, soft)}
    if gpu:
        systems["dasr, soft, GPU"] = partial(ours, soft, TorchDevice("cuda"))
        gap = np.abs(ours(soft) - ours(soft, TorchDevice("cuda"))).max()
    else:
        from strkernels import SubsequenceStringKernel

        peer = SubsequenceStringKernel(normalizer=None, maxlen=LENGTHS, ssk_lambda=DECAY)
        texts = [np.array(["".join(chr(65 + symbol) for symbol in string) for string in side]) for side in sides]
        systems["strkernels"] = lambda nj: peer(*texts)
        rows, columns = (exact.prepare(side[:100]) for side in sides)
        sums = exact.sums(rows, rows.numbers, columns, slice(None))[:, :, columns.numbers]
        weighted = np.einsum("rlc,l->rc", sums, DECAY ** (2.0 * np.arange(1, LENGTHS + 1)))
        gap = np.abs(weighted / peer(texts[0][:100], texts[1][:100]) - 1).max()
    table = []
    for nj in threads:
        with threadpool_limits(nj):
            rates = {name: strings**2 / best_seconds(partial(work, nj=nj)) / 1e6 for name, work in systems.items()}
        ratio = rates["dasr, soft, GPU"] / rates["dasr, soft"] if gpu else rates["dasr, exact"] / rates["strkernels"]
        table.append({"Threads": nj, **rates, "Ratio": ratio})
    click.echo(f"Million pairs a second:\n\n{markdown(table)}")
    click.echo(f"Greatest difference between their values: {gap:.1e}")


if __name__ == "__main__":
    main()
