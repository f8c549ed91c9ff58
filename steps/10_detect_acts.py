"""Train the dialogue-act detectors, and classify every turn."""

import logging
from pathlib import Path

from dasr.acts.options import ActOptions
from dasr.cli import run_step
from dasr.core.files import write_json, write_json_lines
from dasr.lang.dictionary import write_dictionary
from dasr.pipeline.step import Figures, NotNeeded, stage
from dasr.pipeline.turns import TURN_DATA, corpus_turns
from dasr.pipeline.work import WorkDir, has_audio

log = logging.getLogger("dasr.steps")


@stage(
    10,
    reads=[
        *TURN_DATA,
        "export/dev/words/info.json",  # ties these acts to the lattices that they lie beside
    ],
    writes=["export", "model/acts"],
    options=["acts", "lexicon.path", "corpus.acoustic_scale"],
)
def detect_acts(work: WorkDir, options: ActOptions, lexicon: Path | None, acoustic_scale: float | None) -> Figures:
    if work.has_grammar:
        from dasr.pipeline.grammar_study import parse_sets

        return {"acts": parse_sets(work, options.threshold)}
    if not work.corpus["sets"]["train"]["utterances"]:
        raise NotNeeded("there are no training turns, and no grammar")
    has_acts = work.corpus["sets"]["train"]["acts"] > 0
    if not has_acts and options.discovery.when == "never":
        raise NotNeeded("the corpus has no acts")
    if has_audio(work.root) and not work.input("exp/{model}/decode/dev/phones").exists():
        raise NotNeeded("phones were not decoded")
    from dasr.pipeline import act_study as study  # scikit-learn takes a second to import

    corpus = corpus_turns(work, options.hypotheses, lexicon, acoustic_scale)
    figures: Figures = {"source": corpus.source, "discovered": not has_acts}
    sets = {name: study.Labelled.of(own, options.left_out) for name, own in corpus.sets.items()}
    if not has_acts:
        sets, clusters = study.discover(corpus, options.discovery)
        figures["discovery"] = {"clusters": len(clusters)}
    elif options.discovery.when == "always":
        figures["discovery"], clusters = study.match_clusters(sets, corpus.classes, options.discovery)
    if "discovery" in figures:
        write_json(work.output("export/clusters.json"), clusters)

    model = study.train(sets["train"], sets["dev"], corpus.classes, options, work.executor)
    model.save(work.output("model/acts"))
    if corpus.dictionary:
        write_dictionary(work.output("model/acts/dictionary.txt"), corpus.dictionary)
    evaluation = {}
    for name in work.held_out_sets:
        turns, own = corpus.sets[name].turns, sets[name]
        decisions = {turn.id: decision for turn, decision in zip(turns, model.predict(turns), strict=True)}
        write_json_lines(work.output(f"export/{name}/acts.jsonl"), (d.to_json(k) for k, d in decisions.items()))
        if unseen := set(own.acts) - set(model.acts):
            log.warning('"%s" has acts that training lacks, which count as errors: %s', name, ", ".join(sorted(unseen)))
        if own.turns:
            evaluation[name] = study.figures(own, [decisions[turn.id] for turn in own.turns])
    if options.folds:
        pooled = [sets[name] for name in ("train", "dev", "test")]
        evaluation["folds"] = study.cross_validate(pooled, corpus.classes, options, work.executor)
    accuracy = study.accuracies(evaluation)
    return {"acts": figures | {"accuracy": accuracy, "evaluation": evaluation, "tuned": model.tuned}}


if __name__ == "__main__":
    run_step(__file__)
