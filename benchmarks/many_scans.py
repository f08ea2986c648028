"""`atlasfuse segment` of many scans on one core and on two, by wall time.

    python benchmarks/many_scans.py LIBRARY SCAN... --method refined

The scans may be the library's own. Each is copied with one voxel changed, so that it counts as
new; such copies serve for time only.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import SimpleITK as sitk
from commands import run_atlasfuse


def write_as_new(scan: Path, copy: Path) -> Path:
    image = sitk.ReadImage(scan)
    image[0, 0, 0] += 1
    sitk.WriteImage(image, copy)
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("library", type=Path)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--method", default="refined")
    options = parser.parse_args()

    with TemporaryDirectory() as folder:
        scans = [
            write_as_new(scan, Path(folder, f"{number}.nii.gz"))
            for number, scan in enumerate(options.scans)
        ]
        costs = {}
        for cores in (1, 2):
            how = ["--method", options.method, "-o", Path(folder, f"on_{cores}"), "--cores", cores]
            costs[cores] = run_atlasfuse("segment", *scans, "--atlases", options.library, *how)
            print(f"{len(scans)} scans  cores {cores}  {costs[cores]}", flush=True)
    print(f"wall_speedup {costs[1].wall_s / costs[2].wall_s:.2f}")


if __name__ == "__main__":
    main()
