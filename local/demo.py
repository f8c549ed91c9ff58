"""The synthetic tourist-information dialogues that come with dasr."""

import csv
from collections import defaultdict
from pathlib import Path

from dasr.core.errors import UserError, line_error
from dasr.core.files import numbered_lines
from dasr.corpus.audio import Source
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import Utterance


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    table = folder / "turns.tsv"
    if not table.is_file():
        raise UserError(f"{folder} is not the demo corpus: it has no turns.tsv. Is --recipe missing?")
    numbers, lines = zip(*numbered_lines(table), strict=True)
    sets, contexts = defaultdict(list), {}
    for number, row in zip(numbers[1:], csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE), strict=True):
        try:
            if row["role"] == "system":  # it has no audio, and its act is known to the user turn after it
                contexts[row["dialogue"]] = row["act"]
                continue
            audio = folder / row["audio"]
            sets[row["split"]].append(
                Utterance(
                    row["id"],
                    audio.stem,
                    Source(str(audio)),
                    row["speaker"],
                    row["text"],
                    float(row["start"]),
                    float(row["end"]),
                    act=row["act"],
                    context=contexts.pop(row["dialogue"], None),
                    dialogue=row["dialogue"],
                    turn=number,
                    origin=f"{table}, line {number}",
                )
            )
        except (KeyError, TypeError, ValueError) as error:
            raise line_error(table, number, f"a column is missing, or a time is not a number: {error}.") from error
    return Corpus(to_manifests(sets), [table], classes=folder / "classes.yaml")
