"""Sizes of networks and of their training, from the hours of speech and the device."""

import numpy as np
import torch

from dasr.neural.options import NeuralOptions
from dasr.neural.runtime import fast_dtype

CPU_HOURS = 96  # of speech that training on a CPU passes over, counting every epoch
LEAST_STEPS = 1500  # a small corpus gets smaller batches, to make these


def sized(options: NeuralOptions, hours: float, device: str) -> NeuralOptions:
    """With a value for each option that is null."""
    if device == "cpu":
        width, layers = 256 if hours > 1.5 else 192, 8 if hours > 1.5 else 6
        passed = CPU_HOURS if options.mixed_precision and fast_dtype(device) == torch.bfloat16 else CPU_HOURS / 2
        epochs = int(np.clip(passed / hours, 3, 40))
    else:
        width, layers = 64 * round(np.clip(4.2 * hours**0.2, 3, 12)), round(np.clip(8 * hours**0.15, 6, 20))
        epochs = round(np.clip(90 * hours**-0.3, 10, 80))
    epochs = options.epochs or epochs
    seconds = np.clip(3600 * hours * epochs / LEAST_STEPS, 20, 60 if device == "cpu" else 100 * max(hours, 4) ** 0.3)
    processes = torch.cuda.device_count() if device == "cuda" else 1
    usual = {
        "width": width,
        "layers": layers,
        "epochs": epochs,
        "batch_seconds": float(seconds),
        "processes": processes,
    }
    return options.model_copy(update={name: getattr(options, name) or value for name, value in usual.items()})
