"""What a user's type checker sees."""

import ast
import re
from pathlib import Path

import pytest

import viswords as vw

# A comment gives the type that mypy must reveal on its line, or the error that it must find.
PROGRAM = """
from pathlib import Path

import numpy as np
from PIL import Image

import viswords as vw

data = vw.load_dataset("photos")
reveal_type(data)  # viswords.data.labelled.Dataset
reveal_type(vw.load("model.vw"))  # viswords.estimators.image_classifier.ImageClassifier
reveal_type(vw.ImageClassifier().fit(data))  # viswords.estimators.image_classifier.ImageClassifier
reveal_type(vw.DenseSIFT(step=4).extract("photo.png"))  # viswords.features.base.Features
reveal_type(vw.ImageIndex.build("photos").search("photo.png")[0])  # viswords.search.index.Hit
reveal_type(vw.compare(Path("photos"), n_words=30))  # viswords.experiments.comparison.Comparison
reveal_type(vw.split(data)[0])  # viswords.data.labelled.Dataset

names, paths = ["a.png"], [Path("a.png")]
arrays, pictures = [np.zeros((9, 9))], [Image.new("L", (9, 9))]
vw.split(names, ["cat"], groups=[7])
vw.split(paths, [{"cat", "dog"}], groups=np.arange(1))
vw.split(arrays, np.ones((1, 2)))
vw.split(pictures, range(1))
vw.split(Path().glob("*.png"), [[0, 1]])
vw.split(np.zeros((1, 9, 9)), data.labels)
vw.split(data.images, data.labels.tolist())
words = vw.BagOfWords([vw.SIFT(), "surf"], random_state=np.random.default_rng(0), scheduler="a:1")
words.fit(data).transform([None, arrays[0], (arrays[0], arrays[0], (9, 9)), vw.Features(arrays[0])])
vw.WordTopics().fit([[1, 2]], ["cat"])

vw.ImageClasifier()  # [attr-defined]
vw.split(3)  # [arg-type]
vw.BagOfWords(n_words="many")  # [arg-type]
vw.ImageIndex.build("photos", n_job=2)  # [call-arg]
"""


def test_the_checker_and_python_find_the_same_names():
    tree = ast.parse(Path(vw.__file__).read_text())
    [block] = (node for node in tree.body if isinstance(node, ast.If))
    # Only a name that is imported with `as` counts as public for a checker.
    declared = {alias.asname: node.module for node in block.body for alias in node.names}
    assert declared == {name: getattr(vw, name).__module__ for name in vw.__all__}


def test_mypy_sees_the_real_types(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    Path("program.py").write_text(PROGRAM)
    # These libraries play no part in the program, and reading them would take most of the time.
    Path("mypy.ini").write_text(
        "[mypy]\nfollow_imports = silent\n"
        "[mypy-distributed.*,matplotlib.*,numba.*,rich.*,tifffile.*,torch.*,transformers.*,cv2.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = true\n"
    )
    output, errors, _ = mypy.run(["program.py"])
    pattern = r'^program.py:(\d+): (?:note: Revealed type is "(.*)"|error: .* (\[[\w-]+\]))$'
    found = {int(line): kind or code for line, kind, code in re.findall(pattern, output, re.M)}
    lines = enumerate(PROGRAM.splitlines(), start=1)
    expected = {number: line.split("  # ")[1] for number, line in lines if "  # " in line}
    assert found == expected, output + errors
