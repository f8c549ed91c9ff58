"""Corpora for tests, cut from the demo's synthetic speech."""

import csv
import json
from collections import defaultdict

import soundfile
from click.testing import CliRunner

from dasr.cli import main
from dasr.pipeline.recipe import resource

DEMO = resource("recipes") / "demo/corpus"
QUICK = ["mono.iterations=10", "tri1.iterations=4", "tri2.iterations=4", "tri3.iterations=4", "decode.folds=2"]
QUICK += ["report.utterances=4"]


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def demo_turns():
    with (DEMO / "turns.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def samples_of(turn):
    samples, rate = soundfile.read(DEMO / turn["audio"])
    return samples[round(float(turn["start"]) * rate) : round(float(turn["end"]) * rate)]


def write_small_corpus(folder):
    """Kaldi data directories with segments, acts and dialogues."""
    files = defaultdict(dict)
    for number, turn in enumerate(demo_turns()):
        split, key, dialogue = turn["split"], turn["id"], turn["dialogue"]
        if int(dialogue[-3:]) >= (16 if split == "train" else 4):
            continue
        rows = {"utt2act": turn["act"], "utt2role": turn["role"], "utt2dialogue": f"{dialogue} {number}"}
        if turn["role"] == "user":
            files[split, "wav.scp"][dialogue] = DEMO / turn["audio"]
            rows |= {
                "text": turn["text"],
                "utt2spk": turn["speaker"],
                "segments": f"{dialogue} {turn['start']} {turn['end']}",
            }
        for name, value in rows.items():
            files[split, name][key] = value
    for (split, name), rows in files.items():
        (folder / split).mkdir(parents=True, exist_ok=True)
        (folder / split / name).write_text("".join(f"{key} {value}\n" for key, value in rows.items()))


def table(path):
    return {key: words for key, *words in map(str.split, path.read_text().splitlines())}


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def outputs(work):
    """The bytes of everything that a run delivers."""
    paths = (path for top in ("export", "model") for path in (work / top).rglob("*") if path.is_file())
    return {str(path.relative_to(work)): path.read_bytes() for path in paths}


def edit_line(path, number, change):
    lines = path.read_text().splitlines()
    lines[number - 1] = change(lines[number - 1])
    path.write_text("\n".join(lines) + "\n")
