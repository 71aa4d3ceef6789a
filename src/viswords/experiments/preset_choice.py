"""Which presets a comparison can run, and with what settings."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np

from viswords.data.labelled import Dataset
from viswords.data.pixels import ImageSource, PixelRule
from viswords.data.runner import ImageJob, map_images
from viswords.errors import InputError, MissingExtraError, warn
from viswords.features.catalogue import extractors_for, relocated
from viswords.features.network import Network
from viswords.presets import PRESETS
from viswords.registry import EXTRACTORS
from viswords.runtime.context import Runtime
from viswords.settings import Settings, check_choice

type PresetsLike = bool | str | Iterable[str]
"""Some presets' names, or True or "all" for those that are installed."""

_IMAGES_TO_MEASURE = 5
_MOST_UNSHRUNK_PIXELS = 2_000_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A preset with the user's settings, and the runtime that suits it."""

    settings: Settings
    runtime: Runtime


def named_presets(presets: PresetsLike) -> list[str] | None:
    """None stands for all that can run."""
    if presets is True or (isinstance(presets, str) and presets == "all"):
        return None
    if isinstance(presets, str):
        presets = [name.strip() for name in presets.split(",")]
    names = list(presets) if isinstance(presets, Iterable) else []
    if not names:
        raise InputError("presets must name at least one preset, or be True for all of them.")
    for name in names:
        check_choice("each of presets (--presets)", name, tuple(PRESETS))
    return list(dict.fromkeys(names))


def choose_candidates(
    named: list[str] | None, chosen: Mapping[str, object], dataset: Dataset, runtime: Runtime
) -> tuple[list[Candidate], dict[str, str]]:
    """Give the presets that can run, and why each other one cannot. A named one has to run."""
    names = named or list(PRESETS)
    if len(names) > 1 and chosen.get("features") is not None:
        raise InputError(
            "features (--features) would replace what tells the presets apart. Leave it out, or "
            "name one preset, such as --presets default."
        )
    # These options go to the networks alone. If there is none, they get their usual error.
    with_network = [name for name in names if _has_network(name, chosen.get("features"))] or names
    asks_for_network = chosen.get("weights") is not None or runtime.device not in (None, "cpu")

    candidates, refusals = [], {}
    for name in names:
        its_chosen, its_runtime = dict(chosen), runtime
        if name not in with_network:
            its_chosen["weights"], its_runtime = None, dataclasses.replace(runtime, device=None)
        try:
            settings = Settings.of(name, **its_chosen)
            # This imports a network's extra and fetches its weights, before any long work.
            relocated(extractors_for(settings), device=its_runtime.device)
            if not named and "max_size" not in chosen:
                _check_affordable(settings, dataset, runtime)
            candidates.append(Candidate(settings, its_runtime))
        except (InputError, MissingExtraError) as error:
            if named or (asks_for_network and name in with_network):
                raise
            refusals[name] = error
    if not candidates:
        raise refusals[names[0]]
    for name, refusal in refusals.items():
        warn(f"Skipped the {name} preset. {refusal}")
    return candidates, {name: str(refusal) for name, refusal in refusals.items()}


def _has_network(preset: str, features: object) -> bool:
    return any(
        issubclass(EXTRACTORS[each].load() if isinstance(each, str) else type(each), Network)
        for each in Settings.of(preset, features=features).feature_list
    )


def _check_affordable(settings: Settings, dataset: Dataset, runtime: Runtime) -> None:
    """A camera's photographs at full size would take a hundred times as long as when shrunk."""
    if settings.max_size is not None:
        return
    measure = functools.partial(_n_pixels, PixelRule(None, settings.intensity_range))
    images = dataset.images[:: -(-len(dataset) // _IMAGES_TO_MEASURE)]
    sizes = [outcome.result or 0 for outcome in map_images(measure, images, runtime, "")]
    if (usual := np.median(sizes)) > _MOST_UNSHRUNK_PIXELS:
        raise InputError(
            f"It does not shrink images, and these have about {usual / 1e6:.0f} megapixels, so it "
            "would take far longer than the others. Give --max-size, or name it in --presets."
        )


def _n_pixels(rule: PixelRule, job: ImageJob) -> int:
    height, width = rule.read(cast("ImageSource", job.image)).pixels.shape[:2]
    return int(height * width)
