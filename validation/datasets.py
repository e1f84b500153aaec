"""Real data sets. docs/data.md says where each file can be had."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets

from validation.report import Report

#: File, target, group columns, and whether the target is a class.
FILES = {
    "Bikeshare": ("bikeshare_2011.csv", "bikers", ["hr"], False),
    "California": ("california_housing.csv.gz", "median_house_value", ["ocean_proximity"], False),
    "Wine quality": ("wine_quality.csv", "quality", ["color"], False),
    "Ionosphere": ("ionosphere.csv", "Class", ["Class"], True),
    "Adult": ("adult.csv.gz", "income", ["sex", "race", "income"], True),
}
BUNDLED = {"diabetes": False, "breast_cancer": True, "digits": True}


class Dataset(NamedTuple):
    name: str
    frame: pd.DataFrame
    y: np.ndarray
    groups: list[np.ndarray]
    is_classes: bool

    @property
    def X(self) -> np.ndarray:
        """One-hot, with medians for gaps."""
        numbers = pd.get_dummies(self.frame).astype(float)
        return numbers.fillna(numbers.median()).to_numpy()


def read(report: Report, file: str) -> pd.DataFrame | None:
    if report.data is None:
        print(f"  not run: pass --data with a folder that holds {file} (see docs/data.md)")
        return None
    return pd.read_csv(report.data / file)


def from_files(report: Report, names: list[str] | None = None) -> Iterator[Dataset]:
    for name in names or FILES:
        file, target, groups, is_classes = FILES[name]
        if (frame := read(report, file)) is not None:
            features = frame.drop(columns=[target, "split"], errors="ignore")
            columns = [frame[group].to_numpy() for group in groups]
            yield Dataset(name, features, frame[target].to_numpy(), columns, is_classes)


def real_sets(report: Report) -> Iterator[Dataset]:
    for name, is_classes in BUNDLED.items():
        frame, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield Dataset(name, frame, y.to_numpy(), [y.to_numpy()] * is_classes, is_classes)
    yield from from_files(report)
