"""A distributed dataset assigns rows to the same folds as an in-memory dataset."""

import pandas as pd
import pytest
from distributed_support import assert_distributed_fit_matches_local, make_training_frame

from triarbor import CARTClassifier

pytestmark = pytest.mark.xdist_group("cluster")


def test_default_cart_on_oversampled_rows_matches_local_fit():
    model = CARTClassifier()
    frame = make_training_frame(model, n_rows=220)
    oversampled_frame = pd.concat([frame, frame[frame["y"] == "p"]], ignore_index=True)
    assert_distributed_fit_matches_local(model, oversampled_frame, n_partitions=1)
