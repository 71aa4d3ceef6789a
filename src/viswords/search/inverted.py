"""The inverted index: for each word, where it occurs."""

import numpy as np

from viswords.runtime.jit import helper, kernel
from viswords.vocabulary.search import sort_by_cell

MOST_BITS_APART = 22
_WORTH_BY_BITS = np.exp(-((np.arange(65) / 14) ** 2)) * (np.arange(65) <= MOST_BITS_APART)


class InvertedIndex:
    """Built from all images' keypoints, where image i's lie between ``bounds[i:i + 2]``."""

    def __init__(self, keypoints: np.ndarray, bounds: np.ndarray, n_words: int) -> None:
        n_images, words = len(bounds) - 1, keypoints["word"].astype(np.int32)
        owners = np.repeat(np.arange(n_images, dtype=np.int32), np.diff(bounds))
        order, self._starts = sort_by_cell(words, n_words)
        self._owners, self._signatures = owners[order], keypoints["signature"][order]
        is_new = np.ones(len(words), bool)  # an image's keypoints are sorted by word
        is_new[1:] = (words[1:] != words[:-1]) | (owners[1:] != owners[:-1])
        spread = np.bincount(words[is_new], minlength=n_words)
        self._weights = np.log1p(n_images / spread.clip(1)) ** 2
        self._lengths = np.sqrt(np.bincount(owners, self._weights[words], n_images)).clip(1e-9)

    def similarities(self, query: np.ndarray) -> np.ndarray:
        """The tf-idf cosine with each image, counting only matches with close signatures."""
        sums, words = np.zeros(len(self._lengths)), query["word"].astype(np.int32)
        _vote(
            words, query["signature"].copy(), self._starts, self._owners, self._signatures,
            self._weights, sums,
        )  # fmt: skip
        query_length = max(np.sqrt(self._weights[words].sum()), 1e-9)
        cosines: np.ndarray = sums / (self._lengths * query_length)
        return cosines


@helper
def _count_bits(bits: np.uint64) -> int:
    count = 0
    while bits:  # LLVM knows this loop, and uses the processor's instruction
        bits &= bits - np.uint64(1)
        count += 1
    return count


@kernel
def _vote(
    words: np.ndarray,
    query_signatures: np.ndarray,
    starts: np.ndarray,
    owners: np.ndarray,
    signatures: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Each query keypoint votes once for an image, with its best match there.

    A repeated pattern would otherwise get a vote for every repeat.
    """
    for k in range(len(words)):
        owner, best, weight = -1, 0.0, weights[words[k]]
        for at in range(starts[words[k]], starts[words[k] + 1]):
            apart = _count_bits(query_signatures[k] ^ signatures[at])
            if apart <= MOST_BITS_APART:
                if owners[at] != owner:
                    owner, best = owners[at], 0.0
                worth = _WORTH_BY_BITS[apart]
                if worth > best:
                    sums[owner] += weight * (worth - best)
                    best = worth
