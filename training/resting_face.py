"""Measure the typical face with no action unit, the reference for `features` without a baseline.

python -m training.resting_face DATA WORK
"""

from mien.analysis.baseline import resting
from mien.analysis.features import POPULATION_FILE, Surface
from mien.analysis.measure import furrows, geometry
from mien.analysis.measure.mean_face import MEAN_FACE, TWINS
from training import fit_meshes, sources, warps

FURROW_PERCENTILE = 75
"""Resting faces differ widely in their lines, so a furrow must be deeper than most of theirs."""


def main() -> None:
    data, work = sources.folders(__doc__)
    meshes, surfaces = fit_meshes.load(work), []
    for face in warps.resting_faces("train"):
        if face in meshes and warps.is_frontal(meshes[face]):
            image, points = sources.framed(data, face), meshes[face]
            mirror = points[TWINS] * [-1, 1, 1] + [image.shape[1], 0, 0]
            for pixels, mesh in ((image, points), (image[:, ::-1].copy(), mirror)):
                shape = MEAN_FACE.fit(mesh[None]).undo(mesh[None])[0]
                surfaces.append(
                    Surface(*geometry.distances(shape), furrows.read_furrows(pixels, mesh))
                )
    POPULATION_FILE.write_text(resting(surfaces, FURROW_PERCENTILE).model_dump_json() + "\n")
    print(f"From {len(surfaces) // 2} faces and their mirror images")


if __name__ == "__main__":
    main()
