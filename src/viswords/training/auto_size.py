"""Choosing how many words or topics to keep, by validation inside the training images."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from viswords.features.catalogue import name_of
from viswords.runtime.seeding import rng_for
from viswords.settings import count_of
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.training.trial import Trial
from viswords.training.vocabularies import learn_vocabularies, take_samples
from viswords.validation import metrics
from viswords.validation.fold_count import fold_count
from viswords.validation.splits import Split, make_folds

_SHARES = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
_FOLDS = 3
_AS_GOOD = 0.005
_log = logging.getLogger("viswords")


def choose_size(corpus: Corpus, trial: Trial) -> tuple[Trial, dict[str, object]]:
    """Replace "auto" by the smallest size that scores within half a point of the best.

    No shrinking at all is one of the candidates. For `keep`, whole vocabularies that add nothing
    go first. Also give facts for the model's summary.
    """
    settings = trial.settings
    name = "keep" if settings.keep == "auto" else "n_topics"
    rng = rng_for(settings.random_state, "size")
    n_folds = fold_count(corpus.dataset, corpus.groups, _FOLDS)
    folds = make_folds(corpus.dataset.labels, corpus.groups, n_folds, rng, f"{name}='auto'")

    whole, most, best_so_far = _with(trial, name, None), settings.n_words, 0.0
    facts: dict[str, object] = {}
    if name == "n_topics" and settings.keep is not None:
        most = count_of(settings.keep, most, "keep")
    least = int(settings.n_topics or 1) if name == "keep" else 1
    if name == "keep" and len(corpus.extractors) > 1:
        words = _words_by_extractor(corpus, whole)
        whole, best_so_far = _without_idle_vocabularies(corpus, whole, folds, words, least)
    if whole.without:
        most = sum(count for at, count in words.items() if at not in whole.without)
        whole = _with(whole, name, most)
        idle = [corpus.extractors[at] for at in whole.without]
        facts["left_out"] = list(map(name_of, idle))
        kinds = " and ".join(each.sees or name_of(each) for each in idle)
        _log.info(f"Left out the words for {kinds}, which added nothing.")

    sizes = sorted({size for share in _SHARES if least <= (size := round(most * share)) < most})
    candidates = {size: _with(whole, name, size) for size in sizes} | {most: whole}
    scores = _cross_validate(corpus, list(candidates.values()), folds)
    means = dict(zip(candidates, scores, strict=True))
    enough = min(max(best_so_far, *scores) - _AS_GOOD, max(scores))
    chosen = min(size for size, mean in means.items() if mean >= enough)
    curve = ", ".join(f"{size:,}: {mean:.1%}" for size, mean in means.items())
    _log.info(f"Chose the size {chosen:,} of {most:,}, from {curve}.")
    facts["score_by_size"] = {str(size): mean for size, mean in means.items()}
    return candidates[chosen], facts


def _with(trial: Trial, name: str, size: int | None) -> Trial:
    return dataclasses.replace(trial, settings=trial.settings.replace(**{name: size}))


def _words_by_extractor(corpus: Corpus, trial: Trial) -> dict[int, int]:
    """By the extractor's position, for those whose words are counted."""
    samples = take_samples(corpus, trial.settings, trial.train)
    channels = learn_vocabularies(corpus, trial.settings, samples)
    positions = {id(extractor): at for at, extractor in enumerate(corpus.extractors)}
    return {positions[id(c.extractor)]: c.encoder.n_words for c in channels if c.encoder.has_counts}


def _without_idle_vocabularies(
    corpus: Corpus, trial: Trial, folds: Sequence[Split], words: dict[int, int], least: int
) -> tuple[Trial, float]:
    """Leave out one at a time, the largest that can be spared first. Also give the best score."""
    [best] = _cross_validate(corpus, [trial], folds)
    while True:
        left = sorted(set(words) - set(trial.without), key=lambda at: -words[at])
        spare = [at for at in left if sum(words[other] for other in left if other != at) >= least]
        fewer = [dataclasses.replace(trial, without=(*trial.without, at)) for at in spare]
        scores = _cross_validate(corpus, fewer, folds)
        best = max([best, *scores])
        as_good = [each for each, s in zip(fewer, scores, strict=True) if s >= best - _AS_GOOD]
        if not as_good:
            return trial, best
        trial = as_good[0]


def _cross_validate(corpus: Corpus, candidates: list[Trial], folds: Sequence[Split]) -> list[float]:
    labels, scores = corpus.dataset.labels, []
    candidates = [dataclasses.replace(each, calibrated=False) for each in candidates]
    trials = [dataclasses.replace(each, train=train) for each in candidates for train, _ in folds]
    # The last trial is never finished. It gets the final model's rows made in the same pass.
    fits = fit_many(corpus, [*trials, *candidates[-1:]])
    for (_, held_out), fitted in zip([*folds] * len(candidates), fits, strict=False):
        test = corpus.readable_of(held_out)
        answers = fitted.answers(test)
        scores.append(metrics.score(metrics.usual_score(labels), labels.take(test), answers))
    fits.close()
    return [float(row.mean()) for row in np.reshape(scores, (-1, len(folds)))]
