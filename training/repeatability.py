"""Print Cohen's kappa between the two passes over the faces that were labelled twice.

python -m training.repeatability
"""

import numpy as np

from mien.scoring.agreement import kappa
from training import targets


def main() -> None:
    first, second = targets.read_labels(), targets.read_labels("second_pass.csv")
    once, twice = (
        np.array([targets.present_units(codes[face]) for face in second])
        for codes in (first, second)
    )
    once[np.isnan(twice)] = np.nan
    print(f"{len(second)} of {len(first)} faces were labelled twice")
    for number, value, count in zip(
        targets.NUMBERS, kappa(once, twice), np.nansum(once, axis=0), strict=True
    ):
        print(f"AU{number:0>2}  {value:.2f}  {count:.0f} positives")


if __name__ == "__main__":
    main()
