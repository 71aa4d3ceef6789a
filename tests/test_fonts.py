import io
import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from pictures import textures

import viswords as vw
from viswords.report import fonts
from viswords.report.drawing import save_figure
from viswords.report.explanation_figures import explanation_sheet

NAMES = {"across": "森林", "blobs": "河流", "down": "café"}

pytestmark = pytest.mark.portable


def write_font(path, family, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((1000, 0))
    pen.closePath()
    names = [".notdef", "triangle"]
    font = FontBuilder(1000)
    font.setupGlyphOrder(names)
    font.setupCharacterMap({ord(each): "triangle" for each in characters})
    font.setupGlyf(dict.fromkeys(names, pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": family, "styleName": "Regular", "psName": "Test"})
    font.setupOS2()
    font.setupPost()
    font.save(path)


@pytest.fixture
def font_folder(tmp_path, monkeypatch):
    """Only the fonts in this folder are installed."""
    (folder := tmp_path / "fonts").mkdir()
    (folder / "damaged.ttf").write_text("no font")
    write_font(folder / "last.ttf", "Last Resort", "森林河流")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: list(map(str, folder.iterdir())))
    monkeypatch.setattr(font_manager.fontManager, "ttflist", font_manager.fontManager.ttflist[:])
    remembered = fonts._installed_fonts, fonts._installed_family_for
    for function in (*remembered, fonts._say_that_a_font_is_missing):
        function.cache_clear()
    yield folder
    for function in remembered:
        function.cache_clear()


def draw_everything(folder):
    """Give the warnings, and the labels that the confusion matrix shows."""
    images, labels = textures(4, shape=(40, 40))
    labels = [NAMES[label] for label in labels]
    fitted = vw.ImageClassifier(n_words=20).fit(images[::2], labels[::2])
    evaluation = fitted.evaluate(images[1::2], labels[1::2])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ax = vw.plot_confusion(evaluation, Figure().add_subplot())
        ax.figure.savefig(io.BytesIO())
        for name in ("why.png", "why.pdf", "why.svg"):
            save_figure(explanation_sheet(fitted.explain(images[0], "森林")), folder / name)
    return [str(each.message) for each in caught], {t.get_text() for t in ax.get_yticklabels()}


def test_an_installed_font_draws_what_the_usual_one_lacks(font_folder, tmp_path):
    write_font(font_folder / "test.ttf", "Triangles", "森林河流")
    assert draw_everything(tmp_path) == ([], set(NAMES.values()))


def test_without_such_a_font_there_is_one_notice(font_folder, tmp_path):
    [notice], shown = draw_everything(tmp_path)
    assert "Install a font" in notice and shown == {"□□", "café"}
