"""Choosing how many words or topics to keep, by validation inside the training images."""

import logging

import numpy as np

from viswords.settings import Settings, count_of
from viswords.training.fitting import held_out_scores
from viswords.training.seeding import rng_for
from viswords.training.workshop import Trial, Workshop
from viswords.validation.metrics import headline_score
from viswords.validation.splits import make_folds

_SHARES = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
_FOLDS = 3
_AS_GOOD = 0.005


def choose_size(shop: Workshop, settings: Settings) -> tuple[Settings, dict[str, float]]:
    """Replace "auto" by the smallest size that scores within half a point of the best.

    Also give each size's score. No shrinking at all is one of the candidates.
    """
    name = "keep" if settings.keep == "auto" else "n_topics"
    most = settings.n_words
    if name == "n_topics" and settings.keep is not None:
        most = count_of(settings.keep, most, "keep")
    least = int(settings.n_topics or 1) if name == "keep" else 1
    sizes = sorted({size for share in _SHARES if least <= (size := round(most * share)) < most})
    candidates = {size: settings.replace(**{name: size}) for size in sizes}
    candidates[most] = settings.replace(**{name: None})

    labels = shop.dataset.labels
    folds = make_folds(labels, shop.groups, _FOLDS, rng_for(settings, "size"), f"{name}='auto'")
    trials = [Trial(chosen, train) for chosen in candidates.values() for train, _ in folds]
    shop.prepare([*trials, Trial(candidates[most], np.arange(len(labels)))])
    tests = [test[shop.readable[test]] for _, test in folds] * len(candidates)
    scores = []
    with shop.runtime.progress("Choosing a size", len(trials)) as advance:
        for trial, test in zip(trials, tests, strict=True):
            scores.append(headline_score(labels.take(test), held_out_scores(shop, trial, test)))
            advance(1)
    means = dict(
        zip(candidates, np.reshape(scores, (-1, _FOLDS)).mean(axis=1).tolist(), strict=True)
    )
    chosen = min(size for size, mean in means.items() if mean >= max(means.values()) - _AS_GOOD)
    curve = ", ".join(f"{size:,}: {mean:.1%}" for size, mean in means.items())
    logging.getLogger("viswords").info(f"Chose the size {chosen:,} of {most:,}, from {curve}.")
    return candidates[chosen], {str(size): mean for size, mean in means.items()}
