"""What a reader needs to cite a run, and to repeat it."""

from collections.abc import Iterable, Sequence

from viswords import __version__
from viswords.data.labelled import Dataset
from viswords.errors import counted
from viswords.experiments.summary import Row
from viswords.report.names import base_method
from viswords.shell_command import command_line

_CHANG = (
    "Leonardo Chang, Airel Pérez-Suárez, José Hernández-Palancar, Miguel Arias-Estrada and "
    "L. Enrique Sucar (2017). Improving Visual Vocabularies: a More Discriminative, Representative "
    "and Compact Bag of Visual Words. Informatica 41, 333-347."
)
_GUPTA = (
    "Ashish Gupta and Richard Bowden (2012). Unity in Diversity: Discovering Topics from Words. "
    "Information Theoretic Co-clustering for Visual Categorization. In Proceedings of the "
    "International Conference on Computer Vision Theory and Applications (VISAPP 2012), 628-633. "
    "doi:10.5220/0003861206280633."
)
_DHILLON = (
    "I. S. Dhillon, S. Mallela and D. S. Modha (2003). Information-theoretic co-clustering. "
    "In KDD, 89-98. ACM Press."
)
_SOURCES = {"chang": (_CHANG,), "topics-images": (_GUPTA, _DHILLON), "topics-labels": (_DHILLON,)}


def provenance_of(dataset: Dataset, seed: int, rows: Iterable[Row]) -> Row:
    """The papers are those of the rows' methods. Whoever knows the command adds it."""
    methods = [base_method(row["method"]) for row in rows if "method" in row]
    classes = counted(len(dataset.labels.classes), "class", "classes")
    return {
        "data": f"{dataset.name}: {counted(len(dataset), 'image')} in {classes}",
        "seed": int(seed),
        "version": __version__,
        "command": None,
        "citations": list(dict.fromkeys(c for each in methods for c in _SOURCES.get(each, ()))),
    }


def with_command(provenance: Row, arguments: Sequence[str]) -> Row:
    return provenance | {"command": command_line(["viswords", *arguments])}
