"""Compute MFCCs and each speaker's mean."""

from dasr.cli import run_step
from dasr.corpus.validation import tolerate
from dasr.features.extract import extract
from dasr.features.mfcc import FeatureOptions, Mfcc
from dasr.pipeline.step import stage
from dasr.pipeline.work import WorkDir


@stage(2, reads=["data/manifests"], writes=["data/features"], options=["features"])
def compute_features(work: WorkDir, options: FeatureOptions) -> None:
    for name in work.corpus["sets"]:
        utterances = work.utterances(name)
        work.watch(utterance.audio.location for utterance in utterances if utterance.audio.is_file)
        failures = extract(
            utterances, Mfcc(options, work.executor.device), work.output(f"data/features/{name}"), work.executor
        )
        # Stage 1 has already named those with no length.
        problems = [f'"{u.id}": {failures[u.id]}' for u in utterances if u.id in failures and u.end]
        tolerate({name: (problems, len(utterances))})


if __name__ == "__main__":
    run_step(__file__)
