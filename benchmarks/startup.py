"""Each command as a whole process: cold, warm, and on a large input. WORK is a finished run of the demo."""

import shutil
import statistics
import sys
from itertools import cycle, islice
from pathlib import Path

import click
import soundfile
from process import FOLDER, markdown, timed

from dasr.core.files import write_lines
from dasr.corpus.utterance import read_utterances
from dasr.features.speech import read_samples

RATE = 16_000
REPEATS = 5


@click.command(help=__doc__)
@click.argument("work", type=FOLDER)
@click.argument("scratch", type=FOLDER)
@click.option("--files", "count", default=1000)
@click.option("--cold", is_flag=True, help="Also time each command with no compiled kernels.")
def main(work: Path, scratch: Path, count: int, cold: bool) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    model, out, export = work / "model", scratch / "out", work / "export/test/words"
    every = [u for name in ("test", "dev", "train") for u in read_utterances(work / "data/manifests", name)]
    said = {scratch / f"{number:05}.wav": u for number, u in enumerate(islice(cycle(every), count))}
    for name, size in (("one", 1), ("all", count)):
        rows = list(said.items())[:size]
        write_lines(scratch / name / "wav.scp", (f"{path.stem} {path}" for path, _ in rows))
        write_lines(scratch / name / "text", (f"{path.stem} {u.text}" for path, u in rows))
        write_lines(scratch / name / "lines", (u.text or "" for _, u in rows))
    for path, utterance in said.items():
        soundfile.write(path, read_samples(utterance, RATE), RATE)

    def commands(data: Path, files: list[Path]) -> dict[str, list[str | Path]]:
        return {
            "recognize": ["recognize", model, *files],
            "decode": ["decode", model, data, "-o", out, "--device=cpu"],
            "align": ["align", model, data, out],
            "classify": ["classify", model, data / "lines"],
            "score": ["score", data / "text", data / "text"],
        }

    def seconds(arguments: list[str | Path], env: dict[str, str] | None = None) -> float:
        shutil.rmtree(out, ignore_errors=True)
        return timed([sys.executable, "-m", "dasr", *arguments], scratch / "log", env=env or {}).seconds

    small, large = commands(scratch / "one", list(said)[:1]), commands(scratch / "all", list(said))
    small |= {
        "chat": ["chat", model, next(iter(said))],
        "lattice best": ["lattice", "best", export],
        "compare": ["compare", work, work],
        "run, with nothing to redo": ["run", "--work-dir", work],
        "new-recipe": ["new-recipe", out],
        "--help": ["--help"],
    }
    table = []
    for number, (name, arguments) in enumerate(small.items()):
        row: dict[str, object] = {"`dasr`, seconds": name}
        row |= {"Cold": seconds(arguments, {"NUMBA_CACHE_DIR": str(scratch / f"cache{number}")})} if cold else {}
        row["Warm"] = statistics.median(seconds(arguments) for _ in range(REPEATS))
        table.append(row | {f"{count:,} files or lines": seconds(large[name]) if name in large else ""})
    audio = sum((u.end or 0) - u.start for u in said.values())
    speed = audio / float(str(table[0][f"{count:,} files or lines"]))
    click.echo(
        f"{markdown(table)}\nThose files last {audio:.0f} s, so `recognize` runs at {speed:.0f} times real time."
    )


if __name__ == "__main__":
    main()
