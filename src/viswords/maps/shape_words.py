"""Dense SIFT's words for a block. A stretch changes only which patches count as flat."""

import numpy as np

from viswords.encoders.base import Encoder
from viswords.features.dense_sift import DenseSIFT
from viswords.maps.block import Block
from viswords.maps.lattices import Lattice, WordCounter, regions_in_crop
from viswords.maps.lighting import Lighting, nearest_windows

_MOST_GAIN = 8


def shape_counter(
    extractor: DenseSIFT, encoder: Encoder, block: Block, lighting: Lighting, size: tuple[int, int]
) -> WordCounter:
    """`size` is that of a crop, once the model has shrunk it."""
    planes, tops, lefts = block.resized(lighting.planes[:1], size)
    # SIFT sums gradients as whole numbers, so the faintest window must not be made too faint.
    unit = min(float(lighting.spans.max()), _MOST_GAIN * float(np.median(lighting.spans)))
    grey = (planes[0] - np.median(planes[0, ::8, ::8])) / np.float32(unit)

    def spans_at(xy: np.ndarray) -> np.ndarray:
        rows = nearest_windows(tops, size[1], xy[:, 0, 1])
        columns = nearest_windows(lefts, size[0], xy[0, :, 0])
        return np.asarray(lighting.spans[np.ix_(rows, columns)] / unit, np.float32)

    words = encoder.words(extractor.describe_with_spans(grey, spans_at))
    in_crop, lattices = extractor.lattices(size), []
    for scale, (part, xy) in extractor.lattices(grey.shape[::-1]).items():
        if scale in in_crop:
            regions = regions_in_crop(encoder, in_crop[scale][1], size)
            corners = tops / extractor.step, lefts / extractor.step
            lattices.append(
                Lattice.in_one_piece(words[part].reshape(xy.shape[:2]), *corners, regions)
            )
    return WordCounter(encoder, lattices)
