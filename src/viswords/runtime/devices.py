"""PyTorch devices."""

from typing import TYPE_CHECKING

from viswords.errors import InputError, import_extra

if TYPE_CHECKING:
    import torch


def torch_device(name: str) -> "torch.device":
    library = import_extra("torch", "dinov2", "DINOv2, like --device,")
    try:
        device = library.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"The device must be cpu, cuda or cuda:N, not '{name}'.")
    if device.type == "cuda" and (device.index or 0) >= library.cuda.device_count():
        raise InputError(
            f"PyTorch finds no GPU '{name}' here. Leave out --device to use the CPU, or install "
            "a CUDA build of PyTorch on a machine with an NVIDIA GPU."
        )
    return device
