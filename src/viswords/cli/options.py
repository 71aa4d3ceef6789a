"""Options that several commands share."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from viswords.errors import InputError, warn
from viswords.presets import PRESETS
from viswords.registry import EXTRACTORS
from viswords.settings import CHOICES, FLAGS, RUNTIME_OPTIONS, Settings, parse_size

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from viswords.data.labelled import Dataset
    from viswords.model.fitted import Model
    from viswords.runtime.context import Runtime

    _ParamType = click.ParamType[Any]
else:
    _ParamType = click.ParamType  # older versions of click take no type argument


class Parsed(_ParamType):
    """A value that `parse` reads, or one of a few plain `words`."""

    def __init__(self, form: str, parse: Callable[[str], Any], *words: str) -> None:
        self.name, self._parse, self._words = "|".join([form, *words]), parse, words

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if not isinstance(value, str):
            return value
        try:
            return value.lower() if value.lower() in self._words else self._parse(value.strip())
        except ValueError:
            self.fail(f"'{value}' is not of the form {self.name}.", param, ctx)


def listed(parse: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple(parse(part.strip()) for part in text.split(","))


# Working these out from the preset would import numba, and --help must be quick.
_OF_DEFAULT_PRESET = PRESETS["default"] | {"n_words": 3584, "kernel_map": "cbrt"}
_FEATURES = [name for name in EXTRACTORS if name != "precomputed"]


def _feature_names(text: str) -> tuple[str, ...]:
    names = listed(str)(text)
    if unknown := [name for name in names if name not in _FEATURES]:
        raise click.BadParameter(f"'{unknown[0]}' is not one of {', '.join(_FEATURES)}.")
    return names


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _setting(name: str, kind: Any, text: str) -> Callable[[Any], Any]:
    default = _OF_DEFAULT_PRESET.get(name, getattr(Settings, name))
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    if kind is None:
        kind = click.Choice(list(CHOICES[name]))
    text = text if default is None else f"{text}  [default: {shown}]"
    return click.option(FLAGS[name], name, type=kind, help=text, default=None)


def _switch(name: str, text: str) -> Callable[[Any], Any]:
    flag = FLAGS[name]
    return click.option(f"{flag}/--no-{flag[2:]}", name, default=None, help=text)


_COUNT = Parsed("N", int)
weights_option = click.option(
    "--weights",
    metavar="NAME|DIR",
    help="A network's weights: a name on huggingface.co, or a folder.",
)
seed_option = _setting("random_state", _COUNT, "The random seed.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

split_option = _together(
    click.option("--split", metavar="NAME", help="The part of a VOC root, folder or table."),
    click.option(
        "--images",
        metavar="DIR",
        help="The folder with a table's images.  [default: the table's, or one beside it]",
    ),
)
data_options = _together(
    split_option,
    click.option(
        "--group-by",
        metavar="COLUMN|folder|none",
        help="Keep each patient or specimen on one side of every split.  "
        "[default: columns such as patient, slide, lesion or video; the subfolders of classes]",
    ),
)

model_options = _together(
    click.option(
        "--preset", type=click.Choice(list(PRESETS)), default="default",
        help="A named set of settings, which other options override. The defaults shown below "
        "are those of the default preset.",
    ),
    _setting("features", Parsed("NAME,...", _feature_names),
        f"The local descriptors, each with a vocabulary of its own: {', '.join(_FEATURES)}.",
    ),
    weights_option,
    _setting("max_size", Parsed("N", int, "none"), "Shrink to this longest side."),
    _setting("intensity_range", Parsed("LOW,HIGH", listed(float)),
        "The stored values of black and white, instead of each image's own.",
    ),
    _setting("bands", Parsed("N,N,...", listed(int)),
        "Use only these bands, numbered from 1. Three act as red, green and blue, and one as grey.",
    ),
    _switch("colour", "Add or remove the vocabulary of colours."),
    _setting("symmetry", None, "Give one answer for mirrored, or also turned, images."),
    _setting(
        "encoding", None,
        "How descriptors are summed up. --keep and --topics apply only to a histogram.",
    ),
    _switch("position", "For vlad and fisher: follow each descriptor with its position."),
    _setting("pca", Parsed("N", int, "none"), "Project descriptors to N values."),
    _setting("n_words", _COUNT, "The words of all the vocabularies together."),
    _switch("exact", "Use textbook k-means, and no shortlists."),
    _setting("grid", Parsed("N,N,...", listed(int)), "Cells a side, at each level."),
    _setting("weighting", None, "How counts are weighted."),
    _setting("kernel_map", None, "How frequencies become the vector."),
    _setting("classifier", None, "A linear SVM, or nearest neighbours."),
    _setting("C", Parsed("C", float, "auto"), "The SVM's cost of an error."),
    _setting("n_neighbours", Parsed("K", int, "auto"), "The k of kNN."),
    seed_option,
)  # fmt: skip

shrinking_options = _together(
    _setting("keep", Parsed("N|P%", parse_size, "auto"), "Keep only the best words."),
    _setting("rank_by", None, "What makes a word good."),
    _setting("n_topics", Parsed("N", int, "auto"), "Merge the words into topics."),
    _setting("topics_by", None, "What makes words alike."),
)

jobs_option = click.option("--jobs", "n_jobs", type=_COUNT, help="Threads.  [default: all cores]")
running_options = _together(
    jobs_option,
    click.option("--no-cache", is_flag=True, help="Neither read nor write the on-disk cache."),
    click.option("--scheduler", metavar="ADDRESS", help="Spread images over a Dask cluster."),
)
runtime_options = _together(
    running_options,
    click.option("--device", metavar="cpu|cuda", help="Where a pretrained network runs."),
)
scratch_option = click.option(
    "--scratch",
    metavar="DIR",
    help="Where encoded images wait if they outgrow memory.  [default: the temporary folder]",
)


def output_option(metavar: str, text: str, **more: Any) -> Callable[[Any], Any]:
    more.setdefault("required", "default" not in more)
    return click.option("-o", "--output", metavar=metavar, help=text, **more)


def chosen_settings(options: dict[str, Any]) -> dict[str, Any]:
    names = Settings.__dataclass_fields__
    return {name: options[name] for name in names if options.get(name) is not None}


def settings_from(options: dict[str, Any]) -> Settings:
    settings = Settings.of(**chosen_settings(options))
    for name, needs, is_met in (
        ("rank_by", "--keep", settings.keep is not None),
        ("topics_by", "--topics", settings.n_topics is not None),
        ("n_neighbours", "--classifier knn", settings.classifier == "knn"),
        ("C", "--classifier svm", settings.classifier == "svm"),
    ):
        if options.get(name) is not None and not is_met:
            warn(f"{FLAGS[name]} has no effect without {needs}.")
    return settings


def dataset_from(data: str, options: dict[str, Any]) -> Dataset:
    from viswords.data.sources import load_dataset

    return load_dataset(
        data, split=options["split"], group_by=options["group_by"], images=options["images"]
    )


def test_dataset_from(data: str, options: dict[str, Any], model: Model) -> Dataset:
    """Grouped as the training data was, if that can be done and nothing else is asked for."""
    asked = model.training.get("group_by")
    if "folder" in model.training.get("grouped_by", ()) and Path(data).is_dir():
        asked = "folder"  # test data is not split, so one subfolder in a class is a group too
    if options["group_by"] is None and asked:
        with contextlib.suppress(InputError):
            return dataset_from(data, options | {"group_by": asked})
    return dataset_from(data, options)


def chosen_runtime(options: dict[str, Any]) -> dict[str, Any]:
    chosen = {name: options[name] for name in RUNTIME_OPTIONS if name in options}
    return {"cache": not options.get("no_cache"), "progress": True} | chosen


def runtime_from(options: dict[str, Any]) -> AbstractContextManager[Runtime]:
    from viswords.runtime.context import open_runtime

    return open_runtime(**chosen_runtime(options))
