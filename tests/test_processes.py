"""Helper processes change nothing but the time."""

import functools
import os
import time

import numpy as np
import pytest
from pictures import textures
from PIL import Image

import viswords as vw
from viswords.runtime import processes
from viswords.runtime.workers import open_threads

pytestmark = pytest.mark.portable


@pytest.fixture
def answers(monkeypatch):
    """Make every pass use a helper, and list what it answered."""
    monkeypatch.setattr(processes, "FEWEST_IMAGES", 1)
    monkeypatch.setattr(processes, "_QUICK_SECONDS", 1000)
    answers, try_task = [], processes._Helper.try_task

    def waiting_until_ready(helper, this_pass, task):
        for _ in range(2):
            if answer := try_task(helper, this_pass, task):
                answers.append(answer)
                return answer
            with helper._turn:
                pass
        return []

    monkeypatch.setattr(processes._Helper, "try_task", waiting_until_ready)
    return answers


def mapped(function, tasks, meanwhile=lambda helpers: None):
    with open_threads(2) as threads:
        helpers, results = processes.Helpers(threads), []
        try:
            for result in helpers.map(function, tasks, len(tasks)):
                results.append(result)
                meanwhile(helpers)
        finally:
            helpers.close()
    return results, [helper._process for helper in helpers._all]


def test_results_come_in_order_and_the_helper_ends(answers):
    results, [process] = mapped(sum, [[at, at] for at in range(40)])
    assert results == list(range(0, 80, 2)) and answers
    assert process.poll() is not None


def test_a_short_pass_starts_none():
    assert mapped(sum, [[1]] * 40) == ([1] * 40, [])


def test_a_users_code_stays_in_this_process(answers):
    assert mapped(lambda task: os.getpid(), [[1]] * 20) == ([os.getpid()] * 20, [])


def test_errors_and_warnings_are_raised_here(answers):
    with pytest.raises(ValueError, match="empty"):
        mapped(max, [[1]] * 30 + [[]])
    with pytest.warns(RuntimeWarning, match="divide"):
        results, _ = mapped(functools.partial(np.divide, 1), [[1]] * 30 + [[0]] * 4)
    assert answers and results[-1] == np.inf


def test_a_helper_that_dies_loses_nothing(answers):
    def kill(helpers):
        if answers:
            helpers._all[0]._process.kill()
            time.sleep(0.001)

    assert mapped(sum, [[at] for at in range(60)], kill)[0] == list(range(60))
    assert 0 < len(answers) < 50


def test_a_model_and_its_answers_do_not_depend_on_helpers(answers, tmp_path):
    images, labels = textures(12)
    paths = [tmp_path / f"{at}.png" for at in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    alone, helped = (
        vw.ImageClassifier(n_words=40, n_jobs=n_jobs, cache=False).fit(paths, labels)
        for n_jobs in (1, 2)
    )
    assert answers
    paths[-1].write_bytes(b"not an image")
    assert helped.classify(paths) == alone.classify(paths)
