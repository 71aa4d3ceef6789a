"""What many people would do instead of `tiles` and `map`: a random forest on each pixel's features.

python benchmarks/peer_forest.py train MODEL IMAGE LABELS.npy [IMAGE LABELS.npy ...]
python benchmarks/peer_forest.py map MODEL FOLDER IMAGE...

It is scikit-image's recipe for trainable segmentation. Labels are class numbers, with 0 for none.
Features and trees use every core.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

PIXELS_AN_IMAGE = 20_000


def features_of(path):
    image = np.asarray(Image.open(path).convert("RGB"))
    return multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=-1)


def train(model, *files):
    rng, rows, truth = np.random.default_rng(0), [], []
    for image, labels in zip(files[::2], map(np.load, files[1::2]), strict=True):
        places = rng.permutation(np.argwhere(labels))[:PIXELS_AN_IMAGE]
        rows.append(features_of(image)[*places.T])
        truth.append(labels[*places.T])
    forest = RandomForestClassifier(50, min_samples_leaf=5, n_jobs=-1, random_state=0)
    Path(model).write_bytes(pickle.dumps(forest.fit(np.concatenate(rows), np.concatenate(truth))))


def map_images(model, folder, *images):
    forest = pickle.loads(Path(model).read_bytes())
    for image in images:
        features = features_of(image)
        labels = forest.predict(features.reshape(-1, features.shape[2]))
        np.save(Path(folder, Path(image).stem), labels.reshape(features.shape[:2]))


if __name__ == "__main__":
    {"train": train, "map": map_images}[sys.argv[1]](*sys.argv[2:])
