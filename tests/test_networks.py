"""With tiny networks of random weights, so that nothing is downloaded."""

import dataclasses
import hashlib
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from network_twins import convnet_twin, dinov2_twin
from safetensors.numpy import load_file
from tiny_networks import Tensors, save_convnet, save_dinov2, save_weights

from viswords.errors import InputError, MissingExtraError
from viswords.networks import session, weights
from viswords.networks.convnet import ConvNet
from viswords.networks.dinov2 import _quantise, load_dinov2
from viswords.networks.graph import Array, Floats, Graph

MOBILENET = weights.DEFAULT_WEIGHTS["mobilenet"]


def noise(height: int, width: int) -> Floats:
    return np.random.default_rng(height).random((height, width, 3), np.float32)


def rewrite(folder: Path, edit: Callable[[Tensors], object] = len, **settings: object) -> str:
    config = json.loads((folder / "config.json").read_text())
    tensors = load_file(folder / "model.safetensors")
    edit(tensors)
    return str(save_weights(folder, config | settings, tensors))


@pytest.fixture
def network(tmp_path: Path) -> ConvNet:
    return ConvNet.load("mobilenet", str(save_convnet(tmp_path / "network")))


@pytest.mark.parametrize("shape", [(64, 96), (45, 33), (1, 1)])
@pytest.mark.parametrize(
    ("family", "architecture"),
    [
        ("mobilenet", "mobilenetv3_small_100"),
        ("mobilenet", "mobilenetv3_large_100"),
        ("efficientnet", "efficientnet_b0"),
    ],
)
def test_maps_equal_the_twins(
    family: str, architecture: str, shape: tuple[int, int], tmp_path: Path
) -> None:
    network = ConvNet.load(family, str(save_convnet(tmp_path, architecture)))
    layers, last, pooled = network.maps(noise(*shape))
    found = [*layers, last, pooled]
    assert network.widths == tuple(values.shape[-1] for values in found)
    for values, expected in zip(found, convnet_twin(tmp_path, noise(*shape)), strict=True):
        assert values.shape == expected.shape
        # The twin's weights are not rounded to 16 bits.
        assert np.linalg.norm(values - expected) < 3e-3 * np.linalg.norm(expected)


def test_the_onnx_package_reads_what_is_written(network: ConvNet) -> None:
    onnx = pytest.importorskip("onnx")
    written = network._graph().serialise()
    model = onnx.load_from_string(written)
    model.DiscardUnknownFields()
    assert model.ByteSize() == len(written)
    first = onnx.numpy_helper.to_array(model.graph.initializer[0])
    np.testing.assert_array_equal(first, network.arrays["conv_stem.weight"])
    onnx.checker.check_model(onnx.shape_inference.infer_shapes(model, strict_mode=True))


def test_a_network_is_its_fields(network: ConvNet, tmp_path: Path) -> None:
    assert not any("bn" in name or "classifier" in name for name in network.arrays)
    copy = pickle.loads(pickle.dumps(network))
    reordered = dataclasses.replace(network, arrays=dict(reversed(list(network.arrays.items()))))
    other = ConvNet.load("mobilenet", str(save_convnet(tmp_path / "other", seed=1)))
    assert network.digest == copy.digest == reordered.digest != other.digest
    assert (network.maps(noise(32, 32)).pooled != other.maps(noise(32, 32)).pooled).any()


def test_damage_to_any_array_is_refused(network: ConvNet) -> None:
    for name, array in network.arrays.items():
        rest = {key: value for key, value in network.arrays.items() if key != name}
        damages: list[Array] = [array[1:], array[:0], array[None], array.astype("f4")]
        damages += [np.full_like(array, np.nan), array[:, :, 1:] if array.ndim == 4 else array[0]]
        for arrays in [rest, *(rest | {name: damaged} for damaged in damages)]:
            with pytest.raises(InputError):
                dataclasses.replace(network, arrays=arrays)


