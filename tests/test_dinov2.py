"""With a tiny network of random weights, so that nothing is downloaded."""

import json

import numpy as np
import pytest
from pictures import colour_picture, textures
from scipy.spatial.distance import cdist

import viswords as vw
from viswords.vocabulary.torch_search import nearest_on

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def save_network(folder, seed):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 56}
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return save_network(tmp_path_factory.mktemp("weights"), 0)


def test_descriptors_are_the_networks_patch_tokens(weights):
    image = colour_picture(shape=(28, 56))
    image[:2] = np.array([0, 255])[:, None, None]  # so that the intensity rule changes nothing
    normalised = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    network = transformers.Dinov2Model.from_pretrained(weights)
    tokens = network(torch.tensor(normalised).permute(2, 0, 1)[None].float()).last_hidden_state[
        0, 1:
    ]
    found = vw.DINOv2(str(weights), n_patches=8).extract(image)
    np.testing.assert_allclose(
        found.descriptors, torch.nn.functional.normalize(tokens).detach(), atol=1e-4
    )
    assert found.xy[[0, 1, 4]].tolist() == [[6.5, 6.5], [20.5, 6.5], [6.5, 20.5]]


@pytest.mark.parametrize("device", DEVICES)
def test_the_search_through_pytorch_is_exact(device):
    points, words = (np.random.default_rng(n).normal(50, 1, (n, 9)).astype("f4") for n in (400, 70))
    np.testing.assert_array_equal(
        nearest_on(device, points, words), cdist(points, words).argmin(axis=1)
    )


@pytest.mark.parametrize("device", [None, *DEVICES])
@pytest.mark.parametrize("options", [{"keep": 0.5, "n_topics": 6}, {"encoding": "vlad"}])
def test_shrinking_and_explanations_work_on_tokens(weights, device, options, tmp_path):
    images, labels = textures(4)
    fitted = vw.ImageClassifier(
        features="dinov2", weights=weights, n_words=24, device=device, **options
    )
    fitted.fit(images, labels).save(tmp_path / "m")
    loaded = vw.load(tmp_path / "m")
    np.testing.assert_allclose(
        loaded.decision_function(images), fitted.decision_function(images), atol=0.05
    )
    found = loaded.explain(images[0])
    assert found.shares.sum() + found.constant == pytest.approx(found.score, abs=1e-3)


def test_a_model_follows_its_weights_and_refuses_others(run, weights, train_folder, tmp_path):
    run(
        "train",
        train_folder,
        "-o",
        tmp_path / "m",
        "--features",
        "dinov2",
        "--weights",
        weights,
        "--words",
        9,
    )
    assert json.loads(run("info", tmp_path / "m", "--json").stdout)["descriptor"]["weights_digest"]
    predict = "predict", tmp_path / "m", train_folder / "down"
    assert (
        run(*predict, "--weights", save_network(tmp_path / "same", 0)).stdout
        == run(*predict).stdout
    )
    assert (
        "not the weights"
        in run(*predict, "--weights", save_network(tmp_path / "other", 1), status=1).stderr
    )


@pytest.mark.parametrize(
    ("device", "message"), [("cuda:99", "no GPU"), ("tpu", "cpu, cuda"), ("cpu", "only to")]
)
def test_devices_that_cannot_be_used(device, message, run, train_folder, tmp_path):
    assert (
        message
        in run("train", train_folder, "-o", tmp_path / "m", "--device", device, status=1).stderr
    )
