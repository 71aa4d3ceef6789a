"""A finished map, and the ways to save it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from viswords.data.labelled import Label
from viswords.errors import InputError, some_of
from viswords.maps.areas import areas_by
from viswords.maps.scanning import GAPS
from viswords.maps.windows import Windows
from viswords.rasters import Raster
from viswords.runtime.file_kinds import FIGURE, LABELS, PROBABILITIES, REGIONS
from viswords.runtime.files import StrPath, check_writable
from viswords.runtime.tabular import Tabular, html_image
from viswords.runtime.workers import open_threads


@dataclass(frozen=True, eq=False, repr=False)
class Map(Tabular):
    """What `ImageClassifier.map` returns. In a notebook it draws its overlay.

    One pixel of the map covers `step` by `step` pixels of the image, from its top left corner.

    Attributes:
        labels (ndarray): rows x columns. 0 is no label, and k is ``classes[k - 1]``.
        gaps (ndarray): why a pixel has no label: 1 no data, 2 empty, 3 unfamiliar or 4 unsure.
            It is 0 where there is a label.
        probabilities (ndarray or None): rows x columns x classes, and 0 where there is no data
            or nothing to see. None if they were not kept.
        classes (tuple): the model's classes.
        colours (ndarray): each class's red, green and blue, from 0 to 255, as in every output.
        windows (Windows): where the windows lie.
        raster (Raster): the image, which is read again for the overlay.
        n_jobs (int): the threads that read it.

    Examples:
        >>> import viswords as vw
        >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
        >>> land = clf.map("photo.png")
        >>> max(land.shares, key=land.shares.get)
        'blobs'
        >>> land.save("map.tif")
    """

    labels: np.ndarray
    gaps: np.ndarray
    probabilities: np.ndarray | None
    classes: tuple[Label, ...]
    colours: np.ndarray
    windows: Windows
    raster: Raster
    n_jobs: int = 1

    @property
    def window(self) -> tuple[int, int]:
        """The window's (width, height), in the image's pixels."""
        return self.windows.size

    @property
    def step(self) -> int:
        """The image's pixels from one window to the next."""
        return self.windows.step

    @property
    def shares(self) -> dict[Label, float]:
        """Each class's share of the labelled area. They sum to 1, unless nothing has a label."""
        shares = self._class_areas / (self._class_areas.sum() or 1)
        return dict(zip(self.classes, shares.tolist(), strict=True))

    @property
    def areas(self) -> dict[Label, float] | None:
        """Each class's area in square metres, or None if the size of a pixel is not known."""
        areas = dict(zip(self.classes, self._class_areas.tolist(), strict=True))
        return areas if self.raster.pixel_size else None

    @property
    def unlabelled(self) -> dict[str, float]:
        """The share of the whole image that has no label, for each reason."""
        return dict(zip(GAPS, (self._gap_areas / self._whole_area).tolist(), strict=True))

    @cached_property
    def _class_areas(self) -> np.ndarray:
        return areas_by(self.labels, len(self.classes) + 1, self.windows, self.raster)[1:]

    @cached_property
    def _gap_areas(self) -> np.ndarray:
        return areas_by(self.gaps, len(GAPS) + 1, self.windows, self.raster)[1:]

    @property
    def _whole_area(self) -> float:
        return float(self._class_areas.sum() + self._gap_areas.sum())

    @cached_property
    def _overview(self) -> np.ndarray:
        from viswords.maps.overlay import overview_of

        with open_threads(self.n_jobs) as threads:
            return overview_of(self.raster, threads)

    def headline(self) -> str:
        """Sum up the map.

        Returns:
            str: Its size, and its largest classes.
        """
        largest = sorted(self.shares.items(), key=lambda item: -item[1])
        shares = some_of([f"{name} {share:.0%}" for name, share in largest if share], 3)
        rows, columns = self.labels.shape
        labelled = self._class_areas.sum() / self._whole_area
        summary = f"{columns:,} x {rows:,} windows of {self.raster.name}, {labelled:.0%} labelled"
        return f"{summary}: {shares}" if shares else summary

    def records(self) -> list[dict[str, Any]]:
        """List the areas: a row for each class, and then one for each reason for no label.

        Returns:
            list of dict: ``label`` or ``gap``, ``share`` of the labelled area, ``share_of_image``,
            and ``area`` in square metres or None.
        """
        heads: Sequence[tuple[Any, ...]] = [
            *((name, None, share) for name, share in self.shares.items()),
            *((None, gap, None) for gap in GAPS),
        ]
        areas = [*self._class_areas.tolist(), *self._gap_areas.tolist()]
        return [
            {
                "label": label,
                "gap": gap,
                "share": share,
                "share_of_image": area / self._whole_area,
                "area": area if self.raster.pixel_size else None,
            }
            for (label, gap, share), area in zip(heads, areas, strict=True)
        ]

    def summary(self) -> dict[str, Any]:
        """Give the figures that ``viswords map --json`` prints.

        Returns:
            dict: JSON values. Lengths are in metres or pixels, and areas in square metres.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.map("photo.png", window=48).summary()["step"]
            12
        """
        gap_areas = dict(zip(GAPS, self._gap_areas.tolist(), strict=True))
        return {
            "image": self.raster.name,
            "image_size": list(self.raster.size),
            "pixel_size": self.raster.pixel_size,
            "window": list(self.window),
            "step": self.step,
            "scale": self.windows.scale,
            "classes": list(self.classes),
            "shares": self.shares,
            "areas": self.areas,
            "unlabelled": self.unlabelled,
            "unlabelled_areas": gap_areas if self.raster.pixel_size else None,
        }

    def html_body(self) -> str:
        """Draw the overlay for a notebook.

        Returns:
            str: HTML that holds the picture.
        """
        from viswords.maps.overlay import overlay_png

        return html_image(overlay_png(self, self._overview), "The image and its map")

    def save(self, path: StrPath) -> None:
        """Write the labels as a TIFF that lies over the image, and their names beside it.

        Args:
            path (path): The TIFF file. The names go in the same name with ``.aux.xml`` added.

        Raises:
            InputError: If it cannot be written, or holds another kind of file.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.map("photo.png").save("map.tif")
        """
        from viswords.maps.geotiff import write_labels

        check_writable(path, LABELS, [self.raster.name])
        write_labels(self, path)

    def save_probabilities(self, path: StrPath) -> None:
        """Write the probabilities as a TIFF that lies over the image, with a band for each class.

        Args:
            path (path): The TIFF file.

        Raises:
            InputError: If they were not kept, or the file cannot be written or is of another kind.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.map("photo.png").save_probabilities("probabilities.tif")
        """
        from viswords.maps.geotiff import write_probabilities

        if self.probabilities is None:
            raise InputError("This map has no probabilities. Make it with probabilities=True.")
        check_writable(path, PROBABILITIES, [self.raster.name])
        write_probabilities(self, self.probabilities, path)

    def save_regions(self, path: StrPath) -> None:
        """Write each connected region as a GeoJSON polygon, for QuPath or QGIS.

        Args:
            path (path): The file. Its coordinates are the image's own: on the ground if it is
                georeferenced, and otherwise in its pixels.

        Raises:
            InputError: If it cannot be written, or holds another kind of file.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.map("photo.png").save_regions("regions.geojson")
        """
        from viswords.maps.geojson import write_regions

        check_writable(path, REGIONS, [self.raster.name])
        write_regions(self, path)

    def save_overlay(self, path: StrPath) -> None:
        """Draw the image beside the classes' colours over it, with a legend.

        Args:
            path (path): The picture, which is PNG unless the name ends in .svg, .pdf or .jpg.

        Raises:
            InputError: If it cannot be written, or holds another kind of file.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.map("photo.png").save_overlay("overlay.png")
        """
        from viswords.maps.overlay import overlay_figure
        from viswords.report.figures import save_figure

        check_writable(path, FIGURE, [self.raster.name])
        save_figure(overlay_figure(self, self._overview), path)
