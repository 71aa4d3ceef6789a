"""Describing a block once for all of its windows, for the models that allow it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from viswords.data.flaws import FLAWS, detail_flaws, exposure_flaws
from viswords.encoders.channel import Channel, Channels
from viswords.features.colour import Colour
from viswords.features.convnets import EfficientNet, MobileNet
from viswords.features.dense_sift import DenseSIFT
from viswords.features.lab import LabExtractor
from viswords.features.network import Layer
from viswords.features.patches import Patches
from viswords.features.reader import ImageReader
from viswords.maps.block import Block
from viswords.maps.lab_words import lab_counter
from viswords.maps.lighting import Lighting, lighting_of
from viswords.maps.network_rows import BlockMaps, network_windows_a_side
from viswords.maps.shape_words import shape_counter
from viswords.maps.windows import Windows

_SMALLEST_WINDOW = 16
_MOST_WINDOWS_A_SIDE = 40
_NETWORK_CONTEXT = 0.25
_WINDOWS_A_SIDE_FOR_FLAWS = 2


RowOfWindow = Callable[[int, int], np.ndarray]


@dataclass(frozen=True, eq=False)
class SharedBlock:
    """The (row, column) of some windows, their flaws, and what makes each channel's row."""

    places: np.ndarray
    flaws: np.ndarray
    makers: Sequence[RowOfWindow]


@dataclass(frozen=True, eq=False)
class Sharing:
    """How a model's windows share their descriptors.

    Attributes:
        size: a window's size once the model has shrunk it.
        reading_scale: a window that will be shrunk is read at no more than twice that size.
        context: how far around its windows a block is read, in windows.
        windows_a_side: the most in a block.
    """

    reader: ImageReader
    channels: Channels
    size: tuple[int, int]
    reading_scale: float
    context: float
    windows_a_side: int

    def describe(self, block: Block, wanted: np.ndarray) -> SharedBlock | None:
        """None unless it can stand in for some of the wanted windows."""
        bands = self.reader.pixel_rule.bands_of(block.values)
        if bands.shape[2] not in (1, 3):  # the last one is opacity
            return None
        lighting = lighting_of(block, bands, self.reader.pixel_rule)
        places = np.ascontiguousarray(np.argwhere(wanted & lighting.is_plain))
        if not len(places):
            return None
        maps = BlockMaps(block, lighting)
        makers = [self._row_maker(channel, block, lighting, maps) for channel in self.channels]
        return SharedBlock(places, self._flaws(block, bands, lighting, places), makers)

    def _flaws(
        self, block: Block, bands: np.ndarray, lighting: Lighting, places: np.ndarray
    ) -> np.ndarray:
        """Flaws change slowly from one window to the next, so a few neighbours share theirs."""
        grey, tops, lefts = block.resized(lighting.planes[:1], self.size)
        squares = places // _WINDOWS_A_SIDE_FOR_FLAWS @ (block.shape[1], 1)
        _, measured, of_place = np.unique(squares, return_index=True, return_inverse=True)
        flaws = np.empty((len(measured), len(FLAWS)), np.float32)
        for (row, column), its in zip(places[measured].tolist(), flaws, strict=True):
            crop = grey[0, int(tops[row]) :, int(lefts[column]) :][: self.size[1], : self.size[0]]
            exposure = exposure_flaws(bands[block.box(row, column)])
            np.concatenate([exposure, detail_flaws(crop / lighting.spans[row, column])], out=its)
        return flaws[of_place]

    def _row_maker(
        self, channel: Channel, block: Block, lighting: Lighting, maps: BlockMaps
    ) -> RowOfWindow:
        extractor, encoder = channel.extractor, channel.encoder
        if isinstance(extractor, DenseSIFT):
            return shape_counter(extractor, encoder, block, lighting, self.size)
        if isinstance(extractor, LabExtractor):
            return lab_counter(extractor, encoder, block, lighting, self.size)
        assert isinstance(extractor, Layer)
        return maps.row_maker(extractor, encoder)


def sharing_for(reader: ImageReader, channels: Channels, windows: Windows) -> Sharing | None:
    """None if the model cannot share, or if the windows overlap too little to gain from it."""
    width, height = (max(round(side * windows.scale), 1) for side in windows.size)
    rule = reader.pixel_rule
    if reader.symmetry != "none" or rule.n_bands_apart or not all(map(_can_share, channels)):
        return None
    size = rule.shrunk_size((width, height)) or (width, height)
    is_usual = min(size) >= _SMALLEST_WINDOW and max(size) <= min(reader.tile_size, 4 * min(size))
    if 2 * windows.step > min(windows.size) or not is_usual:
        return None
    layers = [each.extractor for each in channels if isinstance(each.extractor, Layer)]
    most = min([_MOST_WINDOWS_A_SIDE, *(network_windows_a_side(each, windows) for each in layers)])
    context = _NETWORK_CONTEXT if layers else 0
    return Sharing(reader, channels, size, min(2 * size[0] / width, 1), context, most)


def _can_share(channel: Channel) -> bool:
    """A subclass may describe images in a way of its own, so only these very types count."""
    extractor = channel.extractor
    if isinstance(extractor, Layer):
        return type(extractor.network) in (MobileNet, EfficientNet)
    return channel.encoder.has_counts and type(extractor) in (DenseSIFT, Patches, Colour)
