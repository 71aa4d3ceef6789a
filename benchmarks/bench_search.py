"""Search by image, and whether explanations point at what matters."""

import io

import numpy as np
from harness import Result, Timing, benchmark, timed, viswords
from inputs import random_crop, scene_model
from PIL import Image
from scipy.ndimage import gaussian_filter

import viswords as vw
from viswords.data.pixels import PixelRule
from viswords.runtime.workers import single_threaded_libraries
from viswords.search.index_data import IndexData


def edited(path, rng):
    """Cropped to half its area, turned by any angle, rescaled by 0.6 to 1.6, and recompressed."""
    image = Image.open(path).convert("RGB")
    image = random_crop(image, np.array(image.size) / np.sqrt(2), rng)
    image = image.rotate(float(rng.uniform(0, 360)), Image.Resampling.BICUBIC, expand=True)
    image = image.resize((np.array(image.size) * rng.uniform(0.6, 1.6)).astype(int).tolist())
    image.save(stream := io.BytesIO(), "JPEG", quality=int(rng.integers(50, 90)))
    return np.asarray(Image.open(stream))


@benchmark
def search(data, scratch):
    path, rng = scratch / "caltech.vwi", np.random.default_rng(0)
    built = viswords("index", data / "caltech101/images", "-o", path, "--no-cache")
    index = vw.ImageIndex.load(path)
    sources = rng.choice(index.paths, 400, replace=False)
    queries = [edited(source, rng) for source in sources]
    firsts = [[hit.path for hit in index.search(query, 1)] for query in queries]
    right = np.mean([first == [source] for first, source in zip(firsts, sources, strict=True)])
    note = (
        f"{path.stat().st_size / len(index) / 1000:.1f} kB an image; source first for {right:.1%}"
    )
    yield Result(f"`index`, {len(index):,} Caltech images", built, note=note)

    # The same images many times over make every list as long as 50,000 different ones would.
    images = list(index._data.images().values())
    many = {str(at): images[at % len(images)] for at in range(50_000)}
    large = vw.ImageIndex(IndexData.of(index._data.quantiser, many))
    large.search(queries[0])
    with single_threaded_libraries:
        ours = timed(lambda: [large.search(query) for query in queries[:50]])
        sift = timed(lambda: [vw.SIFT().extract(query) for query in queries[:50]])
    what = "A query, 50,000 images loaded, one thread"
    yield Result(what, Timing(ours.seconds / 50), "its SIFT alone", Timing(sift.seconds / 50))


@benchmark
def explain(data, scratch):
    model, rng = vw.load(scene_model(data, scratch)), np.random.default_rng(0)
    paths, wins = rng.choice(vw.load_dataset(data / "scene15/test").images, 100, replace=False), 0
    for path in paths:
        image = PixelRule(320).read(path).pixels
        found = model.explain(image)
        maps = found.heat_map(), gaussian_filter(rng.normal(size=image.shape), 8)
        blanked = [np.where(heat > np.quantile(heat, 0.9), image.mean(), image) for heat in maps]
        hot, random = model.decision_function(blanked)[:, list(model.classes_).index(found.label)]
        wins += hot < random
    ours = viswords(
        "explain", scratch / "scene15.vw", paths[0], "-o", scratch / "why.png", repeat=2
    )
    note = f"blanking the hottest tenth beats a random tenth on {wins} of 100"
    yield Result("`explain`, a Scene-15 image", ours, note=note)
