"""Small, fast, explainable image classifiers from bags of visual words."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.4.0"

if TYPE_CHECKING:
    # A type checker sees only these, so it knows each name and refuses a misspelt one.
    from viswords.audit.checking import check as check
    from viswords.data.labelled import Dataset as Dataset
    from viswords.data.sources import load_dataset as load_dataset
    from viswords.errors import InputError as InputError
    from viswords.errors import ViswordsWarning as ViswordsWarning
    from viswords.estimators.bag_of_words import BagOfWords as BagOfWords
    from viswords.estimators.image_classifier import ImageClassifier as ImageClassifier
    from viswords.estimators.image_classifier import load as load
    from viswords.estimators.ranking import rank_words as rank_words
    from viswords.estimators.vocabulary import Vocabulary as Vocabulary
    from viswords.estimators.word_selector import WordSelector as WordSelector
    from viswords.estimators.word_topics import WordTopics as WordTopics
    from viswords.experiments.comparison import compare as compare
    from viswords.experiments.reproduction import reproduce as reproduce
    from viswords.features.base import Extractor as Extractor
    from viswords.features.base import Features as Features
    from viswords.features.colour import Colour as Colour
    from viswords.features.convnets import EfficientNet as EfficientNet
    from viswords.features.convnets import MobileNet as MobileNet
    from viswords.features.dense_sift import DenseSIFT as DenseSIFT
    from viswords.features.dinov2 import DINOv2 as DINOv2
    from viswords.features.patches import Patches as Patches
    from viswords.features.sift import SIFT as SIFT
    from viswords.features.surf import SURF as SURF
    from viswords.report.comparison_figures import plot_comparison as plot_comparison
    from viswords.report.contact_sheet import plot_hits as plot_hits
    from viswords.report.explanation_figures import plot_explanation as plot_explanation
    from viswords.report.figures import plot_confusion as plot_confusion
    from viswords.report.figures import plot_strips as plot_strips
    from viswords.report.figures import plot_topic_blocks as plot_topic_blocks
    from viswords.search.index import ImageIndex as ImageIndex
    from viswords.tiling.cutting import tiles as tiles
    from viswords.validation.split_tables import split as split
    from viswords.words.coclustering import cocluster as cocluster
else:
    # Names load on first use, so that a command imports only what it needs.
    _HOMES = {
        "BagOfWords": "estimators.bag_of_words",
        "Colour": "features.colour",
        "Patches": "features.patches",
        "MobileNet": "features.convnets",
        "EfficientNet": "features.convnets",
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
        "check": "audit.checking",
        "cocluster": "words.coclustering",
        "compare": "experiments.comparison",
        "load": "estimators.image_classifier",
        "load_dataset": "data.sources",
        "plot_comparison": "report.comparison_figures",
        "plot_confusion": "report.figures",
        "plot_explanation": "report.explanation_figures",
        "plot_hits": "report.contact_sheet",
        "plot_strips": "report.figures",
        "plot_topic_blocks": "report.figures",
        "rank_words": "estimators.ranking",
        "reproduce": "experiments.reproduction",
        "split": "validation.split_tables",
        "tiles": "tiling.cutting",
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'viswords' has no attribute '{name}'")
        return getattr(importlib.import_module(f"viswords.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
