"""A lattice as a Graphviz graph."""

from dataclasses import replace
from pathlib import Path

import graphviz

from dasr.core.errors import UserError
from dasr.core.files import replacing
from dasr.exchange.description import Description
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.paths import arc_posteriors, best_path
from dasr.lattice.prune import prune

PICTURES = (".svg", ".png", ".pdf")


def draw(key: str, whole: Lattice, ranking: Weights, description: Description, most_arcs: int) -> graphviz.Digraph:
    # Each arc's posterior in the whole lattice rides through the pruning as an acoustic score that counts for nothing.
    weights = Weights(acoustic_scale=0)
    whole = replace(whole, acoustic=arc_posteriors(whole, ranking), graph=whole.scores(ranking))
    lattice = prune(whole, weights, float("inf"), len(best_path(whole, weights)) + most_arcs)
    best = set(best_path(lattice, weights).tolist())
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "label": graphviz.escape(key), "fontname": "sans"},
        node_attr={
            "shape": "ellipse",
            "width": "0.3",
            "height": "0.2",
            "margin": "0.02",
            "fontsize": "9",
            "fontname": "sans",
        },
        edge_attr={"fontsize": "11", "fontname": "sans", "arrowsize": "0.6"},
    )
    for state, frame in enumerate(lattice.times.tolist()):
        time = description.origin(key).start + frame * description.frame_shift
        graph.node(str(state), f"{time:.2f}" if lattice.num_frames else "")
    arcs = zip(lattice.source, lattice.target, lattice.label.tolist(), lattice.acoustic, strict=True)
    for arc, (source, target, label, posterior) in enumerate(arcs):
        text = graphviz.escape(f"{description.symbols[label]} {posterior:.2f}".replace("&", "&amp;") if label else "")
        style = {"penwidth": f"{0.4 + 2.6 * posterior:.2f}", "style": "solid" if label else "dashed"}
        graph.edge(str(source), str(target), text, color="firebrick" if arc in best else "gray40", **style)
    return graph


def save_drawing(graph: graphviz.Digraph, path: Path) -> None:
    if path.suffix not in (*PICTURES, ".dot", ".gv"):
        raise UserError(f"{path} must end in {', '.join(PICTURES)} or .dot.")
    try:
        content = graph.pipe(path.suffix[1:]) if path.suffix in PICTURES else graph.source.encode()
    except graphviz.ExecutableNotFound:
        raise UserError(
            f"A {path.suffix} file needs Graphviz's dot program. Install it, or write a .dot file."
        ) from None
    with replacing(path) as temporary:
        temporary.write_bytes(content)
