"""The figures that Chang et al. (Informatica 41, 2017) print, in their Tables 1 to 3."""

_SIZES = (10_000, 15_000, 20_000, 25_000)
_SETTINGS = [
    (features, weighting) for features in ("sift", "surf") for weighting in ("tf", "tf-idf")
]

# For each vocabulary size: with the SVM and then kNN, all words, the best, and its percent kept.
_ACCURACIES = {
    "Caltech-101": """
        24.05 26.54 20 3.60 7.86 10   22.22 26.66 10 3.06 6.74 10
        21.22 25.28 20 2.54 5.84 10   20.41 25.85 10 2.34 5.30 10
        23.96 27.87 40 3.41 7.28 10   24.05 28.55 10 2.91 6.29 10
        24.45 27.53 20 2.60 6.13 10   24.18 27.87 20 2.45 5.59 10
        24.63 29.81 10 3.53 10.70 10  22.43 28.82 10 3.26 8.77 10
        20.75 28.08 10 2.80 9.54 10   19.56 27.66 10 3.17 8.55 10
        26.48 30.74 20 3.42 10.50 10  26.39 30.21 20 2.97 8.70 10
        26.50 29.78 10 2.72 8.69 10   26.62 30.47 30 2.57 7.61 10""",
    "VOC 2006": """
        34.97 36.11 10 13.16 18.74 10  34.37 36.38 10 10.22 17.79 10
        33.69 36.30 10 9.31 16.89 10   33.66 35.84 10 8.31 17.35 10
        37.86 38.27 10 19.25 21.12 10  37.27 38.77 10 19.25 20.14 10
        37.86 38.84 10 19.37 19.72 90  36.97 38.48 30 19.31 19.76 70
        36.36 38.15 10 6.96 17.72 10   36.49 37.54 10 6.37 16.17 10
        36.05 37.82 20 6.11 14.15 10   35.39 36.78 20 5.91 14.49 10
        37.77 40.85 10 20.56 22.20 10  37.72 39.74 10 20.19 21.81 10
        37.28 39.21 10 20.39 20.81 60  37.63 38.31 10 20.22 21.28 10""",
}
# Seconds on one thread of a 3.6 GHz i7, for k-means, their ranking and the MI ranking.
_SECONDS = {
    "Caltech-101": [
        (4723.452, 8.111, 5.754), (6711.089, 18.622, 16.825),
        (7237.885, 33.890, 27.478), (9024.024, 54.338, 49.963),
    ],
    "VOC 2006": [
        (4126.487, 7.985, 5.285), (5922.134, 18.320, 15.879),
        (6441.980, 30.259, 28.458), (8563.692, 51.743, 49.132),
    ],
}  # fmt: skip


def accuracies(
    data: str, features: str, weighting: str, words: int, classifier: str
) -> tuple[float | None, ...]:
    """All words' accuracy, the best accuracy and the share kept for it, as fractions."""
    if data not in _ACCURACIES or words not in _SIZES or (features, weighting) not in _SETTINGS:
        return None, None, None
    row = 4 * _SETTINGS.index((features, weighting)) + _SIZES.index(words)
    start = 6 * row + 3 * (classifier == "knn")
    return tuple(
        round(float(cell) / 100, 4) for cell in _ACCURACIES[data].split()[start : start + 3]
    )


def seconds(data: str, words: int) -> tuple[float | None, ...]:
    known = data in _SECONDS and words in _SIZES
    return _SECONDS[data][_SIZES.index(words)] if known else (None, None, None)
