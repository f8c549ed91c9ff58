"""Train the dialogue-act detectors, and classify every turn."""

import logging
from dataclasses import asdict
from typing import get_args

from dasr.acts.options import ActOptions
from dasr.cli import run_step
from dasr.core.files import write_json_lines
from dasr.decode.recognizer import Unit
from dasr.decode.references import spoken_phones
from dasr.pipeline.step import Figures, NotNeeded, stage
from dasr.pipeline.training import Transcripts
from dasr.pipeline.turns import accuracies, labelled, read_classes, recognised_turns
from dasr.pipeline.work import WorkDir
from dasr.search.alignment import Alignments

log = logging.getLogger("dasr.steps")


@stage(
    10,
    reads=[
        "data/manifests",
        "data/lang",
        "data/lm",
        "export/dev/words/info.json",  # ties these acts to the lattices that they lie beside
        *(f"exp/{{model}}/{part}" for part in ("model", "decode", "crossfit", "scores")),
    ],
    writes=["export", "model/acts"],
    options=["acts"],
)
def detect_acts(work: WorkDir, options: ActOptions) -> Figures:
    folds = sorted(work.input("exp/{model}/crossfit").glob("fold*"))
    if not folds:
        raise NotNeeded(
            "the corpus has no acts" if not work.corpus["sets"]["train"]["acts"] else "phones were not decoded"
        )
    from dasr.acts.model import ActModel  # scikit-learn takes a second to import

    lexicon, readouts = work.lexicon(), {unit: work.readout(unit) for unit in get_args(Unit)}
    count = max(max(part.train_hypotheses, part.test_hypotheses) for part in (options.drda, options.phone_svm))
    sentences = Transcripts.read(work).sentences()
    phones = spoken_phones(Alignments.load(work.input("exp/{model}/model/alignments.npz")), sentences, lexicon)
    transcripts = [
        ([lexicon.words[word] for word in words], spoken) for words, spoken in zip(sentences, phones, strict=True)
    ]
    turns = {"train": recognised_turns(work.utterances("train"), folds, readouts, count, transcripts)}
    for name in work.held_out_sets:
        turns[name] = recognised_turns(
            work.utterances(name), [work.input(f"exp/{{model}}/decode/{name}")], readouts, count
        )

    classes = read_classes(path) if (path := work.corpus_file("classes")) else {}
    model = ActModel.train(*labelled(turns.pop("train")), *labelled(turns["dev"]), classes, options, work.executor.jobs)
    model.save(work.output("model/acts"))
    accuracy = {}
    for name, pairs in turns.items():
        decisions = model.predict([turn for turn, _ in pairs])
        rows = ({"id": turn.id, **asdict(decision)} for (turn, _), decision in zip(pairs, decisions, strict=True))
        write_json_lines(work.output(f"export/{name}/acts.jsonl"), rows)
        if unseen := {act for _, act in pairs if act} - set(model.acts):
            log.warning('"%s" has acts that training lacks, which count as errors: %s', name, ", ".join(sorted(unseen)))
        if figures := accuracies(decisions, [act for _, act in pairs]):
            accuracy[name] = figures
    return {"acts": {"accuracy": accuracy, "tuned": model.tuned}}


if __name__ == "__main__":
    run_step(__file__)
