"""Whatever array or number of a saved file is altered, it is refused or gives a valid answer."""

import copy
import io
import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

import viswords as vw

FIXTURES = Path(__file__).with_name("fixtures")
PICTURE = FIXTURES / "picture0.png"
NUMBERS = (-1, 0, 1, 3, 2.5, 10**6, 10**30, None, "text")


def altered_arrays(array, rng):
    yield from (array[:-1], array[..., :0], array[None], array[::-1])
    if array.dtype.names:
        yield np.frombuffer(rng.bytes(array.nbytes), array.dtype)
        return
    yield array.astype(np.int64 if array.dtype.kind == "f" else np.float32)
    if array.dtype.kind == "f":
        extremes = 0, -1, 1e-30, 1e15, np.finfo(array.dtype).max, np.nan
    else:
        extremes = (0, 1) if array.dtype.kind == "b" else (0, -1, np.iinfo(array.dtype).max)
    for extreme in extremes if array.size else ():
        changed = array.copy()
        changed.flat[rng.integers(array.size)] = np.array(extreme).astype(array.dtype)
        yield changed


def places_of_numbers(node, trail=()):
    if isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield from places_of_numbers(value, (*trail, key))
    elif isinstance(node, int | float):
        yield trail


def alterations(entries, rng):
    """Yield (what was altered, the entries that changed)."""
    for name, content in entries.items():
        if name.endswith(".npy"):
            for array in altered_arrays(np.load(io.BytesIO(content)), rng):
                np.save(stream := io.BytesIO(), np.ascontiguousarray(array))
                yield name, {name: stream.getvalue()}
    manifest = json.loads(entries["manifest.json"])
    for trail in places_of_numbers(manifest):
        for at in rng.choice(len(NUMBERS), 4, replace=False) if trail[0] != "summary" else ():
            node = changed = copy.deepcopy(manifest)
            for key in trail[:-1]:
                node = node[key]
            node[trail[-1]] = NUMBERS[at]
            yield (trail, NUMBERS[at]), {"manifest.json": json.dumps(changed)}


def is_valid_answer(path):
    if path.suffix == ".vwi":
        return all(0 <= hit.score <= 1 for hit in vw.ImageIndex.load(path).search(PICTURE))
    model = vw.load(path).set_params(n_jobs=1, cache=False)
    chances = model.predict_proba([PICTURE])
    return chances.shape == (1, len(model.classes_)) and ((chances >= 0) & (chances <= 1)).all()


@pytest.mark.parametrize("source", sorted(FIXTURES.glob("*.vw*")), ids=lambda path: path.stem)
def test_an_altered_file_is_refused_or_answers(source, tmp_path):
    with zipfile.ZipFile(source) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    path, n_refused, faults = tmp_path / source.name, 0, []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for what, changes in alterations(entries, np.random.default_rng(0)):
            with zipfile.ZipFile(path, "w") as archive:
                for name, content in (entries | changes).items():
                    archive.writestr(name, content)
            try:
                assert is_valid_answer(path)
            except vw.InputError:
                n_refused += 1
            except Exception as error:
                faults.append((what, repr(error)))
    assert not faults and n_refused > 20
