"""Predictions for a Dask table are lazy, and equal those for the table in memory."""

import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed_support import fit_clone, make_training_frame, partition_frame

from triarbor import C45Classifier

pytestmark = pytest.mark.xdist_group("cluster")


def test_predictions_are_lazy():
    frame = make_training_frame(C45Classifier())
    dask_frame = partition_frame(frame, 3)
    model = fit_clone(C45Classifier(), frame)

    predictions = model.predict(dask_frame)
    assert isinstance(predictions, dd.Series)
    assert predictions.compute().tolist() == model.predict(frame).tolist()

    probabilities = model.predict_proba(dask_frame).compute()
    np.testing.assert_array_equal(probabilities[model.classes_], model.predict_proba(frame))


def test_string_predictions_can_be_written_to_parquet(tmp_path):
    frame = make_training_frame(C45Classifier(), n_rows=200)
    model = fit_clone(C45Classifier(), frame)
    model.predict(partition_frame(frame, 3)).to_frame().to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path)["prediction"].tolist() == model.predict(frame).tolist()


def test_date_predictions_can_be_written_to_parquet(tmp_path):
    X = pd.DataFrame({"x": range(40)})
    y = [datetime.date(2020, 1, 1 + value // 20) for value in range(40)]
    model = C45Classifier().fit(X, y)
    model.predict(dd.from_pandas(X, 2)).to_frame().to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path)["prediction"].tolist() == y
