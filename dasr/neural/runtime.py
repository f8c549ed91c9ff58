"""How torch runs here: its precision, its threads, and its weight files."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from dasr.core.errors import UserError
from dasr.core.files import replacing


def fast_dtype(device: str) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device == "cpu":
        has_it = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    else:
        has_it = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if has_it else torch.float32


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Threads that start within it get this count too. A worker keeps it, since a change empties torch's kernels."""
    before, is_main = torch.get_num_threads(), threading.current_thread() is threading.main_thread()
    if is_main or before != count:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if is_main:
            torch.set_num_threads(before)


@contextmanager
def inference() -> Iterator[None]:
    """On one thread, since the executor's are already one to a core."""
    with threads(1), torch.inference_mode():
        yield


def save_tensors(path: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}))


def load_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise UserError(f"{path} is missing or damaged: {error}") from error
