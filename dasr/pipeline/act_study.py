"""Training and scoring detectors on a corpus's turns: discovering acts, figures for a set, and folds."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

from dasr.acts.discovery import Clusters, Spectrum
from dasr.acts.evaluation import calibration_error, compare, slot_f1
from dasr.acts.model import NOT_SURE, ActModel, Decision
from dasr.acts.options import ActOptions, DiscoveryOptions
from dasr.acts.turn import Dialogues, Turn
from dasr.core.errors import UserError, suggest
from dasr.core.executor import Executor
from dasr.corpus.utterance import Slot
from dasr.lang.scoring import percent
from dasr.pipeline.turns import CorpusTurns, TurnSet

FINAL = "act"
CLUSTER_TRIALS = 8
MOST_DISCOVERED = 10_000  # turns from which the detectors learn the clusters
DEV_SHARE = 0.1  # of a fold's training groups


class Labelled(NamedTuple):
    turns: list[Turn]
    acts: list[str]
    dialogues: list[str]  # a turn in no dialogue is its own

    @classmethod
    def of(cls, own: TurnSet, left_out: Sequence[str] = (), acts: Sequence[str | None] | None = None) -> Self:
        """The turns that have acts: their utterances', or else `acts`."""
        every = zip(own.turns, acts or [u.act for u in own.utterances], own.utterances, strict=True)
        rows = [(turn, act, u.dialogue or u.id) for turn, act, u in every if act is not None and act not in left_out]
        return cls([row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows])

    def part(self, chosen: Sequence[int]) -> Self:
        return type(self)(*([column[index] for index in chosen] for column in self))  # type: ignore[arg-type]


def train(
    own: Labelled, dev: Labelled, classes: Mapping[str, Sequence[str]], options: ActOptions, executor: Executor
) -> ActModel:
    return ActModel.train(*own[:2], *dev[:2], classes, options, executor.jobs, executor.device.name)


def figures(own: Labelled, decisions: Sequence[Decision]) -> dict[str, Any]:
    """The final act is scored as its likeliest, and its threshold apart."""
    guesses = {name: [decision.detectors[name] for decision in decisions] for name in decisions[0].detectors}
    guesses[FINAL] = [decision.best for decision in decisions]
    right = {name: np.array(guessed) == np.array(own.acts) for name, guessed in guesses.items()}
    confidences = np.array([max(decision.scores.values()) for decision in decisions])
    result = {
        "turns": len(own.acts),
        "detectors": compare(own.acts, guesses, own.dialogues, FINAL),
        "calibration_error": calibration_error(confidences, right[FINAL]),
    }
    slots = [[Slot(**slot) for slot in decision.slots] for decision in decisions]  # type: ignore[arg-type]
    if (f1 := slot_f1([turn.slots for turn in own.turns], slots)) is not None:
        result["slot_f1"] = f1
    if not (sure := np.array([decision.act != NOT_SURE for decision in decisions])).all():
        count = int(sure.sum())
        result["sure"] = {"share": percent(count, len(sure)), "accuracy": percent(int(right[FINAL][sure].sum()), count)}
    roles = np.array([turn.role or "" for turn in own.turns])
    if len(names := sorted(set(roles.tolist()))) > 1:
        result["roles"] = {
            role: {name: round(100 * float(hits[roles == role].mean()), 2) for name, hits in right.items()}
            for role in names
        }
    return result


