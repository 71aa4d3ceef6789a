import html
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from pictures import textures, write_classes
from scipy.stats import mannwhitneyu

import viswords as vw
from viswords.data.labelled import Dataset, Labels
from viswords.data.sources import as_dataset
from viswords.experiments import ranking_protocol, topics_protocol
from viswords.experiments.methods import Shrinking, with_controls
from viswords.experiments.summary import summarise
from viswords.experiments.verdicts import verdict_on
from viswords.report.comparison_figures import comparison_sheet
from viswords.report.result_tables import class_table, results_key, results_table
from viswords.report.score_table import score_table
from viswords.runtime.context import Runtime
from viswords.settings import METHODS, Settings
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.training.word_counts import word_counts
from viswords.validation import metrics


def literal_f1(counts, positive, held_out, k):
    said = []
    for row in counts[held_out]:
        distances = np.linalg.norm(counts[~held_out] - row, axis=1)
        said.append(positive[~held_out][np.argsort(distances)[:k]].sum() > k / 2)
    return 2 * np.sum(said & positive[held_out]) / (np.sum(said) + positive[held_out].sum())


def test_the_topics_protocol_votes_on_plain_counts_and_on_unit_length():
    # Images of many sizes have many totals, so that the scalings disagree.
    batches = [textures(2, 10 * side, (side, side)) for side in (30, 38, 47, 60, 75, 90)]
    images = [image for batch, _ in batches for image in batch]
    data = as_dataset(images, np.concatenate([labels for _, labels in batches]))
    settings = Settings.of(
        features="dense-sift", n_words=30, grid=(1,), classifier="knn", n_neighbours=5
    )
    held_out, everything = np.arange(36) % 2 == 1, Shrinking("all", 30)
    tasks = {at: np.ones(36, bool) for at in range(3)}
    with Corpus(data, settings, Runtime()) as corpus:
        found = topics_protocol._score_fold(corpus, settings, [everything], held_out, tasks)
        [fitted] = fit_many(corpus, [everything.paper_trial(settings, np.flatnonzero(~held_out))])
        counts = word_counts(corpus, fitted.channels, np.arange(36)).toarray().astype(float)
    expected = [
        [[literal_f1(scaled, positive, held_out, 5) for positive in data.labels.indicator.T]]
        for scaled in (counts, counts / np.linalg.norm(counts, axis=1, keepdims=True))
    ]
    assert expected[0] != expected[1]
    np.testing.assert_allclose(found, expected)


AHEAD, BEHIND, LEVEL = [0.05, 0.051, 0.052], [-0.05, -0.051, -0.052], [0.001, 0, -0.001]
NOISY = [0.1, -0.05, 0.02]


@pytest.mark.parametrize(
    ("leads", "verdict"),
    [
        ([AHEAD, AHEAD, NOISY], "held"),
        ([AHEAD, AHEAD, BEHIND], "partly held"),
        ([AHEAD, LEVEL, LEVEL], "partly held"),
        ([AHEAD, *[LEVEL] * 30], "not held"),
        ([BEHIND, BEHIND, NOISY], "not held"),
        ([NOISY, NOISY], "undecided"),
        ([[0, 0, 0]], "undecided"),
        ([[0.3]], "undecided"),
    ],
)
def test_verdicts(leads, verdict):
    pairs = [({"scores": each}, {"scores": [0] * len(each)}) for each in leads]
    assert verdict_on("it helps.", pairs, 0.5)["verdict"] == verdict


@pytest.mark.parametrize("n_folds", range(2, 7))
def test_mann_whitney_is_given_only_if_the_folds_could_pass_it(n_folds):
    low, high = list(range(n_folds)), list(range(10, 10 + n_folds))
    best_p = mannwhitneyu(low, high).pvalue
    rows = ranking_protocol._with_significance([{"scores": low}, {"scores": high}])
    assert rows[1]["mann_whitney_p"] == (best_p if best_p < 0.05 else None)


def recorded_command(page):
    return shlex.split(html.unescape(re.search(r"<code>viswords (.*)</code>", page)[1]))


