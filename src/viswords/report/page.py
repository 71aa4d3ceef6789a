"""Self-contained HTML pages. They load nothing and run no script, and all text is escaped."""

import base64
import io
from typing import TYPE_CHECKING

import jinja2
from PIL import Image

from viswords import __version__
from viswords.report.result_tables import percent
from viswords.runtime.file_kinds import PAGE
from viswords.runtime.files import StrPath, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: StrPath, template: str, **values: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("viswords.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    environment.filters["count"] = "{:,}".format
    text = environment.get_template(template).render(version=__version__, **values)
    write_text(path, PAGE, text)


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def figure_image(figure: Figure) -> str:
    from viswords.report.drawing import figure_bytes

    return data_url(figure_bytes(figure), "png")


def photo(image: Image.Image | None) -> str:
    if image is None:
        return ""
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=82)
    return data_url(stream.getvalue(), "jpeg")
