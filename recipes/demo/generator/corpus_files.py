"""Write a corpus folder: audio/, turns.tsv and classes.yaml."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import soundfile
import yaml
from plan import Dialogue
from sentences import transcript

from dasr.corpus.synthesis import SAMPLE_RATE, Samples

COLUMNS = ["id", "split", "dialogue", "role", "speaker", "act", "audio", "start", "end", "text"]
OPUS_COMPRESSION = 0.96  # libsndfile's scale; about 16 kbit/s on this speech, which keeps the corpus under 4.8 MB

Row = dict[str, str]


def text_rows(dialogue: Dialogue) -> Iterator[Row]:
    """The columns of turns.tsv that do not depend on the audio."""
    for number, turn in enumerate(dialogue.turns):
        spoken = turn.role == "user"
        yield {
            "id": f"{dialogue.name}_{number:02d}",
            "split": dialogue.split,
            "dialogue": dialogue.name,
            "role": turn.role,
            "speaker": dialogue.speaker.name if spoken else "system",
            "act": turn.act,
            "text": transcript(turn.sentence) if spoken else turn.sentence,
        }


def write_dialogue(folder: Path, dialogue: Dialogue, recordings: Sequence[Samples]) -> list[Row]:
    """Join the recordings of the user's turns in one file, and return the dialogue's rows."""
    audio = f"audio/{dialogue.name}.opus"
    (folder / audio).parent.mkdir(parents=True, exist_ok=True)
    joined = np.concatenate(recordings)
    soundfile.write(folder / audio, joined, SAMPLE_RATE, "OPUS", format="OGG", compression_level=OPUS_COMPRESSION)
    rows = list(text_rows(dialogue))
    start = 0
    for row, recording in zip((row for row in rows if row["role"] == "user"), recordings, strict=True):
        end = start + len(recording)
        row.update(audio=audio, start=f"{start / SAMPLE_RATE:.2f}", end=f"{end / SAMPLE_RATE:.2f}")
        start = end
    return rows


def write_tables(folder: Path, rows: Sequence[Row], classes: Mapping[str, list[str]]) -> None:
    with (folder / "turns.tsv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    (folder / "classes.yaml").write_text(yaml.safe_dump(dict(classes), sort_keys=False), encoding="utf-8")


def remove_unused_audio(folder: Path, rows: Sequence[Row]) -> None:
    """Delete the dialogues that an earlier run wrote and this one did not."""
    used = {folder / row["audio"] for row in rows if "audio" in row}
    for path in set(folder.glob("audio/*_[0-9][0-9][0-9].opus")) - used:
        path.unlink()
