"""Results that print in a line, draw themselves in a notebook and turn into data frames."""

import base64
import html
import importlib
import numbers
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from viswords.errors import InputError, counted
from viswords.runtime.files import valid_text

SHOWN_ROWS = 10
_LIBRARIES = ("pandas", "polars")
_LONGEST_HEADLINE = 300


class Tabular:
    """A result that one sentence sums up, and whose details are rows.

    A subclass writes `headline` and `records`. A dataclass must be declared with ``repr=False``,
    and a subclass of list must name this class first among its bases.

    Examples:
        >>> import viswords as vw
        >>> data = vw.load_dataset("photos/train")
        >>> data
        <Dataset: 18 images in 3 classes (across, blobs, down)>
        >>> list(data.records()[0])
        ['path', 'label']
    """

    def headline(self) -> str:
        """Sum up the result.

        Returns:
            str: One sentence.

        Raises:
            NotImplementedError: If a subclass has not written this.
        """
        raise NotImplementedError

    def records(self) -> list[dict[str, Any]]:
        """List the result's rows, without a data frame library.

        Returns:
            list of dict: Each row's values, by the names of their columns.

        Raises:
            NotImplementedError: If a subclass has not written this.
        """
        raise NotImplementedError

    def record_columns(self) -> Sequence[str]:
        """Name the columns that a frame has even if there are no rows.

        Returns:
            sequence of str: The names.
        """
        return ()

    def html_body(self) -> str:
        """Draw what a notebook shows below the headline.

        Returns:
            str: HTML, which by default is a table of the first rows.
        """
        return html_table(self.records())

    def to_frame(self, library: str = "pandas") -> Any:
        """Turn the result into a tidy data frame.

        Args:
            library (str, default "pandas"): "pandas" or "polars".

        Returns:
            DataFrame: The rows of `records`.

        Raises:
            InputError: If the library is another one, or is not installed.
        """
        return frame_of(self.records(), library, self.record_columns())

    def __repr__(self) -> str:
        headline = valid_text(self.headline())
        if len(headline) > _LONGEST_HEADLINE:
            headline = headline[:_LONGEST_HEADLINE] + "..."
        return f"<{type(self).__name__}: {headline}>"

    def _repr_html_(self) -> str:
        # These classes stop Jupyter from reading text between dollar signs as mathematics.
        return valid_text(
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{type(self).__name__}</b>: {html.escape(self.headline())}</p>"
            f"{self.html_body()}</div>"
        )


def records_of(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Rows of plain Python values, from equally long lists or arrays."""
    lists = [each.tolist() if hasattr(each, "tolist") else each for each in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def frame_of(
    rows: Sequence[Mapping[str, Any]], library: str = "pandas", columns: Iterable[str] = ()
) -> Any:
    """A pandas or Polars frame of the rows. `columns` name its columns if there are no rows."""
    if library not in _LIBRARIES:
        raise InputError(f'There are no frames of {library!r}. Choose "pandas" or "polars".')
    try:
        module = importlib.import_module(library)
    except ModuleNotFoundError:
        raise InputError(
            f"This frame needs {library}. Run `pip install {library}`, "
            "or use records(), which gives the same rows as dictionaries."
        ) from None
    names = _column_names(rows) or columns
    # Polars would refuse a column that mixes whole numbers with fractions.
    options = {"strict": False} if library == "polars" else {}
    return module.DataFrame({name: [row.get(name) for row in rows] for name in names}, **options)


def html_table(rows: Sequence[Mapping[str, Any]], limit: int | None = SHOWN_ROWS) -> str:
    """The first `limit` rows as a table, and a count of the rest. All text is escaped."""
    if not rows:
        return ""
    shown = rows[:limit]
    names = _column_names(shown)
    header = "".join(
        _cell("th", name, _alignment(row.get(name) for row in shown)) for name in names
    )
    body = "".join(
        "<tr>"
        + "".join(_cell("td", row.get(name), _alignment([row.get(name)])) for name in names)
        + "</tr>"
        for row in shown
    )
    rest = len(rows) - len(shown)
    note = f"<p>and {counted(rest, 'more row')}</p>" if rest else ""
    return f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>{note}"


def html_image(png: bytes, description: str) -> str:
    """A picture that is part of the page, so that a saved notebook keeps it."""
    return (
        f'<img alt="{html.escape(description)}" style="max-width:100%" '
        f'src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    )


def drawn_by(function: str, result: object) -> str:
    """The HTML that a function of the `report` package gives for a result.

    It is found by name when a notebook asks, so that no result depends on matplotlib.
    """
    return str(pkgutil.resolve_name(f"viswords.report.{function}")(result))


def _column_names(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _alignment(values: Iterable[object]) -> str:
    return "right" if any(isinstance(value, numbers.Real) for value in values) else "left"


def _cell(tag: str, value: object, alignment: str) -> str:
    return f'<{tag} style="text-align:{alignment}">{html.escape(_text(value))}</{tag}>'


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return f"{float(value):,.0f}" if abs(float(value)) >= 1000 else f"{float(value):.3g}"
    return str(value)
