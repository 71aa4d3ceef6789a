"""Random streams."""

import zlib

import numpy as np

from viswords.settings import Settings


def rng_for(settings: Settings, stage: str) -> np.random.Generator:
    """Each stage has its own stream, so that no stage's result depends on which others ran."""
    return np.random.default_rng([settings.random_state, zlib.crc32(stage.encode())])
