"""Whole jobs, from image files to accuracy."""

from harness import HERE, Result, benchmark, python, train_and_evaluate


@benchmark
def caltech(data, scratch):
    tables = data / "caltech101/train15.csv", data / "caltech101/test15.csv"
    peer = python(HERE / "peer_phow.py", *tables)
    for preset in ("phow", "default"):
        ours = train_and_evaluate(*tables, scratch / "model.vw", "--preset", preset)
        note = f"{ours.json['mean_class_accuracy']:.1%} against {float(peer.value):.1%}"
        what = f"Caltech-101 15/15, `{preset}`, train and evaluate"
        yield Result(what, ours, "VLFeat + faiss + scikit-learn", peer, note)
