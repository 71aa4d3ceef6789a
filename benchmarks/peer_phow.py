"""The `phow` job as people assemble it: VLFeat, faiss and scikit-learn, a thread for each core.

python benchmarks/peer_phow.py TRAIN.csv TEST.csv
"""

import csv
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faiss
import numpy as np
import vlfeat
from PIL import Image
from sklearn.kernel_approximation import AdditiveChi2Sampler
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import LinearSVC

N_WORDS, N_SAMPLES, N_SAMPLED_IMAGES = 600, 100_000, 400


def read_table(file):
    with Path(file).open() as stream:
        rows = list(csv.DictReader(stream))
    return [Path(file).parent / row["path"] for row in rows], [row["label"] for row in rows]


def describe(path):
    image = Image.open(path).convert("L")
    image.thumbnail((480, 480), Image.Resampling.BILINEAR)
    descriptors, xy = vlfeat.phow(np.asarray(image, np.float32) / 255)
    return descriptors, xy / image.size


def sample(path, quota):
    descriptors, _ = describe(path)
    chosen = np.random.default_rng(0).permutation(len(descriptors))
    return descriptors[chosen[:quota]]


def histogram(path, index):
    faiss.omp_set_num_threads(1)
    descriptors, xy = describe(path)
    words = index.search(descriptors.astype(np.float32), 1)[1][:, 0]
    levels = []
    for side in (2, 4):
        cells = (xy * side).astype(int) @ [1, side]
        levels.append(np.bincount(cells * N_WORDS + words, minlength=side * side * N_WORDS))
    counts = np.concatenate(levels)
    return counts / max(counts.sum(), 1)


def main():
    (train, train_labels), (test, test_labels) = map(read_table, sys.argv[1:3])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        some = np.random.default_rng(0).permutation(train)[:N_SAMPLED_IMAGES]
        kmeans = faiss.Kmeans(128, N_WORDS, niter=10)
        samples = pool.map(lambda path: sample(path, N_SAMPLES // len(some)), some)
        kmeans.train(np.concatenate(list(samples)).astype(np.float32))
        shares = np.array(list(pool.map(lambda path: histogram(path, kmeans.index), train + test)))
    vectors = AdditiveChi2Sampler(sample_steps=2).fit_transform(shares)
    svm = LinearSVC(C=10).fit(vectors[: len(train)], train_labels)
    print(balanced_accuracy_score(test_labels, svm.predict(vectors[len(train) :])))


if __name__ == "__main__":
    main()
