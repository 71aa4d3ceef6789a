"""What most people would do instead: a pretrained network from timm, and logistic regression.

python benchmarks/peer_network.py NETWORK TRAIN TEST

TRAIN and TEST are tables or folders of classes. Images are squeezed to 224 pixels and decoded on
a thread for each core, while PyTorch runs batches on all the cores.
"""

import csv
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SIDE, BATCH = 224, 16


def labelled(data):
    if Path(data).is_dir():
        paths = sorted(Path(data).glob("*/*"))
        return paths, [path.parent.name for path in paths]
    with Path(data).open() as stream:
        rows = list(csv.DictReader(stream))
    return [Path(data).parent / row["path"] for row in rows], [row["label"] for row in rows]


def read_batch(paths):
    images = (Image.open(path).convert("RGB") for path in paths)
    return np.stack([image.resize((SIDE, SIDE), Image.Resampling.BICUBIC) for image in images])


@torch.inference_mode()
def embed(network, paths):
    mean, deviation = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    batches = [paths[start : start + BATCH] for start in range(0, len(paths), BATCH)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # The bands stay last in memory, which is the quicker layout on a CPU.
        inputs = (
            (torch.from_numpy(b) / 255 - mean) / deviation for b in pool.map(read_batch, batches)
        )
        return torch.cat([network(batch.permute(0, 3, 1, 2)) for batch in inputs]).numpy()


def main():
    network = timm.create_model(sys.argv[1], pretrained=True, num_classes=0).eval()
    network = network.to(memory_format=torch.channels_last)
    (train, train_labels), (test, test_labels) = map(labelled, sys.argv[2:4])
    vectors = embed(network, train + test)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    classifier.fit(vectors[: len(train)], train_labels)
    print(balanced_accuracy_score(test_labels, classifier.predict(vectors[len(train) :])))


if __name__ == "__main__":
    main()
