"""A network's operations, written down one by one and turned into an ONNX model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viswords.errors import InputError, some_of
from viswords.networks import onnx_format
from viswords.networks.onnx_format import Attribute

type Array = NDArray[np.generic]
type Floats = NDArray[np.float32]


class _Node(NamedTuple):
    operation: str
    inputs: list[str]
    output: str
    attributes: dict[str, Attribute]


class Graph:
    """Values are known by name. Writing a graph does not need the ``pretrained`` extra.

    Args:
        inputs: the shape of each float32 input, with a name for each side that may vary.
    """

    def __init__(self, **inputs: Sequence[int | str]) -> None:
        self.outputs: list[str] = []
        self._inputs = inputs
        self._nodes: list[_Node] = []
        self._constants: dict[str, Array] = {}

    def add(self, operation: str, *inputs: str | Array, **attributes: Attribute) -> str:
        """Add an operation on named values and constant arrays, and give its result's name.

        ONNX Runtime's own operations are written with their domain, as in "com.microsoft.Gelu".
        """
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operation}_{len(self._nodes)}"
        self._nodes.append(_Node(operation, names, output, attributes))
        return output

    def serialise(self) -> bytes:
        inputs = [onnx_format.value(name, shape) for name, shape in self._inputs.items()]
        outputs = [onnx_format.value(name) for name in self.outputs]
        nodes = [onnx_format.node(*node) for node in self._nodes]
        constants = [onnx_format.tensor(name, array) for name, array in self._constants.items()]
        return onnx_format.model(nodes, constants, inputs, outputs)

    def _constant(self, array: Array) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants[name] = array
        return name


class Tensors:
    """Weights that a builder takes one by one, so that none is missing, misshapen or left over."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._left = dict(arrays)

    def __contains__(self, name: str) -> bool:
        return name in self._left

    def take(self, name: str, *shape: int | None) -> Array:
        """A side that is None may have any length but 0."""
        if name not in self._left:
            raise InputError(f"the tensor {name} is missing")
        array = self._left.pop(name)
        sides = zip(shape, array.shape, strict=False)
        fits = array.ndim == len(shape) and all(want in (None, side) for want, side in sides)
        if not fits or array.size == 0:
            raise InputError(f"the tensor {name} cannot have the shape {array.shape}")
        return array

    def check_all_taken(self) -> None:
        if self._left:
            raise InputError(f"it has no place for {some_of(sorted(self._left), most=3)}")
