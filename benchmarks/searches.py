"""Decodes one set with a finished run's model: words against phones, usual beams against wide ones, dasr against k2.

Each row scores all the Gaussians afresh, with the speakers' transforms and the weights that the run found.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from process import FOLDER, markdown

import dasr
from dasr.acoustic.interface import SpeakerTransforms
from dasr.core.files import keyed_lines
from dasr.corpus.utterance import read_utterances
from dasr.decode.batch import decode_to_folder, shard_paths
from dasr.decode.evaluation import Scorer
from dasr.decode.k2_search import Backend, open_backend
from dasr.decode.recognizer import Unit
from dasr.features.cepstra import Cepstra
from dasr.features.speech import Speech

WIDE = {"words": {"beam": 18, "max_active": 20_000}, "phones": {"beam": 20, "max_active": 50_000}}


@click.command(help=__doc__)
@click.argument("work", type=FOLDER)
@click.option("--set", "name", default="test")
@click.option("--k2-python", type=click.Path(path_type=Path), help="A Python that has k2; adds its rows.")
@click.option("--nj", default=2)
def main(work: Path, name: str, k2_python: Path | None, nj: int) -> None:
    model = dasr.Model(work / "model", nj, "auto")
    cepstra, utterances = Cepstra.load(work / f"data/features/{name}"), read_utterances(work / "data/manifests", name)
    speech = Speech.read(cepstra, utterances)
    saved = work / f"exp/{model.name}/decode/{name}/transforms.npz"
    transforms = SpeakerTransforms.load(saved) if saved.exists() else None

    def row(unit: Unit, wide: bool, backend: Backend) -> dict[str, object]:
        whole, readout = model.recognizer, model.readouts[unit]
        search = getattr(whole.options, unit).model_copy(update=WIDE[unit] if wide else {})
        one = replace(whole, graphs={unit: whole.graphs[unit]}, options=whole.options.model_copy(update={unit: search}))
        texts = keyed_lines(work / f"exp/{model.name}/scores/{name}/{unit}.ref.txt")
        truth = {index: texts[u.id][1].split() for index, u in enumerate(utterances) if u.id in texts}
        with tempfile.TemporaryDirectory() as folder, open_backend(backend, k2_python, model.executor) as k2:
            start = time.perf_counter()
            decode_to_folder(one, speech, np.arange(len(cepstra)), transforms, Path(folder), model.executor, k2)
            seconds = time.perf_counter() - start
            scorer = Scorer(whole.lexicon.symbols(unit), truth, model.executor)
            figures = scorer.figures(shard_paths(Path(folder), unit), readout.weights, readout.calibration)
        found = {"Unit": unit, "Search": backend, "Beam": f"{search.beam:g}", "Seconds": seconds}
        found |= {"Error": figures["error"], "Oracle": figures["oracle_error"], "Density": figures["depth"]}
        click.echo(f"{found} {k2.figures if k2 else ''}", err=True)
        return found

    rows = [row(unit, wide, "dasr") for unit in model.readouts for wide in (False, True)]
    click.echo(markdown(rows + ([row("words", True, "k2")] if k2_python else [])))


if __name__ == "__main__":
    main()
