"""The first stages of fitting: a sample of each extractor's descriptors, and its vocabulary."""

import dataclasses
import math

import numpy as np

from viswords.encoders.channel import Channel, Channels
from viswords.encoders.sampling import Sample, SampleSettings, sample_descriptors
from viswords.errors import InputError
from viswords.features.base import Extractor
from viswords.features.precomputed import note_packed_bits
from viswords.settings import EncoderSettings, Settings, apportion
from viswords.training.corpus import Corpus
from viswords.vocabulary.seeds import distinct_rows

_FEWEST_SAMPLES = 150_000
_SAMPLES_PER_WORD, _SAMPLES_PER_OWN_WORD = 25, 500

Samples = tuple[Sample, ...]
"""One for each of a corpus's extractors."""


def take_samples(
    corpus: Corpus, settings: Settings, images: np.ndarray, strict: bool = False
) -> Samples:
    """With `strict`, an unreadable image is an error, rather than left for a later pass to name."""
    plans = _encoder_settings(corpus.extractors, settings)
    shares = [extractor.word_share for extractor in corpus.extractors]
    if settings.n_samples:
        sizes = tuple(math.ceil(settings.n_samples * share / sum(shares)) for share in shares)
    else:
        most_words = settings.n_words * max(shares) / sum(shares)
        largest = max(_FEWEST_SAMPLES, _SAMPLES_PER_WORD * most_words)
        sizes = tuple(math.ceil(largest * share / max(shares)) for share in shares)
    # An extractor that has no share in the words sets its own number of them.
    sizes = tuple(
        size or _SAMPLES_PER_OWN_WORD * plan.n_words
        for size, plan in zip(sizes, plans, strict=True)
    )
    skip_flat = EncoderSettings.of(settings).encoder.skips_flat_patches
    sampling = SampleSettings(sizes, settings.position, skip_flat, settings.random_state)
    return corpus.once(_sample, sampling, settings.per_class_vocabulary, images, strict)


def learn_vocabularies(corpus: Corpus, settings: Settings, samples: Samples) -> Channels:
    """Of several extractors, one that finds little gets fewer words, or is left out."""
    plans = _encoder_settings(corpus.extractors, settings)
    learned = [
        corpus.once(learn_vocabulary, at, sample, plan)
        for at, (sample, plan) in enumerate(zip(samples, plans, strict=True))
        if plan.n_words and (len(samples) == 1 or sample.descriptors.any())
    ]
    if not learned:
        raise InputError(
            "Every image is blank, so there are no distinct descriptors to learn words from. "
            "If they do not look blank, check --range."
        )
    return tuple(learned)


def learn_vocabulary(
    corpus: Corpus, position: int, sample: Sample, settings: EncoderSettings
) -> Channel:
    extractor, runtime = corpus.extractors[position], corpus.runtime
    if len(corpus.extractors) > 1:
        settings = _within_reach(settings, sample)
    with runtime.progress("Learning the vocabulary", None):
        encoder = settings.encoder.fit(sample, settings, runtime)
    return Channel(extractor, encoder)


def _encoder_settings(
    extractors: tuple[Extractor, ...], settings: Settings
) -> list[EncoderSettings]:
    shared = EncoderSettings.of(settings)
    shared.encoder.check_settings(shared)
    sizes = apportion(settings.n_words, [extractor.word_share for extractor in extractors])
    return [
        extractor.encoder_settings(dataclasses.replace(shared, n_words=size))
        for extractor, size in zip(extractors, sizes, strict=True)
    ]


def _within_reach(settings: EncoderSettings, sample: Sample) -> EncoderSettings:
    """Settings that are meant for all the extractors may ask too much of one."""
    n_distinct = len(distinct_rows(sample.descriptors, settings.n_words, np.random.default_rng(0)))
    n_words = max(n_distinct, len(sample.bounds) - 1)
    pca = settings.pca and min(settings.pca, sample.descriptors.shape[1])
    return dataclasses.replace(settings, n_words=n_words, pca=pca)


def _sample(
    corpus: Corpus, settings: SampleSettings, per_class: bool, images: np.ndarray, strict: bool
) -> Samples:
    sources = [images]
    if per_class:
        sources = [images[inside] for inside in corpus.dataset.labels.indicator[images].T]
        sources = [source for source in sources if len(source)]
    sizes = tuple(-(-size // len(sources)) for size in settings.sizes)
    found = [
        sample_descriptors(
            [corpus.dataset.images[at] for at in source.tolist()], corpus.reader, corpus.extractors,
            dataclasses.replace(settings, sizes=sizes), corpus.runtime, strict,
        )
        for source in sources
    ]  # fmt: skip
    samples = tuple(Sample.of(each) for each in zip(*found, strict=True))
    if not any(len(sample.descriptors) for sample in samples):
        raise InputError(
            "No image gave any descriptors: they are blank, or their shorter side is less than "
            "one patch. Use larger images, a larger --max-size, or other features."
        )
    if not corpus.extractors[0].needs_pixels:
        note_packed_bits(samples[0].descriptors)
    return samples
