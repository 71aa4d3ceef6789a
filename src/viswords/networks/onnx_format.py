"""The few messages of ONNX's file format that a graph needs.

Importing the onnx package takes far longer than classifying an image, so they are written here.
Each is a protocol buffer, and the numbers of its fields are those in onnx.proto.
"""

import struct
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

type Attribute = int | float | Sequence[int]
type _Field = int | float | str | bytes

_IR_VERSION = 8
_OPSETS = {"": 17, "com.microsoft": 1}
_FLOAT32_TENSOR, _INT8_TENSOR = 1, 3
_FLOAT_ATTRIBUTE, _INT_ATTRIBUTE, _INTS_ATTRIBUTE = 1, 2, 7
_WIRE_VARINT, _WIRE_BYTES, _WIRE_FLOAT = 0, 2, 5


def model(
    nodes: list[bytes], constants: list[bytes], inputs: list[bytes], outputs: list[bytes]
) -> bytes:
    graph = _message({1: nodes, 2: "viswords", 5: constants, 11: inputs, 12: outputs})
    opsets = [_message({1: domain, 2: version}) for domain, version in _OPSETS.items()]
    return _message({1: _IR_VERSION, 7: graph, 8: opsets})


def node(
    operation: str, inputs: list[str], output: str, attributes: Mapping[str, Attribute]
) -> bytes:
    domain, _, kind = operation.rpartition(".")
    settings = [_attribute(name, setting) for name, setting in attributes.items()]
    return _message({1: inputs, 2: output, 4: kind, 5: settings, 7: domain})


def tensor(name: str, array: NDArray[np.generic]) -> bytes:
    """An int8 array stays as it is, and any other becomes float32."""
    kind, dtype = (_INT8_TENSOR, "i1") if array.dtype == np.int8 else (_FLOAT32_TENSOR, "<f4")
    content = np.ascontiguousarray(array, dtype).tobytes()
    return _message({1: array.shape, 2: kind, 8: name, 9: content})


def value(name: str, shape: Sequence[int | str] = ()) -> bytes:
    """A float32 input or output. A side that may vary has a name in place of its length."""
    sides = [_message({2 if isinstance(side, str) else 1: side}) for side in shape]
    tensor_type = _message({1: _FLOAT32_TENSOR, 2: _message({1: sides}) if sides else []})
    return _message({1: name, 2: _message({1: tensor_type})})


def _attribute(name: str, setting: Attribute) -> bytes:
    if isinstance(setting, float):
        return _message({1: name, 2: setting, 20: _FLOAT_ATTRIBUTE})
    if isinstance(setting, int):
        return _message({1: name, 3: setting, 20: _INT_ATTRIBUTE})
    return _message({1: name, 8: setting, 20: _INTS_ATTRIBUTE})


def _message(fields: Mapping[int, _Field | Sequence[_Field]]) -> bytes:
    """A field that holds a sequence is written once for each of its items."""
    parts: list[bytes] = []
    for number, held in fields.items():
        for item in [held] if isinstance(held, int | float | str | bytes) else held:
            if isinstance(item, int):
                parts += _varint(number << 3 | _WIRE_VARINT), _varint(item)
            elif isinstance(item, float):
                parts += _varint(number << 3 | _WIRE_FLOAT), struct.pack("<f", item)
            else:
                content = item.encode() if isinstance(item, str) else item
                parts += _varint(number << 3 | _WIRE_BYTES), _varint(len(content)), content
    return b"".join(parts)


def _varint(number: int) -> bytes:
    """Seven bits a byte, the lowest first. A set top bit says that another byte follows."""
    number %= 1 << 64
    written = bytearray()
    while number > 127:
        written.append(number & 127 | 128)
        number >>= 7
    return bytes([*written, number])
