"""A lattice as a Graphviz graph."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import graphviz

from dasr.core.errors import UserError
from dasr.core.files import replacing
from dasr.lattice.lattice import Weights
from dasr.lattice.paths import arc_posteriors, best_path
from dasr.lattice.prune import prune

if TYPE_CHECKING:
    from dasr.exchange.entry import Entry

PICTURES = (".svg", ".png", ".pdf")


def draw(entry: "Entry", most_arcs: int) -> graphviz.Digraph:
    # Each arc's posterior in the whole lattice rides through the pruning as an acoustic score that counts for nothing.
    whole, weights = entry.lattice, Weights(acoustic_scale=0)
    whole = replace(whole, acoustic=arc_posteriors(whole, entry.weights), graph=whole.scores(entry.weights))
    lattice = prune(whole, weights, float("inf"), len(best_path(whole, weights)) + most_arcs)
    best = set(best_path(lattice, weights).tolist())
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "label": graphviz.escape(entry.id), "fontname": "sans"},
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
        time = entry.origin.start + frame * entry.description.frame_shift
        graph.node(str(state), f"{time:.2f}" if lattice.num_frames else "")
    arcs = zip(lattice.source, lattice.target, lattice.label.tolist(), lattice.acoustic, strict=True)
    for arc, (source, target, label, posterior) in enumerate(arcs):
        text = graphviz.escape(
            f"{entry.description.symbols[label]} {posterior:.2f}".replace("&", "&amp;") if label else ""
        )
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
