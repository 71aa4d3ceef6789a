"""An audit as one page. It shows only the first of each kind of finding, so it stays small."""

import functools
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from viswords.audit.advice import steps_for
from viswords.audit.result import Audit, class_table, group_table, label_text
from viswords.data.decoding import ImageFile, decode, from_pillow
from viswords.data.pixels import PixelRule, as_rgb
from viswords.data.runner import name_of_image, opened
from viswords.errors import ImageError
from viswords.features.base import to_bytes
from viswords.report import page
from viswords.runtime.file_kinds import PAGE
from viswords.runtime.files import StrPath, check_writable

MOST_PICTURES, MOST_FAMILIES, MOST_COPIES, MOST_ROWS = 48, 18, 4, 200
_THUMBNAIL_SIZE = 200


def write_audit_page(audit: Audit, path: StrPath) -> None:
    check_writable(path, PAGE, inputs=audit.dataset.images)
    images = {name_of_image(image, at): image for at, image in enumerate(audit.dataset.images)}
    folder = _common_folder(images)
    rows = {row["path"]: row for family in audit.copy_rows() for row in family}
    page.write_page(
        path,
        "check.html",
        audit=audit,
        steps=list(steps_for(audit)),
        shared=[[rows[row["copy_of"]], row] for row in audit.shared_images],
        classes=class_table(audit),
        groups=group_table(audit),
        folder=folder,
        short=lambda name: str(Path(name).relative_to(folder)) if folder else name,
        photo=functools.cache(lambda name: page.photo(_thumbnail(images[name]))),
        text=label_text,
        most={
            "pictures": MOST_PICTURES,
            "families": MOST_FAMILIES,
            "copies": MOST_COPIES,
            "rows": MOST_ROWS,
        },
    )


def _common_folder(names: Iterable[str]) -> Path | None:
    levels = zip(*{Path(name).parent.parts for name in names}, strict=False)
    shared = [level[0] for level in itertools.takewhile(lambda each: len(set(each)) == 1, levels)]
    return Path(*shared) if shared else None


def _thumbnail(image: object) -> Image.Image | None:
    """Bytes are shown as they are stored, because the usual stretch would hide a dark frame."""
    try:
        source = opened(image)
        if isinstance(source, ImageFile):
            stored = decode(source, 2 * _THUMBNAIL_SIZE)[0]
        elif isinstance(source, Image.Image):
            stored = from_pillow(source)
        else:
            stored = np.asarray(cast("np.ndarray", source))
        rule = PixelRule(_THUMBNAIL_SIZE, (0, 255) if stored.dtype == np.uint8 else None)
        picture = rule.read(stored, colour=True)
    except ImageError:
        return None
    return Image.fromarray(to_bytes(as_rgb(picture.pixels, picture.black)))
