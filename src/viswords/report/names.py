"""Methods, scores and experiments, in words."""

from collections.abc import Iterable, Mapping

from viswords.settings import METHODS

_METHODS = {
    "all": ("all words", "The whole vocabulary, not shrunk."),
    "kmeans": ("smaller k-means", "A new vocabulary of the smaller size, learned by k-means."),
    "random": ("random words", "Keeps words chosen at random."),
    "chang": (
        "Chang's ranking",
        "Keeps the words that belong to one class and are spread evenly over its images.",
    ),
    "mi": ("mutual information", "Keeps the words that say most about the label."),
    "frequency": ("frequency", "Keeps the commonest words."),
    "topics-images": (
        "topics by images",
        "Merges words that occur in the same images: Gupta and Bowden's co-clustering.",
    ),
    "topics-labels": ("topics by labels", "Merges words that occur in the same classes."),
    "topics-roles": (
        "topics by roles",
        "Merges words that occur in the same regions, speak for the same classes and look alike.",
    ),
}
_VARIANTS = {
    "(dropped)": (
        "others dropped",
        "Patches of the other words are lost, instead of going to the nearest kept word.",
    ),
    "(random start)": (
        "random start",
        "Topics start at random, instead of from groups of words that look alike.",
    ),
}
_VALUES = {
    "sift": "SIFT",
    "surf": "SURF",
    "svm": "SVM",
    "knn": "kNN",
    "for each category": "a codebook for each category",
    "one for all": "one codebook for all",
}


def base_method(method: str) -> str:
    """The method of which this is a variant, or else itself."""
    name, _, variant = method.partition(" ")
    return name if name in _METHODS and variant in _VARIANTS else method


def method_in_words(method: str) -> str:
    """A user's own method keeps its name."""
    return _described(method)[0]


def method_glossary(methods: Iterable[str]) -> dict[str, str]:
    """What each of these does, by its name in words."""
    return {name: meaning for name, meaning in map(_described, methods) if meaning}


def _described(method: str) -> tuple[str, str]:
    base = base_method(method)
    if base == method:
        return _METHODS.get(method, (method, ""))
    variant, meaning = _VARIANTS[method.partition(" ")[2]]
    return f"{_METHODS[base][0]}, {variant}", meaning


def shrinking_in_words(method: str, size: int) -> str:
    if method == "all":
        return f"all {size:,} words"
    if method == "kmeans":
        return f"a k-means vocabulary of {size:,} words"
    if method not in METHODS:
        return f"{method_in_words(method)} at size {size:,}"
    kind = "" if method.startswith("topics-") else "words kept by "
    return f"{size:,} {kind}{method_in_words(method)}"


def scoring_in_words(scoring: str) -> str:
    return scoring.replace("_", " ").replace("f1", "F1")


def average_precision_note(is_voc: bool) -> str:
    on_voc = (
        " VOC 2007's own is the mean of the best precisions at 11 levels of recall: compare only "
        "that one with figures published on VOC 2007."
    )
    return (
        "Average precision is the mean of the precisions at a class's own images, with no "
        f"interpolation, as in scikit-learn.{on_voc * is_voc}"
    )


def value_in_words(value: object) -> str:
    """One setting of a paper's experiment."""
    return f"{value:,}" if isinstance(value, int) else _VALUES.get(str(value), str(value))


def experiment_in_words(settings: Mapping[str, object]) -> str:
    return ", ".join(
        value_in_words(value) + " words" * (name == "words") for name, value in settings.items()
    )