def accuracies(evaluation: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """By set, then by detector, from each set's `figures`."""
    return {name: {k: one["accuracy"] for k, one in own["detectors"].items()} for name, own in evaluation.items()}


def cross_validate(
    sets: Sequence[Labelled], classes: Mapping[str, Sequence[str]], options: ActOptions, executor: Executor
) -> dict[str, Any]:
    """Over the turns of all these sets. Each fold's dev turns are carved from its training groups."""
    own = Labelled(*([item for one in sets for item in one[column]] for column in range(3)))  # type: ignore[arg-type]
    groups = np.array(own.dialogues if options.fold_by == "dialogue" else [turn.speaker for turn in own.turns])
    if (count := len(set(groups.tolist()))) < max(options.folds, 4):
        raise UserError(f"acts.folds is {options.folds}, but the corpus has only {count} {options.fold_by}(s).")
    folds = list(GroupKFold(options.folds).split(groups, groups=groups))
    # Pickled in this order, no turn recurses down its dialogue.
    results = executor.spread_processes(
        partial(_fold, Dialogues(own.turns).turns, own, groups, classes, options), folds, "folds"
    )
    decisions = dict(pair for result in results for pair in result)
    return figures(own, [decisions[index] for index in range(len(groups))])


def _fold(
    _: Sequence[Turn],
    own: Labelled,
    groups: NDArray[np.str_],
    classes: Mapping[str, Sequence[str]],
    options: ActOptions,
    fold: tuple[list[int], list[int]],
    n_jobs: int,
    device: str,
) -> list[tuple[int, Decision]]:
    rest, held = fold
    parts = next(GroupShuffleSplit(1, test_size=DEV_SHARE, random_state=0).split(rest, groups=groups[rest]))
    learned, dev = (own.part([rest[index] for index in part]) for part in parts)
    model = ActModel.train(*learned[:2], *dev[:2], classes, options, n_jobs, device)
    return list(zip(held, model.predict(own.part(held).turns), strict=True))


def discover(corpus: CorpusTurns, options: DiscoveryOptions) -> tuple[dict[str, Labelled], list[dict[str, Any]]]:
    """For a corpus without acts: every set labelled by the clusters of its training turns, and their descriptions."""
    turns = [turn for turn in corpus.sets["train"].turns if turn.role != "system"]
    spectrum = Spectrum(turns, corpus.classes, (options.clusters or options.most_clusters) + 1)
    most = max(2, min(options.most_clusters, len(spectrum.repeats) // 5))
    clusters = Clusters(spectrum, options.clusters or spectrum.eigengap(min(options.least_clusters, most), most))
    keys = _keys(clusters)
    for key in options.names.keys() - set(keys):
        raise UserError(f'acts.discovery.names: there is no "{key}". {suggest(key, keys)}')
    names, sets = [options.names.get(key, key) for key in keys], {}
    for name, own in corpus.sets.items():
        pairs = zip(own.turns, clusters.assign(own.turns), strict=True)
        sets[name] = Labelled.of(own, acts=[None if turn.role == "system" else names[label] for turn, label in pairs])
    order = np.argsort([crc32(name.encode()) for name in sets["train"].dialogues], kind="stable")
    sets["train"] = sets["train"].part(sorted(order[:MOST_DISCOVERED].tolist()))
    return sets, _described(clusters, names)


def match_clusters(
    sets: Mapping[str, Labelled], classes: Mapping[str, Sequence[str]], options: DiscoveryOptions
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """For a corpus with acts: how well clusters match them, with their number chosen on dev; and their descriptions."""
    own, dev = sets["train"], sets["dev"] if sets["dev"].turns else sets["train"]
    spectrum = Spectrum(own.turns, classes, options.clusters or options.most_clusters)
    sizes = np.linspace(options.least_clusters, options.most_clusters, CLUSTER_TRIALS).round().astype(int).tolist()
    trials = [Clusters(spectrum, size) for size in ([options.clusters] if options.clusters else sorted(set(sizes)))]
    scores = [clusters.match(own.acts, *dev[:2]) for clusters in trials]
    best = trials[int(np.argmax([score["accuracy"] for score in scores]))]
    matches = {
        name: best.match(own.acts, *other[:2]) for name, other in sets.items() if name != "train" and other.turns
    }
    return {"clusters": len(best), "trials": scores, "match": matches}, _described(best, best.named_after(own.acts))


def _keys(clusters: Clusters) -> list[str]:
    return [f"cluster_{number:02}" for number in range(1, len(clusters) + 1)]


def _described(clusters: Clusters, names: Sequence[str]) -> list[dict[str, Any]]:
    rows = zip(_keys(clusters), names, clusters.describe(), strict=True)
    return [{"cluster": key, "act": name, **description} for key, name, description in rows]
