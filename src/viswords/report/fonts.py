"""Fonts for labels in scripts that matplotlib's own font lacks, such as Chinese."""

import contextlib
import functools

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.text import Text

from viswords.errors import warn

_BOX = "\N{WHITE SQUARE}"


def drawable(text: str) -> str:
    """A character that no font has becomes a box, or matplotlib would warn of each one."""
    if text.isascii() and text.isprintable():
        return text
    shown = "".join(each if _family_for(each) is not None else _BOX for each in text)
    if any(each.isprintable() and each != kept for each, kept in zip(text, shown, strict=True)):
        _say_that_a_font_is_missing()
    return shown


def add_fonts(artist: Artist) -> bool:
    """Give each text in a figure or axes the fonts that it needs. Say whether any needed one."""
    needed = False
    for text in artist.findobj(Text):
        families = dict.fromkeys(filter(None, map(_family_for, text.get_text())))
        if families:
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
            needed = True
    return needed


def _family_for(character: str) -> str | None:
    """The name of a font that has it: "" if the usual fonts do, and None if none does."""
    if character == "\n" or " " <= character <= "~":
        return ""
    usual = (font_manager.FontProperties(family=[family]) for family in rcParams["font.family"])
    if any(_has(font_manager.findfont(font), character) for font in usual):
        return ""
    return _installed_family_for(character) if character.isprintable() else None


@functools.cache
def _installed_family_for(character: str) -> str | None:
    for font in _installed_fonts():
        if _has(font.fname, character):
            if all(known.fname != font.fname for known in font_manager.fontManager.ttflist):
                font_manager.fontManager.addfont(font.fname)
            return font.name
    return None


@functools.cache
def _installed_fonts() -> list[font_manager.FontEntry]:
    """Plain ones first. matplotlib's own list would miss a font installed since its first run."""
    fonts = []
    for path in font_manager.findSystemFonts():
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # bitmaps, or a damaged file
            fonts.append(font_manager.ttfFontProperty(font_manager.get_font(path)))

    def oddness(font: font_manager.FontEntry) -> tuple[bool, bool, bool, str]:
        return font.style != "normal", font.weight != 400, "Sans" not in font.name, font.fname

    # A font of last resort has a placeholder for every character.
    real = [font for font in fonts if "lastresort" not in font.name.lower().replace(" ", "")]
    return sorted(real, key=oddness)


def _has(path: str, character: str) -> bool:
    return bool(font_manager.get_font(path).get_char_index(ord(character)))


@functools.cache
def _say_that_a_font_is_missing() -> None:
    warn(
        "No installed font has all the characters of these labels, so pictures show boxes for "
        "them. Install a font for their script, such as Noto Sans CJK for Chinese, Japanese and "
        "Korean, and run this again."
    )
