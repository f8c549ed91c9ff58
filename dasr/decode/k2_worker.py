"""The process in which k2 runs. It imports only NumPy, torch and k2, so any Python that has those can run it by path.

A message is a dictionary of arrays. The worker first says which device it has, then answers each message: one that
gives a graph, or one that gives a batch of scores to decode with a graph.
"""

import io
import sys
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

Message = dict[str, Any]


def send(connection: Connection, message: Message) -> None:
    np.savez(content := io.BytesIO(), **message)
    connection.send_bytes(content.getbuffer())


def receive(connection: Connection) -> Message:
    with np.load(io.BytesIO(connection.recv_bytes()), allow_pickle=False) as arrays:
        return {name: array.item() if array.ndim == 0 else array for name, array in arrays.items()}


def serve(connection: Connection, gpu_allowed: bool) -> None:
    import torch  # isort: skip  (k2's library needs torch's to be loaded)
    import k2

    torch.set_num_threads(1)
    device = "cuda" if gpu_allowed and k2.with_cuda and torch.cuda.is_available() else "cpu"
    send(connection, {"device": device})
    graphs = {}
    while True:
        try:
            message = receive(connection)
        except EOFError:
            return
        if "arcs" in message:  # k2's own layout, whose labels are columns of the scores
            graph = k2.Fsa(torch.from_numpy(message["arcs"]))
            graph.origin = torch.arange(len(message["arcs"]), dtype=torch.int32)
            graphs[message["name"]] = k2.create_fsa_vec([k2.arc_sort(graph)]).to(device)
            send(connection, {})
            continue
        # The utterances are segments of one long sequence, so nothing is padded.
        lengths = message["lengths"]
        segments = np.column_stack([0 * lengths, lengths.cumsum() - lengths, lengths]).astype(np.int32)
        dense = k2.DenseFsaVec(torch.from_numpy(message["scores"])[None].to(device), torch.from_numpy(segments))
        limits = (message[name] for name in ("beam", "lattice_beam", "min_active", "max_active"))
        found = k2.intersect_dense_pruned(graphs[message["name"]], dense, *limits)
        offsets = found.arcs.row_splits(2)[found.arcs.row_splits(1).long()]
        arrays = {"offsets": offsets, "states": found.arcs.values()[:, :2], "origin": found.origin}
        send(connection, {name: array.cpu().numpy() for name, array in arrays.items()})


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), sys.argv[2] == "True")
