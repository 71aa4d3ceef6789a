"""The last of two or four bands: either opacity, or a measurement such as near infrared.

An array has no tags, and GDAL tags any fourth 8-bit band as alpha, so the values decide.
"""

import numpy as np

_LINES = 32
_CLEAR_SHARE = 0.05
_SOLID_SHARE = 0.25
_SOLID_SHARE_WITH_NOTHING_CLEAR = 0.6
_OUTLINE_SHARE = 0.1
_TURNS_IN_A_LINE = 3
_TURNING_SHARE = 0.02


def is_opacity(bands: np.ndarray) -> bool:
    """Whether the last band is a mask, a drawing or a fade, and not a picture of its own."""
    height, width, n_bands = bands.shape
    rows = bands[:: -(-height // _LINES)]
    columns = bands[:, :: -(-width // _LINES)].swapaxes(0, 1)
    if rows[..., -1].min() == rows[..., -1].max():
        return True
    pixels = np.concatenate([rows.reshape(-1, n_bands), columns.reshape(-1, n_bands)])
    pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
    colour, last = pixels[:, :-1], pixels[:, -1].astype(np.float64)
    clear = last == 0
    n_shown = np.count_nonzero(~clear)
    if n_shown == 0:
        return True

    # Lossy formats leave opaque pixels a little short of the top.
    opaque = last >= last.max() - np.ptp(last[~clear]) / 100
    # A margin that is zero in every band may be a cut-out's or a swath's, so it does not count.
    n_hiding = np.count_nonzero(colour[clear].any(axis=1))
    # With next to nothing clear, the top value is more likely a sensor's saturation.
    enough = _SOLID_SHARE if clear.mean() >= _CLEAR_SHARE else _SOLID_SHARE_WITH_NOTHING_CLEAR
    if np.count_nonzero(opaque) + n_hiding >= enough * (n_shown + n_hiding):
        return True

    is_thin_strokes = np.count_nonzero(np.diff(clear)) >= _OUTLINE_SHARE * n_shown
    shown_colour = colour[~clear]
    if is_thin_strokes or (shown_colour == shown_colour[0]).all():
        return True

    # A fade rises and falls once or twice across the picture, and a measurement does so often.
    steps = np.diff(last)
    n_turns = np.count_nonzero(np.diff(steps[steps != 0] > 0))
    n_lines_shown = (len(rows) + len(columns)) * n_shown / len(last)
    return bool(n_turns <= max(_TURNS_IN_A_LINE * n_lines_shown, _TURNING_SHARE * n_shown))


def mix_in_last_band(bands: np.ndarray) -> np.ndarray:
    """A band that is not opacity gets an equal share. Padding gets none."""
    others, last = bands[..., :-1], bands[..., -1:]
    if last.min() == last.max():
        return others
    share = np.float32(1 / bands.shape[2])
    with np.errstate(invalid="ignore"):  # What is not finite is dealt with later.
        return np.asarray(others * (1 - share) + last * share)