@pytest.mark.parametrize("field", ["architecture", "mean", "deviation", "arrays"])
@pytest.mark.parametrize("value", [None, "efficientnet_b0", (0.5, 0.5), (1, np.nan, 1), {}, {1: 2}])
def test_damage_to_any_field_is_refused(network: ConvNet, field: str, value: object) -> None:
    with pytest.raises(InputError):
        ConvNet(**dataclasses.asdict(network) | {field: value})


@pytest.mark.parametrize(
    "name", ["tf_mobilenetv3_small_100", "mobilenetv3_rw", "resnet18", "efficientnet_b0"]
)
def test_other_architectures_are_refused_by_name(name: str, tmp_path: Path) -> None:
    with pytest.raises(InputError, match=f"architecture is {name}"):
        ConvNet.load("mobilenet", rewrite(save_convnet(tmp_path), architecture=name))


def test_changes_to_an_architecture_are_refused_by_name(tmp_path: Path) -> None:
    changed = rewrite(save_convnet(tmp_path), model_args={"act_layer": "gelu"})
    with pytest.raises(InputError, match="act_layer"):
        ConvNet.load("mobilenet", changed)
    longer = rewrite(save_convnet(tmp_path), lambda found: found.update(spare=np.ones(2, "f4")))
    with pytest.raises(InputError, match="no place for spare"):
        ConvNet.load("mobilenet", longer)


@pytest.mark.parametrize("grid", [(4, 4), (2, 8), (7, 3), (1, 1)])
def test_tokens_equal_the_twins(grid: tuple[int, int], tmp_path: Path) -> None:
    network = load_dinov2(str(save_dinov2(tmp_path)))
    image = 4 * noise(grid[0] * network.patch_size, grid[1] * network.patch_size) - 2
    expected = dinov2_twin(tmp_path, image)
    np.testing.assert_allclose(network.tokens(image), expected, atol=1e-4)
    rough = network.tokens(image, quantised=True)
    assert 1e-4 < np.linalg.norm(rough - expected) / np.linalg.norm(expected) < 0.03
    np.testing.assert_array_equal(rough, network.tokens(image, quantised=True))


def test_the_largest_8_bit_products_do_not_saturate() -> None:
    whole, steps = _quantise(np.array([[1] * 64, [-1] * 64, [0] * 64], np.float32))
    graph = Graph(x=(8, 64))
    graph.outputs = [graph.add("com.microsoft.DynamicQuantizeMatMul", "x", whole.T, steps)]
    running = session.session_for("largest products", lambda: graph, None)
    found = running.run(None, {"x": np.ones((8, 64), np.float32)})[0]
    np.testing.assert_allclose(found, [[64, -64, 0]] * 8, rtol=1e-5)


def test_the_digest_is_the_one_that_saved_models_hold(tmp_path: Path) -> None:
    # viswords 0.2.0 computed this through transformers.
    assert load_dinov2(str(save_dinov2(tmp_path))).digest == "4b8904477bdd19127e8e4bd4e7b1c156"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "dinov2_with_registers"}, "dinov2_with_registers"),
        ({"use_swiglu_ffn": True}, "swiglu"),
        ({"hidden_act": "relu"}, "relu"),
        ({"num_attention_heads": 3}, "3 heads"),
        ({"num_attention_heads": None}, "num_attention_heads"),
    ],
)
def test_other_transformers_are_refused(
    settings: dict[str, object], message: str, tmp_path: Path
) -> None:
    with pytest.raises(InputError, match=message):
        load_dinov2(rewrite(save_dinov2(tmp_path), len, **settings))


def test_spare_and_missing_tokens_are_refused(tmp_path: Path) -> None:
    registers = {"embeddings.register_tokens": np.ones((1, 4, 16), np.float32)}
    with pytest.raises(InputError, match="register_tokens"):
        load_dinov2(rewrite(save_dinov2(tmp_path), lambda found: found.update(registers)))
    with pytest.raises(InputError, match="cls_token is missing"):
        load_dinov2(rewrite(save_dinov2(tmp_path), lambda found: found.pop("embeddings.cls_token")))


