"""Lengths and areas in the unit that suits them."""

_LENGTHS = (("km", 1e3), ("m", 1.0), ("cm", 1e-2), ("mm", 1e-3), ("µm", 1e-6))
_AREAS = (("km²", 1e6), ("m²", 1.0), ("cm²", 1e-4), ("mm²", 1e-6), ("µm²", 1e-12))


def length_text(metres: float) -> str:
    name, unit = next((each for each in _LENGTHS if metres >= each[1]), _LENGTHS[-1])
    return f"{_number(metres / unit)} {name}"


def area_text(square_metres: float, whole: float) -> str:
    """In the unit that suits the `whole`, so that the parts of one map can be compared."""
    name, unit = next((each for each in _AREAS if whole >= each[1] / 10), _AREAS[-1])
    return f"{_number(square_metres / unit)} {name}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
