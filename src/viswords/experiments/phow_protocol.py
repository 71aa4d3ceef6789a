"""Chang et al., section 4.2: their ranking against mutual information, on VLFeat's recipe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viswords.errors import InputError
from viswords.experiments.methods import with_controls
from viswords.experiments.protocol import (
    Findings,
    Study,
    announce,
    draw_two_parts,
    score_shrinkings,
)
from viswords.experiments.verdicts import against, verdict_on
from viswords.settings import Settings, count_of


@dataclass(frozen=True)
class PhowProtocol:
    words: Sequence[int] = (256, 512, 1024, 2048, 4096)
    sizes: Sequence[float] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)

    @classmethod
    def quick(cls) -> PhowProtocol:
        return cls((256,), (0.1, 0.5))

    def run(self, study: Study) -> Findings:
        if study.dataset.labels.multilabel:
            raise InputError("The phow protocol needs one label an image, as in Caltech-101.")
        study, train, test = draw_two_parts(study, 15, 15, np.random.default_rng(study.seed))
        findings = Findings("Ranking dense words (Chang et al. 2017)", "accuracy", ("words",))
        findings.notes.append(
            f"One split of {len(train):,} training and {len(test):,} test images, as in the paper, "
            "so there are no intervals. The paper prints no table here: on Caltech-101 its plot "
            "spans 56% to 70%, and VLFeat reports 65% with 600 words."
        )
        for n_words in self.words:
            panel = {"words": n_words}
            announce(panel)
            settings = Settings.of("phow", n_words=n_words, exact=True, random_state=study.seed)
            sizes = [count_of(size, n_words, "a size") for size in self.sizes]
            shrinkings = with_controls(
                ("chang", "chang (dropped)", "mi", "mi (dropped)"), sizes, n_words
            )
            with study.corpus(settings) as corpus:
                rows = score_shrinkings(study, corpus, settings, shrinkings, [(train, test)])
            findings.results.extend(panel | row for row in rows)
        for claim, rival in {
            "ranked words beat as many words chosen by mutual information.": "mi",
            "ranked words beat as many random words, and k-means of that size.": None,
        }.items():
            experiments = findings.by_panel().values()
            pairs = [pair for rows in experiments for pair in against(rows, "chang", rival)]
            findings.verdicts.append(verdict_on(claim, pairs, len(test) / len(train)))
        return findings
