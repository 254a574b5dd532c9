"""Step 3: turn each face into the network's inputs with serving's own code, and add synthetic ones.

python -m training.examples DATA WORK
"""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien.analysis.arrays import Floats, Pixels
from mien.analysis.measure.appearance import network_inputs
from mien.analysis.measure.mean_face import MEAN_FACE
from training import fit_meshes, sources, synthetic, targets

COVERED_FACES = 3000
FACELESS_PICTURES, SEARCHED_FACELESS_PICTURES = 14000, 8000


class Example(NamedTuple):
    face: str
    kind: str
    """`photo`; `upper` or `lower` for a photo with that region covered; or `faceless`."""
    crop: Pixels
    shape: NDArray[np.float32]
    view: NDArray[np.float32]


def load(work: Path) -> dict[str, NDArray[Any]]:
    """One array for each field of Example."""
    return dict(np.load(work / "examples.npz"))


def _example(face: str, kind: str, image: Pixels, points: Floats) -> Example:
    head = MEAN_FACE.fit(points[None])
    crops, shapes, views = network_inputs(image, head.undo(points[None]), head)
    return Example(face, kind, crops[0], shapes[0], views[0])


def _photo(data: Path, item: tuple[str, Floats]) -> list[Example]:
    face, points = item
    return [_example(face, "photo", sources.framed(data, face), points)]


def _covered(data: Path, item: tuple[int, tuple[str, Floats]]) -> list[Example]:
    seed, (face, points) = item
    random, image, upper = np.random.default_rng(seed), sources.framed(data, face), seed % 2 == 0
    if random.random() < 0.35:
        image = synthetic.with_object(image, points, random, upper=upper)
    else:
        image = (synthetic.with_dark_glasses if upper else synthetic.with_mask)(
            image, points, random
        )
    refitted = fit_meshes.main_mesh(image)
    kind = "upper" if upper else "lower"
    return [] if refitted is None else [_example(face, kind, image, refitted)]


def _faceless(data: Path, item: tuple[int, tuple[str, Floats]]) -> list[Example]:
    """What the mesh fits in a faceless picture, or else the picture under a real face's mesh."""
    seed, (face, points) = item
    photo = (
        np.asarray(sources.picture(data, face))
        if face.startswith("fairface/") and seed % 2
        else None
    )
    image = synthetic.faceless(np.random.default_rng(seed), photo)
    fitted = fit_meshes.meshes(image) if seed < SEARCHED_FACELESS_PICTURES else []
    return [_example(f"none/{seed}", "faceless", image, each) for each in fitted or [points]]


def main() -> None:
    data, work = sources.folders(__doc__)
    meshes = list(fit_meshes.load(work).items())
    chosen = [item for item in meshes if item[0].startswith("fairface/")][::4][:COVERED_FACES]
    lenders = [item for item in meshes if targets.part(item[0]) == "train"][::2][:FACELESS_PICTURES]
    groups = [
        *fit_meshes.in_parallel(partial(_photo, data), meshes),
        *fit_meshes.in_parallel(partial(_covered, data), enumerate(chosen)),
        *fit_meshes.in_parallel(partial(_faceless, data), enumerate(lenders)),
    ]
    columns = zip(*(example for group in groups for example in group), strict=True)
    arrays: dict[str, Any] = dict(zip(Example._fields, map(np.array, columns), strict=True))
    np.savez(work / "examples.npz", **arrays)
    print(Counter(arrays["kind"].tolist()))


if __name__ == "__main__":
    main()
