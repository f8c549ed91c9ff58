"""Parsing every held-out set by the grammar, and counting the commands that are accepted."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import mean
from typing import Any

from dasr.acts.decision import Decision
from dasr.acts.grammar_acts import REJECTED, GrammarActs, save_grammar_acts
from dasr.core.files import write_json_lines
from dasr.corpus.utterance import Utterance
from dasr.lang.grammar_file import GRAMMAR, read_grammar
from dasr.lang.scoring import percent
from dasr.pipeline import act_study
from dasr.pipeline.turns import TurnSet, decoded, make_turns
from dasr.pipeline.work import WorkDir


def parse_sets(work: WorkDir, threshold: float) -> dict[str, Any]:
    path = work.input(f"data/lm/{GRAMMAR}")
    save_grammar_acts(work.output("model/acts"), path, threshold)
    acts, readout = GrammarActs(read_grammar(path), threshold), work.readout("words")
    evaluation, rates, in_noise = {}, {}, defaultdict(list)
    for name in sorted(work.held_out_sets, key=lambda name: (re.sub(r"\d", "", name), len(name), name)):
        utterances = work.utterances(name)
        words = decoded("words", [work.input(f"exp/{{model}}/decode/{name}")], readout, acts.hypotheses)
        own = TurnSet(make_turns(utterances, words, {}), sorted(utterances, key=lambda u: u.id))
        decisions = {turn.id: decision for turn, decision in zip(own.turns, acts.predict(own.turns), strict=True)}
        write_json_lines(work.output(f"export/{name}/acts.jsonl"), (d.to_json(k) for k, d in decisions.items()))
        if (labelled := act_study.Labelled.of(own)).turns:
            evaluation[name] = act_study.figures(labelled, [decisions[turn.id] for turn in labelled.turns])
            rates[name] = acceptance([(u, decisions[u.id]) for u in utterances if u.act is not None])
            if noisy := re.fullmatch(r"(.*?)--?\d+db", name):
                in_noise[f"{noisy[1]}-noise"].append(rates[name])
    rates |= {name: {key: round(mean(r[key] for r in own), 2) for key in own[0]} for name, own in in_noise.items()}
    return {
        "source": "speech",
        "discovered": False,
        "accuracy": act_study.accuracies(evaluation),
        "evaluation": evaluation,
        "acceptance": rates,
    }


def acceptance(pairs: Sequence[tuple[Utterance, Decision]]) -> dict[str, float]:
    """A command is accepted when its act and every labelled slot are right, and exact if it has no other slot."""
    accepted = exact = 0
    for utterance, decision in pairs:
        truth = {(slot.slot, slot.value) for slot in utterance.slots or () if slot.slot}
        found = {(slot["slot"], slot["value"]) for slot in decision.slots}
        accepted += decision.act == utterance.act and truth <= found
        exact += decision.act == utterance.act and truth == found
    counts = {"accepted": accepted, "exact": exact, "rejected": sum(d.act == REJECTED for _, d in pairs)}
    return {name: percent(count, len(pairs)) for name, count in counts.items()}