def test_pixels_of_the_wrong_shape_are_refused(network: ConvNet, tmp_path: Path) -> None:
    with pytest.raises(InputError, match="height, width, 3"):
        network.maps(noise(8, 8)[..., 0])
    with pytest.raises(InputError, match="multiples of 14"):
        load_dinov2(str(save_dinov2(tmp_path))).tokens(noise(14, 15))


def test_threads_share_one_session_and_agree(
    network: ConvNet, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(session, "_sessions", {})
    images = [noise(32 + index, 40) for index in range(24)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda image: network.maps(image).pooled, images))
    np.testing.assert_array_equal(found, [network.maps(image, "cpu").pooled for image in images])
    assert len(session._sessions) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_that_is_forked_during_a_load_can_run(network: ConvNet) -> None:
    expected = network.maps(noise(32, 32)).pooled
    held, forked = threading.Event(), threading.Event()

    def hold_the_lock() -> None:
        with session.loading():
            held.set()
            forked.wait()

    threading.Thread(target=hold_the_lock).start()
    held.wait()
    child = os.fork()
    if child == 0:
        signal.alarm(30)
        try:
            os._exit(int((network.maps(noise(32, 32)).pooled != expected).any()))
        finally:
            os._exit(2)
    forked.set()
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("device", "message"),
    [("cuda", "onnxruntime-gpu"), ("cuda:1", "onnxruntime-gpu"), ("tpu", "cpu, cuda or cuda:N")],
)
def test_devices_that_cannot_be_used(
    network: ConvNet, device: str, message: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(InputError, match=message):
        network.maps(noise(8, 8), device)


@pytest.mark.parametrize("file_name", ["config.json", "model.safetensors"])
def test_damaged_and_missing_files_are_named(file_name: str, tmp_path: Path) -> None:
    path = save_convnet(tmp_path) / file_name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{file_name}: this cannot be read"):
        ConvNet.load("mobilenet", str(tmp_path))
    path.unlink()
    with pytest.raises(InputError, match=f"has no {file_name}"):
        ConvNet.load("mobilenet", str(tmp_path))
    with pytest.raises(InputError, match="not a folder"):
        ConvNet.load("mobilenet", str(path))


def test_the_hub_is_asked_once_and_its_file_is_checked(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    folder = save_convnet(tmp_path)
    fetched: list[str] = []

    def download(name: str, file_name: str) -> str:
        fetched.append(file_name)
        return str(folder / file_name)

    def cached(name: str, file_name: str) -> str | None:
        return str(folder / file_name) if file_name in fetched else None

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", cached)
    with pytest.raises(InputError, match="not the published weights"):
        ConvNet.load("mobilenet")
    digest = hashlib.sha256((folder / "model.safetensors").read_bytes()).hexdigest()
    monkeypatch.setitem(weights.KNOWN_SHA256, MOBILENET, digest)
    ConvNet.load("mobilenet")
    assert fetched == ["config.json", "model.safetensors"]


def test_offline_the_message_says_what_to_fetch(tmp_path: Path) -> None:
    code = "from viswords.networks.convnet import ConvNet; ConvNet.load('mobilenet')"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    assert f"https://huggingface.co/{MOBILENET}/resolve/main/model.safetensors" in ran.stderr
    assert "give that folder with --weights" in ran.stderr


def test_a_saved_network_opens_without_the_extra_and_then_names_it(
    network: ConvNet, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(session, "_sessions", {})
    for module in ("onnxruntime", "safetensors", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, module, None)
    copy = pickle.loads(pickle.dumps(network))
    with pytest.raises(MissingExtraError, match="pretrained"):
        copy.maps(noise(8, 8))
