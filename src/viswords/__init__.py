"""Small, fast, explainable image classifiers from bags of visual words."""

import importlib
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that a command imports only what it needs.
_HOMES = {
    "BagOfWords": "estimators.bag_of_words",
    "DINOv2": "features.dinov2",
    "DenseSIFT": "features.dense_sift",
    "Dataset": "data.labelled",
    "Extractor": "features.base",
    "Features": "features.base",
    "ImageClassifier": "estimators.image_classifier",
    "ImageIndex": "search.index",
    "InputError": "errors",
    "SIFT": "features.sift",
    "SURF": "features.surf",
    "ViswordsWarning": "errors",
    "Vocabulary": "estimators.vocabulary",
    "WordSelector": "estimators.word_selector",
    "WordTopics": "estimators.word_topics",
    "cocluster": "words.coclustering",
    "compare": "experiments.comparison",
    "load": "estimators.image_classifier",
    "load_dataset": "data.sources",
    "plot_comparison": "report.figures",
    "plot_confusion": "report.figures",
    "plot_explanation": "report.explanation_figures",
    "plot_hits": "report.contact_sheet",
    "plot_strips": "report.figures",
    "plot_topic_blocks": "report.figures",
    "rank_words": "estimators.ranking",
    "reproduce": "experiments.reproduction",
    "split": "validation.split_tables",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'viswords' has no attribute '{name}'")
    return getattr(importlib.import_module(f"viswords.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
