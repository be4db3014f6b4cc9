"""What MSDA and SDA share: a stack of fitted layers, any of which can be returned."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastsda._backends import Activation, Backend, get_backend
from fastsda._input.parameters import is_integer, is_list
from fastsda._layer.layer import FactoredWeights, Forward, Layer
from fastsda._layer.statistics import ColumnStatistics
from fastsda._rows import Rows, Transform, open_rows
from fastsda._utils.older import Upgraded
from fastsda._utils.types import Array, RowsLike


class Stack(Upgraded, TransformerMixin, BaseEstimator):
    _activation: Activation
    _check_range: Callable[[float, float], None] | None = None

    output_layers: Sequence[int] | None
    precision: str
    device: str
    n_threads: int | None
    coefs_: list[Array | FactoredWeights]
    intercepts_: list[np.ndarray]
    n_features_in_: int

    def transform(self, X: RowsLike) -> Any:
        """Compute the learned features of some rows.

        Parameters
        ----------
        X : matrix of shape (samples, features), re-iterable of row blocks, or Dask array
            With the same columns as in `fit`.

        Returns
        -------
        ndarray of shape (samples, outputs)
            The outputs of the layers in `output_layers`, side by side. The result is a lazy Dask array if
            `X` is a Dask array, and is sparse if an `SDA` has `sparse_output=True`.

        Examples
        --------
        >>> from fastsda import MSDA
        >>> model = MSDA(n_layers=2).fit([[1, 0, 1], [0, 1, 1], [1, 1, 0]])
        >>> model.transform([[1, 0, 0]]).shape  # two layers of three features
        (1, 6)
        >>> model.set_params(output_layers=[-1]).transform([[1, 0, 0]]).shape  # the last layer alone
        (1, 3)
        """
        check_is_fitted(self, "coefs_")
        return self._transform(self._open(X, reset=False))

    def denoise(self, X: RowsLike) -> Any:
        """Rebuild some rows with the first layer: which terms the model expects, beside those it is given.

        No noise is added. An `SDA` gives each term's probability. An `MSDA` gives its linear estimate of
        each term's value, before tanh, which can be below 0 or above 1.

        Parameters
        ----------
        X : matrix of shape (samples, features), re-iterable of row blocks, or Dask array
            With the same columns as in `fit`.

        Returns
        -------
        ndarray of shape (samples, features) or (samples, pivots)
            The columns are those of `X` or, if the model has pivots, those in `pivots_`. The result is
            always dense, and is a lazy Dask array if `X` is a Dask array.

        Examples
        --------
        The columns here are "great", "sharp", "awful" and "blunt". "sharp" brings in "great".

        >>> from fastsda import MSDA
        >>> X = [[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 0]]
        >>> great, sharp, awful, blunt = MSDA().fit(X).denoise([[0, 1, 0, 0]])[0]
        >>> print(f"{great:.1f} {awful:.1f}")
        0.9 0.1
        """
        check_is_fitted(self, "coefs_")
        rows = self._open(X, reset=False)
        backend = self._backend()
        with backend.active():
            return rows.collect(self._reconstruction(backend))

    def get_feature_names_out(self, input_features: Collection[str] | None = None) -> np.ndarray:
        """Name the columns that `transform` returns.

        Unit 17 of an `MSDA`'s second layer is called `msda2_17`. Columns of the input keep their names.

        Parameters
        ----------
        input_features : list of str or None, default=None
            The names of the input's columns. None uses those seen in `fit`, or else `x0`, `x1` and so on.

        Returns
        -------
        ndarray of str

        Examples
        --------
        >>> from fastsda import MSDA
        >>> model = MSDA(n_layers=1, output_layers=[0, 1]).fit([[1, 0], [0, 1], [1, 1]])
        >>> model.get_feature_names_out(["great", "awful"]).tolist()
        ['great', 'awful', 'msda1_0', 'msda1_1']
        """
        check_is_fitted(self, "coefs_")
        known = getattr(self, "feature_names_in_", None)
        if input_features is None:
            input_features = [f"x{j}" for j in range(self.n_features_in_)] if known is None else known
        elif known is not None and list(input_features) != list(known):
            raise ValueError("input_features is not equal to feature_names_in_.")
        elif len(input_features) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to number of features ({self.n_features_in_}), "
                f"got {len(input_features)}."
            )
        prefix = type(self).__name__.lower()
        names: list[str] = []
        for depth in self._depths(len(self.coefs_)):
            units = range(len(self.intercepts_[depth - 1]))
            names.extend([f"{prefix}{depth}_{unit}" for unit in units] if depth else input_features)
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _backend(self) -> Backend:
        return get_backend(self.device, self.n_threads)

    def _training_backend(self) -> Backend:
        return get_backend(self.device, self.n_threads, fast=self.precision == "fast")

    def _open(self, X: RowsLike, *, reset: bool) -> Rows:
        if hasattr(X, "columns") and hasattr(X, "shape"):
            # Names before values: selecting by a wrong name leaves columns of NaN.
            validate_data(self, X, reset=reset, skip_check_array=True)
            return open_rows(X)
        rows = open_rows(X)
        example = rows.example if hasattr(rows.example, "columns") else np.empty((0, rows.n_features))
        validate_data(self, example, reset=reset, skip_check_array=True)
        return rows

    def _column_statistics(self, backend: Backend, rows: Rows) -> ColumnStatistics:
        statistics = rows.reduce(backend, ColumnStatistics(rows.n_features))
        if statistics.n_rows == 0:  # a Dask array need not know its height
            raise ValueError("X has no rows, and at least one is needed.")
        return statistics

    def _layers(self) -> list[Layer]:
        pairs = zip(self.coefs_, self.intercepts_, strict=True)
        return [Layer(weights, bias, self._activation) for weights, bias in pairs]

    def _as_applied(self) -> tuple[Backend, list[Layer]]:
        """Where `transform` computes, and the layers in the arithmetic that it uses."""
        return self._backend(), self._layers()

    def _output_format(self) -> tuple[np.dtype, bool]:
        """The output's dtype, and whether it is sparse."""
        raise NotImplementedError

    def _reconstruction(self, backend: Backend) -> Transform:
        """The function of rows that `denoise` computes, in the backend's memory."""
        raise NotImplementedError

    def _transform(self, rows: Rows) -> Any:
        backend, layers = self._as_applied()
        depths = self._depths(len(self.coefs_))
        with backend.active():
            layers = [layer.on(backend) for layer in layers[: max(depths)]]
            dtype, sparse = self._output_format()
            return rows.collect(
                Forward(backend, layers, rows.n_features, depths, dtype, sparse, self._check_range)
            )

    def _depths(self, n_layers: int) -> list[int]:
        chosen = self.output_layers
        n_layers = int(n_layers)
        if chosen is None:
            return list(range(1, n_layers + 1))
        if is_list(chosen) and all(
            is_integer(depth) and -n_layers - 1 <= depth <= n_layers for depth in chosen
        ):
            depths = [int(depth) % (n_layers + 1) for depth in chosen]
            if 0 < len(depths) == len(set(depths)):
                return depths
        raise ValueError(
            f"output_layers must be None or a list of distinct layers from 0 (the input) to {n_layers} "
            f"(the last, also -1); got {chosen!r}."
        )
