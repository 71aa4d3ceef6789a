"""Choosing how many words or topics to keep, by validation inside the training images."""

import logging

import numpy as np

from viswords.runtime.seeding import rng_for
from viswords.settings import Settings, count_of
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.training.trial import Trial
from viswords.validation import metrics
from viswords.validation.fold_count import fold_count
from viswords.validation.splits import make_folds

_SHARES = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
_FOLDS = 3
_AS_GOOD = 0.005


def choose_size(corpus: Corpus, settings: Settings) -> tuple[Settings, dict[str, float]]:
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

    labels, rng = corpus.dataset.labels, rng_for(settings.random_state, "size")
    n_folds = fold_count(corpus.dataset, corpus.groups, _FOLDS)
    folds = make_folds(labels, corpus.groups, n_folds, rng, f"{name}='auto'")
    trials = [Trial(chosen, train) for chosen in candidates.values() for train, _ in folds]
    # The last trial is never finished. It gets the final model's rows made in the same pass.
    fits = fit_many(corpus, [*trials, Trial(candidates[most], np.arange(len(labels)))])
    scores = []
    for (_, held_out), fitted in zip(folds * len(candidates), fits, strict=False):
        test = corpus.readable_of(held_out)
        scores.append(
            metrics.score(metrics.usual_score(labels), labels.take(test), fitted.answers(test))
        )
    fits.close()
    means = dict(
        zip(candidates, np.reshape(scores, (-1, n_folds)).mean(axis=1).tolist(), strict=True)
    )
    chosen = min(size for size, mean in means.items() if mean >= max(means.values()) - _AS_GOOD)
    curve = ", ".join(f"{size:,}: {mean:.1%}" for size, mean in means.items())
    logging.getLogger("viswords").info(f"Chose the size {chosen:,} of {most:,}, from {curve}.")
    return candidates[chosen], {str(size): mean for size, mean in means.items()}
