"""Detection and deskewing of a page on a table, or of a plot's panel in its figure."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage
from scipy.spatial import ConvexHull

from helpers.data.photos import background, glyph_classifier
from helpers.data.photos.components import find_box, get_sizes, label_components
from helpers.data.photos.image_io import resize_to_array

THUMBNAIL_SIZE = 200  # the longer side of the image during page detection


class PageRegion(NamedTuple):
    mask: NDArray  # (h, w)
    angle: float  # in radians, clockwise
    has_content: bool
    score: float  # the area, penalised for a blurred outline or a non-empty margin


def crop_to_page(image: Image.Image) -> tuple[Image.Image, NDArray]:
    """Return the deskewed page, or the whole image if it has none, and a matrix (2, 3).

    The affine matrix maps (x, y, 1) in the result to (x, y) in `image`.
    """
    grey = resize_to_array(image, THUMBNAIL_SIZE / max(image.size))
    page = _find_page(grey)
    has_content = page and page.has_content
    if not has_content and (level := _find_padding_level(grey)) is not None:
        margin = max(image.size) // 2
        return ImageOps.expand(image, margin, level), np.c_[np.eye(2), [-margin] * 2]
    if page is None:
        return image, np.eye(2, 3)
    # Fill the exterior with the page's background, by nearest-neighbour extrapolation.
    grey = grey[tuple(ndimage.distance_transform_edt(~page.mask, None, False, True))]
    sign = -1 if background.has_light_foreground(grey) else 1
    closing = sign * ndimage.grey_closing(sign * grey, 21)
    fill, exterior_mask = (
        Image.fromarray(np.uint8(255 * A)).resize(image.size, Image.Resampling.BILINEAR)
        for A in (closing, ~page.mask)
    )
    image = Image.composite(fill, image, exterior_mask)

    cos, sin = np.cos(page.angle), np.sin(page.angle)
    rotation = np.array([[cos, -sin], [sin, cos]])
    points = (np.argwhere(page.mask)[:, ::-1] + 0.5) * image.size / grey.shape[::-1]
    points = points @ rotation
    matrix = np.c_[rotation, rotation @ points.min(axis=0)]
    width, height = np.ptp(points, axis=0).astype(int) + 1
    affine = Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR
    level = int(255 * (closing.max() if sign > 0 else closing.min()))
    return image.transform((width, height), *affine, fillcolor=level), matrix


def _find_padding_level(grey: NDArray) -> int | None:
    """Return the background level in 0..255 if one bold digit fills the image, else None.

    Most pixels may then be foreground, so the glyph classifier decides the polarity.
    """
    dark_mask = grey < np.quantile(grey, [0.02, 0.98]).mean()
    if abs(dark_mask.mean() - 0.5) > 0.35:
        return None
    masks = dark_mask, ~dark_mask
    log_odds = glyph_classifier.predict_log_odds(masks)[:, glyph_classifier.BACKGROUND]
    mask = masks[log_odds.argmin()]
    coverage = min(mask.any(axis=0).mean(), mask.any(axis=1).mean())
    if log_odds.min() > 0 or coverage <= 0.9 or mask.mean() <= 0.35:
        return None
    areas = np.bincount(label_components(mask)[0][mask])
    interior = ndimage.binary_erosion(mask, iterations=8)
    interior |= ndimage.binary_erosion(~mask, iterations=8)
    if areas.max() <= 0.99 * mask.sum() or _has_content(grey, interior):
        return None  # a table or a shadow
    if len(label_components(~mask)[1]) < 2:
        return None  # a digit that touches every border disconnects the background
    if np.ptp(log_odds) < 5:
        raise ValueError(
            "cannot distinguish foreground from background: the digit fills the image. "
            "Leave a margin around the digit"
        )
    return int(255 * np.median(grey[~mask]))


def _has_content(grey: NDArray, mask: NDArray) -> bool:
    """Return whether `mask` contains more than 20 edge pixels of `grey`."""
    edges = ndimage.morphological_gradient(grey, 3)[mask]
    return edges.size > 0 and np.sum(edges > 0.05 + 3 * np.quantile(edges, 0.25)) > 20


def _find_page(grey: NDArray) -> PageRegion | None:
    """Return the best page among the components above or below nine thresholds."""
    candidates = []  # each page, with the count of non-empty pages at its threshold
    low, high = np.quantile(grey, [0.02, 0.98])
    for threshold in np.linspace(low, high, 11)[1:-1]:
        for mask in grey > threshold, grey < threshold:
            labels = ndimage.label(mask)[0]
            areas = np.bincount(labels[mask], minlength=1)
            indices = np.flatnonzero(areas > max(0.03 * grey.size, areas.max() / 2))
            pages = [_fit_page(labels == i, mask, grey) for i in indices]
            page_count = sum(page.has_content for page in pages if page)
            candidates += [(page, page_count) for page in pages if page]
    if not candidates:
        return None
    page, page_count = max(
        candidates,
        key=lambda pair: (pair[0].has_content, pair[0].score * max(1, pair[1])),
    )
    if page_count > 1:
        raise ValueError(
            f"expected 1 page or plot panel, found {page_count}. Crop the image to one"
        )
    return page


def _fit_page(component: NDArray, mask: NDArray, grey: NDArray) -> PageRegion | None:
    """Return `component` as a page if it is convex with sharp, near-perpendicular edges.

    `mask` is a thresholding of `grey`, and `component` is one of its components.
    """
    h, w = grey.shape
    if component[np.ix_([0, -1], [0, -1])].sum() > 2 or min(h, w) < 20:
        return None
    erosion = np.roll(component, 1, 1) & np.roll(component, -1, 1)
    boundary = np.argwhere(component & ~erosion)
    boundary = np.r_[boundary, np.argwhere(component[:, :: w - 1]) * (1, w - 1)]
    (height, width), area = np.ptp(boundary, axis=0), component.sum()
    if min(height, width) < 16 or height > 2.5 * width or area < 0.4 * height * width:
        return None
    hull = ConvexHull(boundary)
    vertices = boundary[hull.vertices] @ [1j, 1]  # as complex numbers, x + iy
    edges = np.roll(vertices, -1) - vertices
    # Sample the hull at unit steps, excluding the points on the image border.
    step_counts = np.abs(edges).astype(int)
    tangents = np.repeat(edges / np.abs(edges), step_counts)
    z = vertices[0] + np.cumsum(np.repeat(edges / step_counts, step_counts))
    is_visible = (z.real > 1) & (z.real < w - 2) & (z.imag > 1) & (z.imag < h - 2)
    z, tangents = z[is_visible], tangents[is_visible]
    if len(z) < 40 or abs(tangents.mean()) > 0.93:
        return None  # a single edge may be a shadow's, with more digits beyond it
    orientation = np.mean(tangents**4)  # invariant to rotation by 90 degrees
    if abs(orientation) < 0.6 or area < 0.55 * hull.volume:
        return None
    normals = z + 1j * tangents * np.array([[-7], [-2], [2], [4], [7]])
    far_inner, inner, outer, mid_outer, far_outer = ndimage.map_coordinates(
        grey, [normals.imag, normals.real], order=1, mode="nearest"
    )
    sign = np.sign(np.median(inner - outer))
    min_step = np.maximum(0.03, 0.5 * sign * (far_inner - far_outer))
    is_sharp = sign * (inner - outer) > min_step
    sharp_fraction = np.mean(is_sharp & (sign * (inner - mid_outer) > 0.03))
    if sharp_fraction < 0.8:
        return None  # a soft shadow, or the interior of a thin outline

    polygon = Image.new("1", (w, h))
    ImageDraw.Draw(polygon).polygon([(point.real, point.imag) for point in vertices], 1)
    hull_mask, is_rectangle = np.asarray(polygon), abs(orientation) > 0.9
    page_mask = ndimage.minimum_filter(hull_mask, 5, mode="nearest")
    if page_mask.sum() < 100:
        return None
    # Digits have concavities. A page has none, but a plot's content may reach its edge.
    concavity = np.mean(~ndimage.binary_fill_holes(component)[page_mask])
    if concavity > (0.25 if is_rectangle and is_visible.all() else 0.03):
        return None
    interior = ndimage.minimum_filter(page_mask, 7, mode="constant")
    if interior.sum() < 100 or _is_loop(hull_mask, page_mask & ~mask, is_rectangle):
        return None
    margin_purity = component[page_mask & ~interior].mean()
    has_content = _has_content(grey, interior)
    # An empty region could be a thick stroke or the hole in a 0, unless it is compact.
    is_compact = hull.area**2 < 18 * hull.volume and hull_mask.mean() > 0.1
    is_page = has_content or (is_compact and is_visible.all())
    contrast = sign * (np.median(grey[hull_mask]) - np.median(grey[~hull_mask]))
    if margin_purity < 0.85 or contrast < 0.03 or not is_page:
        return None
    score = page_mask.sum() * (sharp_fraction * margin_purity) ** 6
    return PageRegion(page_mask, float(np.angle(orientation) / 4), has_content, score)


def _is_loop(hull_mask: NDArray, holes: NDArray, is_rectangle: bool) -> bool:
    """Return whether a region is a bold 0 or 8: solid holes in a uniform border."""
    if not holes.any():
        return False
    hole_box = find_box(holes)
    borders = (hole_box - find_box(hull_mask)) * [1, 1, -1, -1]
    min_area = (0.75 if is_rectangle else 0.55) * np.prod(get_sizes(hole_box))
    return bool(holes.sum() > min_area and borders.max() < 2 * borders.min())
