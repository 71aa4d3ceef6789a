import dataclasses
import doctest
import inspect
import pkgutil
import re
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot
from pictures import write_classes

import viswords as vw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# test_walkthroughs.py follows these from top to bottom, on their own images.
WALKTHROUGHS = {ROOT / "docs/tutorial.md", *ROOT.glob("docs/examples/*.md")}


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def reference():
    """The names in the manual's reference, each with the methods that it lists."""
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    entries = re.findall(r"^\.\. auto\w+:: (\S+)\n(?: +:members: (.*))?", page, re.MULTILINE)
    return {name: re.findall(r"\w+", methods) for name, methods in entries}


def look_up(name):
    return pkgutil.resolve_name(name if name.startswith("viswords.") else f"viswords:{name}")


REFERENCE = reference()
METHODS = [f"{name}.{method}" for name, methods in REFERENCE.items() for method in methods]


@pytest.fixture
def among_photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_classes(Path("photos/train"), 6, shape=(100, 100))
    write_classes(Path("photos/test"), 2, 50, shape=(100, 100))
    shutil.copy("photos/test/blobs/02.png", "photo.png")
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page not in WALKTHROUGHS],
    ids=lambda page: page.name,
)
def test_the_python_examples_run(page, among_photos):
    names = {}
    for example in examples(page):
        exec(example, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = {page.relative_to(ROOT).as_posix() for page in PAGES}
    assert {page for page in pages if f"]({page})" not in readme} == {
        "README.md", "docs/index.md", "docs/contributing.md",
    }  # fmt: skip


def test_the_citation_is_of_this_version():
    assert f"\nversion: {vw.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def test_the_reference_has_every_public_name():
    assert set(vw.__all__) <= set(REFERENCE)


@pytest.mark.parametrize("name", REFERENCE)
def test_the_docstrings_examples_give_what_they_show(name, among_photos):
    # The finder goes through a class's methods too. An example must import all that it uses.
    found = doctest.DocTestFinder().find(look_up(name), name, globs={"__name__": "__main__"})
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    for test in found:
        runner.run(test, out=report.append)
    assert runner.tries, "There is no example."
    assert not runner.failures, "".join(report)


def sections_of(docstring):
    return dict(re.findall(r"^(\w+):\n((?: .*\n|\n)+)", docstring + "\n", re.MULTILINE))


def parameters_of(thing):
    """Users do not make an index with its constructor, and an exception takes any message."""
    if thing is vw.ImageIndex or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    return [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]


def gaps_in_parameters(thing, sections):
    text = sections.get("Args", "")
    is_result = dataclasses.is_dataclass(thing) and not text
    if is_result:
        text = sections.get("Attributes", "")
    entries = dict(re.findall(r"^    \**(\w+)(.*(?:\n {5,}.*)*)", text, re.MULTILINE))
    for parameter in parameters_of(thing):
        entry = entries.get(parameter.name)
        is_variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        has_default = parameter.default is not parameter.empty and not is_result
        if entry is None:
            yield parameter.name
        elif not entry.startswith(" (") and not is_variadic:
            yield f"the type of {parameter.name}"
        elif has_default and "default" not in entry.lower():
            yield f"the default of {parameter.name}"


def gaps_in_docstring(thing, needs_example):
    docstring = inspect.cleandoc(thing.__doc__ or "")
    sections = sections_of(docstring)
    if not docstring:
        yield "a summary"
    if needs_example and ">>>" not in sections.get("Examples", ""):
        yield "Examples"
    if callable(thing):
        yield from gaps_in_parameters(thing, sections)
    if inspect.isroutine(thing):
        if inspect.signature(thing).return_annotation is not None and "Returns" not in sections:
            yield "Returns"
        raises = re.search(r"^ +raise ", inspect.getsource(thing), re.MULTILINE)
        if raises and "Raises" not in sections:
            yield "Raises"


@pytest.mark.parametrize("name", [*REFERENCE, *METHODS])
def test_the_docstrings_are_full(name):
    assert list(gaps_in_docstring(look_up(name), needs_example=name in REFERENCE)) == []


def test_gaps_in_a_docstring_are_found():
    def half_told(first: int, second: int, third: int = 3) -> int:
        """Fail.

        Args:
            second: It has no type.
            third (int): It does not say what it is if left out.
        """
        raise ValueError

    assert list(gaps_in_docstring(half_told, needs_example=True)) == [
        "Examples", "first", "the type of second", "the default of third", "Returns", "Raises",
    ]  # fmt: skip
