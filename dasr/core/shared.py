"""What an object needs to know to travel to a cluster's workers."""

from dasr.core.device import CPU, Device


class Shared:
    """Base of large objects that never change. Each is sent once, and a worker keeps it, with all that it caches."""


class Worker:
    """This process, when it works for a cluster."""

    device: Device = CPU
