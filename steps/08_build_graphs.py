"""Build the decoding graphs."""

from dasr.cli import run_step
from dasr.decode.recognizer import Unit
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.work import WorkDir


@stage(
    8,
    reads=["exp/{model}/model", "data/lm"],
    writes=["exp/{model}/graphs"],
    options=["decode.units", "decode.phone_silence"],
    each_model=True,
)
def build_graphs(work: WorkDir, units: list[Unit], phone_silence: float) -> Figures:
    acoustic, sizes = work.acoustic_model(), {}
    for unit in filter(acoustic.units.__contains__, units):
        graph = acoustic.graph(unit, work.lexicon(), work.lm(unit), phone_silence)
        graph.save(work.output(f"exp/{{model}}/graphs/{unit}.npz"))
        sizes[unit] = {"states": len(graph.finals), "arcs": len(graph.arcs)}
    return {"models": {work.model: {"graphs": sizes}}}


if __name__ == "__main__":
    run_step(__file__)
