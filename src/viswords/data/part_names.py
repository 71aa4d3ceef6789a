"""The words by which folders and tables name the parts of a split."""

import re

_SPELLINGS = {
    "train": ("train", "training", "trainval"),
    "test": ("test", "testing"),
    "val": ("val", "valid", "validation", "validate"),
    "dev": ("dev", "devel", "development"),
    "eval": ("eval", "evaluation"),
    "holdout": ("holdout", "hold-out", "hold_out", "hold out", "heldout", "held-out", "held_out",
                "held out"),
}  # fmt: skip
PART_OF_WORD = {word: part for part, words in _SPELLINGS.items() for word in words}
_NAME = re.compile(
    rf"(?:\w+[ _-]|public|private)??({'|'.join(PART_OF_WORD)})"
    r"(?:[ _-]?(?:set|data|dataset|split|images?|imgs?|\d+))?"
)


def part_named(name: str) -> str | None:
    """The part meant by "train", "Test_set", "seg_train" or "val2017", but not "train_station"."""
    match = _NAME.fullmatch(name.lower())
    return PART_OF_WORD[match[1]] if match else None


def names_for(wanted: str, names: set[str]) -> set[str]:
    """Those of `names` that `wanted` asks for: itself, or else other spellings, such as "valid"."""
    exact = {name for name in names if name.lower() == wanted.lower()}
    if exact:
        return exact
    part = PART_OF_WORD.get(wanted.lower())
    return {name for name in names if part and part_named(name) == part and name != "trainval"}
