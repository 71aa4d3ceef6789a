"""Cells that hold several labels: lists, and names joined by a separator or by spaces."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable

_SEPARATORS = (";", "|", ",", " ")


def as_list_cell(labels: Iterable[str]) -> str:
    """A cell that is read back as exactly these labels."""
    return json.dumps(list(labels), ensure_ascii=False)


def listed_labels(cell: str) -> list[str] | None:
    """The labels of a JSON or Python list, or of Label Studio's {"choices": [...]}."""
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return None
    # NumPy prints no commas, and Python would read ['a' 'b'] as the one label 'ab'.
    python = re.sub(r"(?<=')\s+(?=')|(?<=\d)\s+(?=[\d\s]+\]$)", ", ", cell)
    try:
        value = json.loads(cell) if '"' in cell and cell[0] != "(" else ast.literal_eval(python)
    except ValueError, SyntaxError, TypeError, RecursionError:
        # Some tools leave out the quotes, as in [sand, trees].
        is_list = cell[0] == "[" and "," in cell
        return [part.strip(" '\"") for part in cell[1:-1].split(",")] if is_list else None
    if isinstance(value, dict):
        value = value.get("choices")
    if isinstance(value, list | tuple | set) and all(isinstance(v, str | int) for v in value):
        return [str(label) for label in value if label != ""]
    return None


def read_cells(cells: Iterable[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Give each distinct cell's labels, and the cells kept whole that might be several labels.

    A separator counts as one only if the other cells show that its parts are labels.
    """
    lists = {cell: listed_labels(cell) for cell in set(cells) - {""}}
    # If some cells are lists, then a bare [sand] is a list of one.
    if any(lists.values()):
        lists |= {c: [c[1:-1]] for c in lists if lists[c] is None and c[0] + c[-1] == "[]"}
    labels = {cell: [cell] for cell, listed in lists.items() if listed is None}
    doubtful: list[str] = []
    for separator in _SEPARATORS:
        names = {name for its_names in labels.values() for name in its_names}
        parts = {name: _parts(name, separator) for name in names}
        divides, suspects = _judge(parts, separator)
        if divides:
            labels = {
                cell: [part for name in its_names for part in parts[name]]
                for cell, its_names in labels.items()
            }
        else:
            doubtful += [name for name in suspects if name not in doubtful]
        if divides and separator != " ":
            # Going on to spaces would cut the first label of "sea horse;sea;horse" in two.
            break
    labels |= {cell: listed for cell, listed in lists.items() if listed is not None}
    kept = {name for its_names in labels.values() for name in its_names}
    return labels | {"": []}, sorted(kept.intersection(doubtful))


def _parts(name: str, separator: str) -> list[str]:
    return [part.strip() for part in name.split(separator) if part.strip()] or [name]


def _judge(parts: dict[str, list[str]], separator: str) -> tuple[bool, list[str]]:
    """Whether the separator divides labels, and the names that suggest it."""
    alone = {its_parts[0] for its_parts in parts.values() if len(its_parts) == 1}
    joined = {name: set(its_parts) for name, its_parts in parts.items() if len(set(its_parts)) > 1}
    uses = Counter(part for its_parts in joined.values() for part in its_parts)
    known = alone | {part for part, count in uses.items() if count > 1}
    of_labels = [name for name, its_parts in joined.items() if its_parts <= alone]
    of_known = [name for name, its_parts in joined.items() if its_parts <= known]
    if separator != " ":
        suspects = [name for name, its_parts in joined.items() if its_parts & alone]
        # Ordinary names hold commas too, as in "Portland, Maine" and "Portland, Oregon".
        return bool(of_labels if separator == "," else of_known), suspects
    # Ordinary names hold spaces, so most of the joined cells must agree. Tags that never occur
    # alone show in cells of many lengths that are made of few words.
    lengths = {len(its_parts) for its_parts in parts.values()}
    are_tags = len(lengths) > 2 and len(uses) < len(joined)
    recombines = 2 * len(of_known) > len(joined) and (bool(of_labels) or are_tags)
    return recombines, of_labels
