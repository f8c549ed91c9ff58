"""Writing a set's lattices, N-best lists and best paths for other people's tools."""

import gzip
import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from dasr.core.executor import Executor
from dasr.core.files import write_json, write_lines
from dasr.corpus.utterance import Utterance
from dasr.features.mfcc import FRAME_SHIFT
from dasr.lattice.archive import load_lattices
from dasr.lattice.kaldi_text import format_lattice
from dasr.lattice.readout import Readout, TimedToken

FILES = ("lat.txt.gz", "nbest.jsonl", "best.txt")


def export(
    shards: Sequence[Path],
    utterances: Sequence[Utterance],
    readout: Readout,
    count: int,
    model: str,
    folder: Path,
    executor: Executor,
) -> None:
    def run(path: Path) -> tuple[list[bytes], list[str], list[str]]:
        archive, nbest, best, ctm, partial = [], [], [], [], []
        for index, lattice in load_lattices(path).items():
            utterance = utterances[index]
            hypotheses, timed = readout.read(lattice, count)
            archive.append(format_lattice(utterance.id, lattice))
            row = {"id": utterance.id, "hypotheses": [hypothesis.to_json() for hypothesis in hypotheses]}
            nbest.append(f"{json.dumps(row, ensure_ascii=False)}\n")
            best.append(f"{' '.join([utterance.id, *hypotheses[0].tokens])}\n")
            ctm += ctm_lines(utterance, timed)
            partial += [] if lattice.complete else [utterance.id]
        # Gzip members may be joined, so each shard is compressed in its own thread.
        return (
            [gzip.compress(b"".join(archive), 1, mtime=0), "".join(nbest).encode(), "".join(best).encode()],
            ctm,
            partial,
        )

    write_lines(folder / "symbols.txt", (f"{symbol} {label}" for label, symbol in enumerate(readout.symbols)))
    all_ctm, all_partial = [], []
    with ExitStack() as stack:
        files = [stack.enter_context((folder / name).open("wb")) for name in FILES]
        for parts, ctm, partial in executor.map(run, shards, f"exporting {folder.name}"):
            for file, part in zip(files, parts, strict=True):
                file.write(part)
            all_ctm += ctm
            all_partial += partial
    write_ctm(folder / "best.ctm", all_ctm)
    weights = {"acoustic_scale": readout.weights.acoustic_scale, "insertion_penalty": readout.weights.insertion_penalty}
    write_json(folder / "info.json", {"model": model, **weights, "frame_shift": FRAME_SHIFT, "partial": all_partial})


def ctm_lines(utterance: Utterance, tokens: Iterable[TimedToken]) -> list[str]:
    """Times are the recording's. Channels count from 1."""
    place = utterance.ctm or f"{utterance.recording} {(utterance.channel or 0) + 1}"
    return [
        f"{place} {utterance.start + start * FRAME_SHIFT:.2f} {(end - start) * FRAME_SHIFT:.2f} {token} {sure:.3f}"
        for token, start, end, sure in tokens
    ]


def write_ctm(path: Path, lines: Iterable[str]) -> None:
    def place(line: str) -> tuple[str, str, float]:
        recording, channel, start, _ = line.split(maxsplit=3)
        return recording, channel, float(start)

    write_lines(path, sorted(lines, key=place))
