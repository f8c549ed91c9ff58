"""Decoding many utterances into a folder of shards."""

from collections.abc import Iterator
from pathlib import Path

from dasr.acoustic.interface import SpeakerTransforms
from dasr.core.arrays import IntArray, runs
from dasr.core.executor import Executor
from dasr.core.files import numbered_lines, write_lines
from dasr.decode.k2_search import K2Search
from dasr.decode.new_words import NewWords
from dasr.decode.recognizer import Recognizer, Unit
from dasr.features.speech import Speech
from dasr.lattice.lattice import Lattice
from dasr.lattice.shards import load_lattices, save_lattices

SHARDS = 128  # if each is then worth a task, and within the frames below
SHARD_FRAMES = 20_000
NEW_WORDS = "new_words.txt"


def decode_to_folder(
    recognizer: Recognizer,
    speech: Speech,
    order: IntArray,
    transforms: SpeakerTransforms | None,
    folder: Path,
    executor: Executor,
    k2: K2Search | None = None,
) -> None:
    """Decodes the utterances in `order`. Shards that the folder already holds are kept, so that a run resumes."""
    lengths = speech.lengths[order]
    shards = runs(lengths, max(min(int(lengths.sum()) // SHARDS, SHARD_FRAMES), recognizer.batch_frames))

    def run(shard: slice) -> None:
        paths = {unit: folder / unit / f"{shard.start:09d}.npz" for unit in recognizer.graphs}
        if not all(map(Path.exists, paths.values())):
            results = recognizer.decode(speech[order[shard]], transforms, executor.device, k2)
            for unit, path in paths.items():
                save_lattices(path, order[shard].tolist(), [result[unit] for result in results])

    for _ in (executor.map if k2 else executor.spread)(run, shards, f"decoding {folder.name}"):
        pass
    if recognizer.new_words:
        _label_new_words(recognizer.new_words, folder, executor)


def _label_new_words(new_words: NewWords, folder: Path, executor: Executor) -> None:
    """Safe to repeat after a kill."""
    paths = shard_paths(folder, "words")
    words = sorted(set().union(*executor.map(lambda path: new_words.listed(load_lattices(path).values()), paths)))
    numbers = {word: number for number, word in enumerate(words)}

    def run(path: Path) -> None:
        lattices = load_lattices(path)
        save_lattices(path, list(lattices), [new_words.labelled(lattice, numbers) for lattice in lattices.values()])

    list(executor.map(run, paths))
    write_lines(folder / "words" / NEW_WORDS, words)


def listed_words(folder: Path, unit: Unit) -> list[str]:
    """Those whose labels follow the lexicon's."""
    path = folder / unit / NEW_WORDS
    return [word for _, word in numbered_lines(path)] if path.exists() else []


def shard_paths(folder: Path, unit: Unit) -> list[Path]:
    return sorted((folder / unit).glob("[0-9]*.npz"))


def stored_lattices(folder: Path, unit: Unit) -> Iterator[tuple[int, Lattice]]:
    for path in shard_paths(folder, unit):
        yield from load_lattices(path).items()
