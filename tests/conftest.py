import subprocess
import sys

import pytest
from click.testing import CliRunner
from pictures import write_classes

import viswords as vw
from viswords.cli.main import viswords


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("VISWORDS_CACHE_DIR", str(folder))
    monkeypatch.setenv("MPLBACKEND", "agg")
    return folder


@pytest.fixture(scope="session")
def train_folder(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("train"), 10)


@pytest.fixture(scope="session")
def test_folder(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("test"), 4, first_seed=100)


@pytest.fixture(scope="session")
def classifier(train_folder):
    return vw.ImageClassifier(n_words=200, cache=False).fit(train_folder)


@pytest.fixture(scope="session")
def model_file(classifier, tmp_path_factory):
    classifier.save(path := tmp_path_factory.mktemp("model") / "model.vw")
    return path


@pytest.fixture
def run():
    """Run a command in this process, and check its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(viswords, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def start():
    """Start a command as a process of its own."""
    started = []

    def popen(*arguments, **options):
        command = [sys.executable, "-m", "viswords", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes | options))
        return started[-1]

    yield popen
    for process in started:
        with process:
            process.kill()
