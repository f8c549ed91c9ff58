"""Stage 1 on a million utterances, by each way in. The rows are generated, and their audio is links to a few files."""

import json
import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import soundfile
from process import FOLDER, markdown, run_dasr, seconds

from dasr.core.files import write_json_lines, write_lines
from dasr.lang.dictionary import cmudict_path, read_dictionary

RATE = 8000
MOST_LINKS = 50_000  # to a file, on common file systems


def write_audio(folder: Path, count: int, length: int) -> None:
    for number in range(count):
        path = folder / audio_name(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        if number % MOST_LINKS:
            os.link(folder / audio_name(number - number % MOST_LINKS), path)
        else:
            soundfile.write(path, np.zeros(length * RATE, np.int16), RATE)


def audio_name(number: int) -> str:
    return f"{number // 1000}/recording{number:07}.wav"


def rows(count: int, each: int, audio: Path) -> Iterator[dict[str, Any]]:
    rng, words = random.Random(0), list(read_dictionary(cmudict_path()))[::4]
    words = [word for word in words if word.isalpha()]
    for number in range(count):
        path = f"{audio}/{audio_name(number // each)}"
        yield {"id": f"utterance{number:07}", "audio": path, "speaker": f"speaker{number // 200}"} | {
            "start": number % each,
            "end": number % each + 1,
            "act": f"act{number % 20}",
            "text": " ".join(rng.choices(words, k=12)),
        }


def write_corpus(form: str, folder: Path, every: list[dict[str, Any]], each: int) -> None:
    def name(row: dict[str, Any]) -> str:
        return row["audio"].rpartition("/")[2].removesuffix(".wav")

    if form == "table":
        write_lines(
            folder / "utterances.csv", (",".join(map(str, row)) for row in [every[0], *map(dict.values, every)])
        )
    elif form == "Kaldi":
        write_lines(folder / "train/wav.scp", (f"{name(row)} {row['audio']}" for row in every[::each]))
        write_lines(folder / "train/segments", (f"{r['id']} {name(r)} {r['start']} {r['end']}" for r in every))
        for file, key in (("text", "text"), ("utt2spk", "speaker"), ("utt2act", "act")):
            write_lines(folder / "train" / file, (f"{row['id']} {row[key]}" for row in every))
    else:
        facts = {"sampling_rate": RATE, "num_samples": each * RATE, "duration": each}
        sources = ((name(row), [{"type": "file", "channels": [0], "source": row["audio"]}]) for row in every[::each])
        write_json_lines(folder / "recordings_train.jsonl.gz", ({"id": k, "sources": s} | facts for k, s in sources))
        supervisions = (
            {key: row[key] for key in ("id", "start", "text", "speaker")}
            | {"recording_id": name(row), "duration": 1, "channel": 0, "custom": {"act": row["act"]}}
            for row in every
        )
        write_json_lines(folder / "supervisions_train.jsonl.gz", supervisions)


@click.command(help=__doc__)
@click.argument("work", type=FOLDER)
@click.option("--utterances", "count", default=1_000_000)
@click.option("--each", "sizes", multiple=True, default=[100, 1], help="Utterances in a file.")
@click.option("--form", "forms", multiple=True, default=["table", "Kaldi", "lhotse"])
def main(work: Path, count: int, sizes: list[int], forms: list[str]) -> None:
    table = []
    for each in sizes:
        audio = work / f"audio{count}-{each}"
        if not (audio / audio_name(count // each - 1)).exists():
            shutil.rmtree(audio, ignore_errors=True)
            write_audio(audio, count // each, each)
        for form in forms:
            corpus = work / f"{form}{count}-{each}"
            if not corpus.exists():
                write_corpus(form, corpus, list(rows(count, each, audio)), each)
            shutil.rmtree(work / "run", ignore_errors=True)
            results, usage = run_dasr(corpus, work / "run", {}, "--stop-stage=1")
            assert sum(own["utterances"] for own in results["sets"].values()) == count, json.dumps(results["sets"])
            table.append(
                {
                    "Form": form,
                    "Audio files": f"{count // each:,}",
                    "Validating, s": round(seconds(results, "01_prepare")),
                }
                | {"All of stage 1, s": round(usage.seconds), "Peak, MB": usage.megabytes}
            )
    click.echo(markdown(table))


if __name__ == "__main__":
    main()
