"""What each part adds to the barista recipe, and how much other speech it rejects.

WORK is a finished run of the recipe, and OTHER a folder of audio that holds no orders.
"""

from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from pretrained import greedy, network_scores, read_set
from process import FOLDER, markdown
from tables import SNRS

import dasr
from dasr.acts.decision import Decision
from dasr.acts.entities import Entities
from dasr.acts.grammar_acts import REJECTED, GrammarActs
from dasr.acts.turn import Turn
from dasr.core.files import read_json_lines
from dasr.lattice.hypothesis import Hypothesis
from dasr.neural.ctc import PretrainedModel
from dasr.pipeline.grammar_study import acceptance
from dasr.pipeline.noisy import noisy_name


@click.command(help=__doc__)
@click.argument("work", type=FOLDER)
@click.argument("other", type=FOLDER)
@click.option("--clips", default=1000, help="At each level, at most.")
@click.option("--others", default=1000, help="Files of OTHER, at most.")
@click.option("--device", default="auto")
def main(work: Path, other: Path, clips: int, others: int, device: str) -> None:
    model, rows = dasr.Model(work / "model", device=device), []
    acts, acoustic = model.acts, model.recognizer.acoustic
    assert isinstance(acts, GrammarActs) and isinstance(acoustic, PretrainedModel)
    values = defaultdict(set)
    for utterance in read_set(work, "test")[0]:
        for _, slot, value in utterance.slots or ():
            values[str(slot)].add(str(value))
    spotter, (act,) = Entities({slot: sorted(own) for slot, own in values.items()}), acts.grammar.acts

    def spotted(words: list[str]) -> Decision:
        return Decision(act, {}, {}, [{"slot": m.entity_class, "value": m.phrase} for m in spotter.mentions(words)])

    for snr in SNRS:
        utterances, speech = read_set(work, name := noisy_name("test", snr))
        scores, utterances = [own["words"] for own in network_scores(model, speech[:clips])], utterances[:clips]
        texts = [greedy(matrix, acoustic.alphabet).split() for matrix in scores]
        lattices = model.executor.map(lambda matrix: model.recognizer.lattice("words", matrix), scores)
        lists = [tuple(model.readouts["words"].nbest(lattice, acts.hypotheses)) for lattice in lattices]
        exported = {row.pop("id"): Decision(**row) for row in read_json_lines(work / f"export/{name}/acts.jsonl")}
        systems = {
            "1-best, parsed": acts.predict([Turn("", (Hypothesis(tuple(words)),), ()) for words in texts]),
            "1-best, values spotted": list(map(spotted, texts)),
            "Grammar lattice": acts.predict([Turn("", own, ()) for own in lists]),
            "With Whisper": [exported[u.id] for u in utterances],
        }
        rates = {key: acceptance(list(zip(utterances, own, strict=True)))["accepted"] for key, own in systems.items()}
        rows.append(rates)
    rows.append({key: float(np.mean([row[key] for row in rows])) for key in rows[0]})
    click.echo(markdown([{"dB": snr, **row} for snr, row in zip([*SNRS, "Mean"], rows, strict=True)], 1))

    files = sorted(path for path in other.rglob("*") if path.suffix in (".wav", ".flac"))
    results = model.recognize(*files[:: -(-len(files) // others)])
    click.echo(f"Other speech: {sum(result.act == REJECTED for result in results)} of {len(results)} rejected")


if __name__ == "__main__":
    main()
