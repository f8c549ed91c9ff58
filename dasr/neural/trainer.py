"""The training loop. Every random choice follows from the step's number, so a run resumes to the same weights.

`torchrun ... -m dasr.neural.trainer FOLDER` runs it in several processes, which share out each batch.
"""

import logging
import math
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from lhotse import fix_random_seed
from torch import Tensor, distributed

from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.core.files import read_json, write_json
from dasr.neural.examples import Examples
from dasr.neural.lessons import LESSONS, Example, Job
from dasr.neural.runtime import fast_dtype, load_tensors, save_tensors, threads

log = logging.getLogger("dasr.neural")

JOB, CHECKPOINT, TRAINED, LOSSES = "job.json", "checkpoint.safetensors", "trained", "losses.json"
CHECKPOINT_SECONDS = 20.0
WARM_UP = 0.06  # of the run
WEIGHT_DECAY = 0.1
LARGEST_GRADIENT = 1.0


def train(folder: Path, job: Job, processes: int, executor: Executor) -> list[float]:
    """On the examples in `folder`. Leaves the network in `folder / TRAINED`, and returns each epoch's mean loss."""
    if not (folder / LOSSES).exists():
        write_json(folder / JOB, job.model_dump(mode="json"))
        if processes > 1:
            _launch(folder, processes, max(executor.jobs // processes, 1))
        else:
            with threads(executor.jobs):
                Trainer(folder).run(executor)
    return read_json(folder / LOSSES)


def _launch(folder: Path, processes: int, jobs: int) -> None:
    """The processes meet in files and talk over loopback, so no port is open to other machines."""
    for name in ("meeting", "group"):
        (folder / name).unlink(missing_ok=True)
    meeting = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={folder / 'meeting'}"]
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}", *meeting]
    command += ["--local-addr=127.0.0.1", "-m", __name__, str(folder)]
    settings = {"OMP_NUM_THREADS": str(jobs), "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    settings |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    with subprocess.Popen(
        command, env=os.environ | settings, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in process.stdout or ():
            log.info("%s", line.rstrip())
    if process.returncode:
        raise UserError(f"Training in {processes} processes failed. This step's file in log/ has their output.")


class Trainer:
    def __init__(self, folder: Path, rank: int = 0, processes: int = 1) -> None:
        self.folder, self.rank, self.processes = folder, rank, processes
        self.job = job = Job(**read_json(folder / JOB))
        self.device = torch.device(job.device, rank) if job.device == "cuda" else torch.device("cpu")
        fix_random_seed(0)
        self.lesson = LESSONS[job.lesson](job, Examples(folder))
        self.network = self.lesson.network.to(self.device).train()
        self.weights = {name: weight for name, weight in self.network.named_parameters() if weight.requires_grad}
        groups = [
            {
                "params": [w for w in self.weights.values() if (w.ndim > 1) == decays],
                "weight_decay": WEIGHT_DECAY * decays,
            }
            for decays in (True, False)
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        self.epoch = self.batch = 0  # the next to learn from
        self.most_frames = 2**62  # in one pass; it falls when memory runs out
        self.totals = torch.zeros(job.epochs, 2, dtype=torch.float64, device=self.device)  # loss, and targets
        if (folder / CHECKPOINT).exists():
            self._restore()

    def run(self, executor: Executor) -> None:
        saved = time.monotonic()
        epochs = range(self.epoch, self.job.epochs)
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            for self.epoch in executor.progress(epochs, len(epochs), "training"):
                batches = list(self.lesson.examples.batches(self.job.batch_seconds * self.processes, self.epoch))
                while self.batch < len(batches):
                    self.step(batches[self.batch], (self.epoch + (self.batch + 0.5) / len(batches)) / self.job.epochs)
                    self.batch += 1
                    if time.monotonic() - saved > CHECKPOINT_SECONDS and not self.rank:
                        self._save()
                        saved = time.monotonic()
                self.batch, loss = 0, self._losses()[self.epoch]
                if not math.isfinite(loss):
                    raise UserError(f"Training diverged in epoch {self.epoch + 1}. Lower its learning rate.")
                log.info("Epoch %d of %d: loss %.4f", self.epoch + 1, self.job.epochs, loss)
        if not self.rank:
            self.lesson.save(self.folder / TRAINED)
            write_json(self.folder / LOSSES, self._losses())

    def step(self, indexes: Sequence[int], progress: float) -> None:
        seed = int(np.random.SeedSequence([self.epoch, self.batch, self.rank]).generate_state(1)[0])
        fix_random_seed(seed)
        random = np.random.default_rng(seed)
        batch = [self.lesson.example(index, random) for index in indexes[self.rank :: self.processes]]
        count = sum(len(targets) for _, own in batch for targets in own.values())
        totals = torch.stack([self._gradients(batch, seed), torch.tensor(float(count), device=self.device)])
        gradients = [weight.grad for weight in self.weights.values()]
        if self.processes > 1:
            for pending in [distributed.all_reduce(tensor, async_op=True) for tensor in (totals, *gradients)]:
                pending.wait()
        self.totals[self.epoch] += totals
        torch._foreach_div_(gradients, totals[1].clamp(min=1))
        torch.nn.utils.clip_grad_norm_(self.weights.values(), LARGEST_GRADIENT, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = self.job.learning_rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
        self.optimizer.step()

    def _gradients(self, batch: Sequence[Example], seed: int) -> Tensor:
        """Of the summed loss, which it returns. A batch that does not fit in memory is taken in smaller parts."""
        longest = max((len(frames) for frames, _ in batch), default=1)
        mixed = self.job.mixed_precision and fast_dtype(self.device.type) == torch.bfloat16
        while True:
            self.optimizer.zero_grad()
            fix_random_seed(seed)
            size, total = max(min(self.most_frames // longest, len(batch)), 1), torch.zeros((), device=self.device)
            try:
                for first in range(0, len(batch), size):
                    with torch.autocast(self.device.type, torch.bfloat16, enabled=mixed):
                        loss = self.lesson.loss(batch[first : first + size], self.device)
                    loss.backward()
                    total += loss.detach()
            except torch.OutOfMemoryError:
                if size == 1:
                    raise UserError(
                        "One utterance does not fit in the GPU's memory. Cut the longest, or use a smaller network."
                    ) from None
                self.most_frames = size // 2 * longest
                log.warning("The GPU's memory ran out, so batches are taken in parts of %d.", size // 2)
                continue
            for weight in self.weights.values():  # a dropped layer, or a process with no share, has none
                weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
            return total

    def _losses(self) -> list[float]:
        return [round(loss / max(count, 1), 4) for loss, count in self.totals.tolist()]

    def _save(self) -> None:
        tensors = {"place": torch.tensor([self.epoch, self.batch, self.most_frames]), "totals": self.totals}
        tensors |= {f"network.{name}": tensor for name, tensor in self.network.state_dict().items()}
        for number, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{number}.{name}": tensor for name, tensor in state.items()}
        save_tensors(self.folder / CHECKPOINT, tensors)

    def _restore(self) -> None:
        tensors, moments = load_tensors(self.folder / CHECKPOINT), dict[int, dict[str, Tensor]]()
        self.epoch, self.batch, self.most_frames = tensors["place"].tolist()
        self.totals.copy_(tensors["totals"])
        self.network.load_state_dict({name: tensors[f"network.{name}"] for name in self.network.state_dict()})
        for key, tensor in tensors.items():
            if key.startswith("optimizer."):
                _, number, name = key.split(".")
                moments.setdefault(int(number), {})[name] = tensor.clone()
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        for weight, state in self.optimizer.state.items():  # the fused step needs each moment laid out as its weight
            state |= {name: torch.empty_like(weight).copy_(t) for name, t in state.items() if t.ndim}


def _main(folder: Path) -> None:
    rank, processes = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    logging.basicConfig(format="%(message)s", level=logging.WARNING if rank else logging.INFO)
    if on_gpus := read_json(folder / JOB)["device"] == "cuda":
        torch.cuda.set_device(rank)
    group = (folder / "group").as_uri()
    distributed.init_process_group("nccl" if on_gpus else "gloo", group, rank=rank, world_size=processes)
    Trainer(folder, rank, processes).run(Executor(1))
    distributed.destroy_process_group()


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
