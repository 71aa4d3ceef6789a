"""Random streams."""

import zlib

import numpy as np


def rng_for(seed: int, stage: str) -> np.random.Generator:
    """Each stage has its own stream, so that no stage's result depends on which others ran."""
    return np.random.default_rng([seed, zlib.crc32(stage.encode())])
