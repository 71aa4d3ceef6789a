"""The one colour that each class has in every output."""

import colorsys
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import ImageColor

from viswords.data.labelled import Label
from viswords.errors import InputError, some_of

# Okabe and Ito's colours come first, because colour-blind readers can tell them apart.
_FIRST = "e69f00 0072b2 009e73 cc79a7 f0e442 d55e00 56b4e9 5e2ca5 8c510a a6d854 b2003c 00474f"
_GOLDEN_TURN = 0.381966


def class_colours(
    classes: Sequence[Label], chosen: Mapping[Label, str] | None = None
) -> np.ndarray:
    """Red, green and blue from 0 to 255, for each class. `chosen` names some as CSS does."""
    names, colours = [str(name) for name in classes], _usual_colours(len(classes))
    for name, colour in (chosen or {}).items():
        if str(name) not in names:
            raise InputError(
                f"colours: the model has no class '{name}'. Its classes are {some_of(names, 20)}."
            )
        try:
            colours[names.index(str(name))] = ImageColor.getrgb(str(colour))[:3]
        except ValueError:
            raise InputError(
                f"colours: '{colour}' is not a colour. Give a name, such as navy, or #1f78b4."
            ) from None
    return colours


def _usual_colours(n_classes: int) -> np.ndarray:
    colours = [list(bytes.fromhex(code)) for code in _FIRST.split()]
    for at in range(n_classes - len(colours)):
        shades = colorsys.hsv_to_rgb(at * _GOLDEN_TURN % 1, (0.9, 0.5)[at % 2], 1 - at % 3 / 5)
        colours.append([round(255 * shade) for shade in shades])
    return np.array(colours[:n_classes], np.uint8)