def test_a_protocols_page_leads_with_verdicts_and_its_command_repeats_it(
    run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_classes(Path("my data"), 16, shape=(100, 100))
    options = {"words": [40], "sizes": [0.25, 20], "folds": 2, "weightings": ["tf-idf"]}
    findings = vw.reproduce("ranking", "my data", "out", quick=True, random_state=3, **options)
    page = html.unescape(Path("out/report.html").read_text())
    assert page.index(findings.verdicts[-1]["evidence"]) < page.index("<img") < page.index("<table")
    assert "my data: 48 images in 3 classes" in page and "Informatica 41, 333-347" in page
    assert "SIFT, 40 words, tf-idf, SVM" in page and "chang (dropped)" not in page
    assert "Mann-Whitney p" not in page and "could never pass" in page
    assert all(Path("out", link).is_file() for link in re.findall(r'href="([^"]*)', page))
    assert Path("out/results.pdf").read_bytes().startswith(b"%PDF")

    printed = run(*recorded_command(page)).stdout
    again = json.loads(Path("out/results.json").read_text())
    assert again["results"] == findings.results and again["provenance"]["seed"] == 3
    assert printed.startswith(findings.verdict_lines()[0][:40])


def test_a_comparisons_page_records_what_was_typed(run, train_folder, tmp_path):
    typed = "compare", train_folder, "--words", 20, "--sizes", "25%", "--folds", 2, "--seed", 7
    typed += "--methods", "topics-images", "-o", tmp_path / "o ut"
    assert run(*typed).stdout.count("<- use") == 1
    page = (tmp_path / "o ut/report.html").read_text()
    assert recorded_command(page) == list(map(str, typed))
    assert page.index("Recommended: ") < page.index("<img") and "<dd>7</dd>" in page
    assert page.count('<tr class="recommended') == 1
    assert "doi:10.5220" in page and "Informatica" not in page


def test_each_method_has_a_panel_with_its_controls():
    rng = np.random.default_rng(0)
    rows = summarise({each: rng.random(3) for each in with_controls(METHODS, [5, 10], 50)}, 0.5)
    figure = comparison_sheet({"": rows}, "accuracy")
    assert len(figure.axes) == len(METHODS) and len({ax.get_ylim() for ax in figure.axes}) == 1
    for ax, method in zip(figure.axes, METHODS, strict=True):
        assert len(ax.get_legend_handles_labels()[1]) == 4
        expected = [100 * row["mean"] for row in rows if row["method"] == method]
        assert expected in [list(line.get_ydata()) for line in ax.lines]


def literal_voc_average_precision(positive, scores):
    """As the development kit does it."""
    ordered = positive[np.argsort(-scores)]
    hits = np.cumsum(ordered)
    precisions = hits / np.arange(1, len(hits) + 1)
    return np.mean([precisions[10 * hits >= level * hits[-1]].max() for level in range(11)])


@pytest.mark.parametrize("seed", range(20))
def test_vocs_average_precision_is_the_development_kits(seed):
    rng = np.random.default_rng(seed)
    positive, scores = rng.random((40, 3)) < 0.3, rng.random((40, 3))
    unsure = ~positive & (rng.random((40, 3)) < 0.2)
    expected = [
        literal_voc_average_precision(positive[counts, at], scores[counts, at])
        for at, counts in enumerate(~unsure.T)
    ]
    found = metrics.voc_average_precisions(Labels(tuple("abc"), positive, True, unsure), scores)
    assert found == pytest.approx(expected)


def test_only_voc_data_gets_vocs_average_precision():
    images, labels = textures(6, shape=(33, 33))
    plain = as_dataset(
        images, [{each, "even" if at % 2 else "odd"} for at, each in enumerate(labels)]
    )
    marks = plain.labels.classes, plain.labels.indicator, True, np.zeros((18, 5), bool)
    voc = Dataset(images, Labels(*marks))
    result = vw.compare(voc, methods=[], sizes=9, folds=2, n_words=20)
    assert "VOC's 11-point %" in results_table(result.results)[0]
    assert "11 levels of recall" in results_key(result.results, result.scoring)

    summaries = [
        vw.ImageClassifier(n_words=20).fit(voc.take(train)).evaluate(voc.take(test)).summary()
        for train, test in result.splits
    ]
    expected = np.mean([each[metrics.VOC_RANKED] for each in summaries])
    assert result[0][metrics.VOC_RANKED] == pytest.approx(expected, abs=1e-3)
    assert "VOC" in score_table(summaries[0])[-1][0] and "VOC" in class_table(summaries[0])[0][-1]
    train, test = result.splits[0]
    other = vw.ImageClassifier(n_words=20).fit(plain.take(train)).evaluate(plain.take(test))
    assert "voc" not in json.dumps(other.summary())
