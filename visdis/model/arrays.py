"""The array types that the method takes and returns."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Rows = NDArray[np.intp]  # any integer indices: rows, positions or class numbers
Mask = NDArray[np.bool_]
Box = tuple[float, float, float, float]  # x0, y0, x1, y1 as fractions of the upright picture
Arrays = dict[str, np.ndarray]
Vectors = dict[str, tuple[np.ndarray, np.ndarray]]  # by picture: its embedding and its thumbnail
