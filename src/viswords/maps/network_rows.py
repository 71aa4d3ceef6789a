"""A convolutional network, run once over a block, and each window's part of its maps."""

from collections.abc import Callable, Mapping

import numpy as np
from PIL import Image

from viswords.encoders.base import Encoder
from viswords.features.convnets import ConvolutionalNetwork
from viswords.features.network import Layer
from viswords.maps.block import Block
from viswords.maps.lattices import Lattice, WordCounter, nearest_firsts, regions_in_crop
from viswords.maps.lighting import Lighting, nearest_windows
from viswords.maps.windows import Windows
from viswords.networks.convnet import STRIDES

_MOST_PIXELS_A_SIDE = 1100
_CELL = STRIDES[-1]


def network_windows_a_side(layer: Layer, windows: Windows) -> int:
    """As many as keep the network's input small, because its first maps take much memory."""
    assert isinstance(layer.network, ConvolutionalNetwork)
    room = _MOST_PIXELS_A_SIDE / layer.network.size - 1
    return max(int(room * min(windows.size) / windows.step), 1)


class BlockMaps:
    """Runs each network on first use, at the scale at which it would see a crop."""

    def __init__(self, block: Block, lighting: Lighting) -> None:
        self._block, self._lighting = block, lighting
        self._maps: dict[bytes, Mapping[str, np.ndarray]] = {}

    def row_maker(self, layer: Layer, encoder: Encoder) -> Callable[[int, int], np.ndarray]:
        network, block = layer.network, self._block
        assert isinstance(network, ConvolutionalNetwork)
        if network.identity not in self._maps:
            self._maps[network.identity] = self._run(network)
        maps = self._maps[network.identity]
        values = maps["last" if layer.map_name == "pooled" else layer.map_name]
        stride = _CELL * len(maps["last"]) // len(values)
        side = -(-network.size // stride)
        tops = nearest_firsts(block.tops * len(values) / len(block.values), len(values), side)
        across = values.shape[1] / block.values.shape[1]
        lefts = nearest_firsts(block.lefts * across, values.shape[1], side)

        if encoder.has_counts:
            words = encoder.words(layer.features_in(values, block.size)).reshape(values.shape[:2])
            xy = layer.features_in(values[:side, :side], block.size).xy
            assert xy is not None
            regions = regions_in_crop(encoder, xy.reshape(side, side, 2), block.size)
            return WordCounter(encoder, [Lattice.in_one_piece(words, tops, lefts, regions)])

        def row_of(row: int, column: int) -> np.ndarray:
            part = values[tops[row] : tops[row] + side, lefts[column] : lefts[column] + side]
            if layer.map_name == "pooled":
                part = network.pooled_of(part)
            return encoder.finish(encoder.grid_sums([layer.features_in(part, block.size)]))

        return row_of

    def _run(self, network: ConvolutionalNetwork) -> Mapping[str, np.ndarray]:
        """Each pixel gets the stretch of the window that is centred on it, smoothly."""
        block, planes = self._block, self._lighting.planes
        height, width = planes.shape[1:]
        spacing = max(min(block.size) // 8, 1)
        rows = nearest_windows(block.tops, block.size[1], np.arange(spacing / 2, height, spacing))
        columns = nearest_windows(
            block.lefts, block.size[0], np.arange(spacing / 2, width, spacing)
        )
        gains, offsets, colour_gains = (
            np.asarray(Image.fromarray(each).resize((width, height), Image.Resampling.BILINEAR))
            for each in np.moveaxis(self._lighting.stretches[np.ix_(rows, columns)], 2, 0).copy()
        )
        pixels = np.zeros((3, height, width), np.float32)
        pixels[0], pixels[1 : len(planes)] = planes[0] * gains + offsets, planes[1:] * colour_gains
        size = [
            _CELL * max(round(length / side * network.size / _CELL), -(-network.size // _CELL))
            for length, side in zip((width, height), block.size, strict=True)
        ]
        return network.maps_of_block(np.moveaxis(pixels, 0, 2), (size[0], size[1]))
