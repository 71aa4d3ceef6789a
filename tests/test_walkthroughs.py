"""The tutorial and the worked examples, run exactly as they are printed."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[1] / "docs/scripts/walkthrough.py"
walkthrough = SimpleNamespace(**runpy.run_path(str(SCRIPT)))

# Another processor may change the last digits, and with them a close call or an order.
MASKS = {
    r"[\w/\\]+\.(jpg|png|csv)": "FILE",
    r"[-+]?\d+([.,]\d+)*": "0",
    r"\b(astronaut|brick|cat|coffee|fur|galaxies|grass|gravel|rocket)\b": "CLASS",
    r"\b(shape|pattern|colour)\b": "VOCABULARY",
    r"s\b": "",
    r"\s+": " ",
}


def form_of(text):
    for pattern, mask in MASKS.items():
        text = re.sub(pattern, mask, text)
    return text.strip()


def lines_not_printed(shown, printed):
    """The lines of `shown` whose form does not come in `printed`, in that order."""
    rest = form_of(printed)
    for line in shown.splitlines():
        if line and line != walkthrough.ELLIPSIS:
            _, found, after = rest.partition(form_of(line))
            if found:
                rest = after
            else:
                yield line


@pytest.mark.parametrize("page", walkthrough.PAGES, ids=lambda page: page.stem)
def test_a_page_prints_what_it_shows(page, tmp_path):
    steps = walkthrough.steps_of(page)
    assert any(step["shown"] for step in steps)
    for step, printed in zip(steps, walkthrough.Reader(tmp_path).follow(page), strict=True):
        assert bool(printed) == bool(step["shown"]), printed
        missing = list(lines_not_printed(step["shown"] or "", printed))
        assert not missing, f"Run docs/scripts/redraw.py. The output is now:\n{printed}"


def test_figures_may_change_but_not_words_or_their_order():
    shown = "Wrote a.png: 2 groups.\nscore  9.5%\n...\n"
    assert not list(lines_not_printed(shown, "Note.\nWrote b.png: 1 group.\nscore 10.0%\nMore."))
    assert list(lines_not_printed(shown, "Saved a.png: 2 groups.\nscore 9.5%"))
    assert list(lines_not_printed(shown, "score 9.5%\nWrote a.png: 2 groups."))


def test_a_command_that_fails_stops_the_reader(tmp_path):
    with pytest.raises(RuntimeError, match="No such option"):
        walkthrough.Reader(tmp_path).enter("viswords train --wrong")
