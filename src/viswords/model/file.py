"""Saving and loading a model."""

import dataclasses
import io
import json
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from viswords.encoders.channel import relocated_channels
from viswords.features.base import Extractor
from viswords.features.catalogue import plain_settings, prepared
from viswords.model import format_1
from viswords.model.fitted import Model
from viswords.runtime.archive import MODEL, Refusal
from viswords.runtime.files import StrPath, replacing
from viswords.runtime.schema import Maker, Writer, rebuild
from viswords.settings import Settings

_OWN_EXTRACTOR = "own-extractor"


def save_model(model: Model, path: StrPath) -> None:
    with replacing(path, MODEL.file_kind) as stream:
        _write(model, stream)


def saved_size(model: Model) -> int:
    stream = io.BytesIO()
    _write(model, stream)
    return stream.getbuffer().nbytes


def load_model(
    path: StrPath,
    diagnostics: bool = True,
    weights: str | None = None,
    own_extractors: Sequence[Extractor] = (),
) -> Model:
    """`weights` says where a network's weights are now, if not where they were in training."""

    def own_extractor(name: str, settings: str, number: int) -> Extractor:
        matches = [each for each in own_extractors if _identity(each) == (name, settings)]
        if number >= len(matches):
            arguments = ", ".join(f"{key}={value!r}" for key, value in json.loads(settings).items())
            raise Refusal(
                f"{path}: this model was trained with your own extractor, and a model holds no "
                f"code. Open it in Python with viswords.load(path, features={name}({arguments}))."
            )
        return matches[number]

    with MODEL.open(path) as (manifest, archive):
        if not diagnostics:
            del manifest["model"]["fields"]["diagnostics"]
        makers: Mapping[str, Maker] = {_OWN_EXTRACTOR: own_extractor}
        if manifest["format_version"] == 1:
            makers = format_1.MAKERS
        model = rebuild(manifest["model"], archive, makers)
        if not isinstance(model, Model):
            raise TypeError("it holds no model")
        Settings(**model.settings)  # this refuses damaged ones
    if weights is not None:
        model = dataclasses.replace(model, channels=relocated_channels(model.channels, weights))
    prepared(tuple(channel.extractor for channel in model.channels))
    return model


def _write(model: Model, stream: BinaryIO) -> None:
    namesakes: dict[tuple[str, str], list[int]] = {}

    def stand_in(extractor: object) -> tuple[str, dict[str, object]]:
        """A user's extractors are told apart by name and settings, and failing that by order."""
        assert isinstance(extractor, Extractor)
        name, settings = _identity(extractor)
        seen = namesakes.setdefault((name, settings), [])
        if id(extractor) not in seen:
            seen.append(id(extractor))
        fields = {"name": name, "settings": settings, "number": seen.index(id(extractor))}
        return _OWN_EXTRACTOR, fields

    writer = Writer(stand_in)
    MODEL.write(stream, {"summary": model.summary(), "model": writer.node(model)}, writer.arrays)


def _identity(extractor: Extractor) -> tuple[str, str]:
    return type(extractor).__name__, json.dumps(plain_settings(extractor), sort_keys=True)
