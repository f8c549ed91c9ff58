"""Gathering what the report shows from a work folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dasr.acts.loading import load_acts
from dasr.acts.turn import Turn
from dasr.core.files import read_json, write_lines
from dasr.decode.batch import listed_words, stored_lattices
from dasr.decode.new_words import with_new_words
from dasr.pipeline.config import ReportOptions
from dasr.pipeline.hypotheses import from_lattice
from dasr.pipeline.ledger import RESULTS
from dasr.pipeline.step import Figures, NotNeeded
from dasr.pipeline.turns import corpus_turns, make_turns
from dasr.pipeline.work import WorkDir, has_audio
from dasr.report.analysis import sample
from dasr.report.cases import Case, read_cases
from dasr.report.exhibit import HYPOTHESES, exhibit, lattice_view, sound_view
from dasr.report.page import render

PAGE = "report.html"


def write_report(work: WorkDir, options: ReportOptions, lexicon: Path | None, acoustic_scale: float | None) -> Figures:
    results = read_json(work.input(RESULTS))
    if not results.keys() & {"model", "acts", "emotion"}:
        raise NotNeeded("there are no results to show")
    name = "test" if "test" in work.held_out_sets else work.held_out_sets[0]
    cases = read_cases(work.utterances(name), work.input(f"export/{name}"))
    turns: dict[str, Turn] = {}
    if not has_audio(work.root):
        turns = {t.id: t for t in corpus_turns(work, HYPOTHESES, lexicon, acoustic_scale, [name]).sets[name].turns}
        for case in cases if work.corpus["lattices"].get(name) else ():
            case.heard = turns[case.utterance.id].word_list(1)[0].tokens
    chosen = sample([case for case in cases if case.decision or case.heard is not None], options.utterances)
    lattices: dict[str, dict[str, Any]] = {}
    if "model" in results:
        turns, lattices = _decoded(work, name, cases, {case.utterance.id for case in chosen})
    path = work.input("export/clusters.json")
    exhibits = _exhibits(work, chosen, turns, lattices, options.audio and has_audio(work.root))
    page, count = render(results, name, cases, read_json(path) if path.exists() else [], exhibits)
    write_lines(work.output(PAGE), [page])
    return {"set": name, "utterances": count}


def _decoded(
    work: WorkDir, name: str, cases: Sequence[Case], keys: set[str]
) -> tuple[dict[str, Turn], dict[str, dict[str, Any]]]:
    """The turns with these ids, with their whole dialogues, and the views of their word lattices."""
    every = [case.utterance for case in cases]
    dialogues = {u.dialogue for u in every if u.id in keys} - {None}
    utterances = {index: u for index, u in enumerate(every) if u.id in keys or u.dialogue in dialogues}
    folder, places = work.input(f"exp/{{model}}/decode/{name}"), {index: at for at, index in enumerate(utterances)}
    frame_shift, heard, views = read_json(work.input(f"export/{name}/words/info.json"))["frame_shift"], {}, {}
    for unit in work.decoded_units():
        readout = with_new_words(work.readout(unit), listed_words(folder, unit))
        lattices = {index: lattice for index, lattice in stored_lattices(folder, unit) if index in utterances}
        heard[unit] = {places[index]: from_lattice(own, readout, HYPOTHESES) for index, own in lattices.items()}
        if unit == "words":
            shown = ((every[index].id, own) for index, own in lattices.items() if every[index].id in keys)
            views = {key: lattice_view(own, readout, frame_shift) for key, own in shown}
    turns = make_turns(list(utterances.values()), heard["words"], heard.get("phones", {}))
    return {turn.id: turn for turn in turns}, views


def _exhibits(
    work: WorkDir, cases: Sequence[Case], turns: dict[str, Turn], lattices: dict[str, dict[str, Any]], audio: bool
) -> Iterator[dict[str, Any]]:
    acts = load_acts(work.input("model/acts"))
    sounds = work.executor.map(lambda case: sound_view(case.utterance) if audio else None, cases, "audio")
    for case, sound in zip(cases, sounds, strict=True):
        turn = turns.get(case.utterance.id)
        evidence = acts.explain(turn, acts=case.decision["detectors"]) if acts and turn and case.decision else {}
        yield exhibit(case, turn, evidence) | {"lattice": lattices.get(case.utterance.id), "sound": sound}
