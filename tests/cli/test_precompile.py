"""`triarbor precompile`."""

import os
import subprocess
import sys

from support import PENGUINS_PATH

# File permissions do not apply to root, but a file size limit does.
READ_ONLY_USER_SCRIPT = """
import resource
import sys
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

import pandas as pd
import triarbor as ta

frame = pd.read_csv(sys.argv[1])
complete_frame = frame.dropna()
for table in (frame, complete_frame, complete_frame.select_dtypes("number").astype("float32")):
    X = table.drop(columns=["species", "body_mass_g"], errors="ignore")
    labels = frame["species"][table.index]
    targets = frame["body_mass_g"][table.index].fillna(0)
    classifiers = [
        ta.ID3Classifier(),
        ta.C45Classifier(),
        ta.CARTClassifier(),
        ta.CARTClassifier(criterion="entropy", max_leaf_nodes=5),
        ta.RandomForestClassifier(n_estimators=5, oob_score=True),
        ta.GradientBoostingClassifier(n_estimators=5),
    ]
    for classifier in classifiers:
        classifier.fit(X, labels).predict_proba(X)
        classifier.fit(X, labels == "Adelie", sample_weight=targets).predict(X)
    for regressor in (ta.CARTRegressor(criterion="absolute_error"), ta.GradientBoostingRegressor(n_estimators=5)):
        regressor.fit(X, targets).predict(X)
print("finished")
"""


def run_python(cache_directory, *arguments):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory)}
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, env=environment)


def test_a_user_of_a_read_only_precompiled_cache_compiles_nothing(tmp_path):
    process = run_python(tmp_path, "-m", "triarbor", "precompile")
    assert process.returncode == 0, process.stderr
    assert str(tmp_path) in process.stdout

    process = run_python(tmp_path, "-c", READ_ONLY_USER_SCRIPT, PENGUINS_PATH)
    assert process.stdout == "finished\n", process.stderr
    assert "compiling" not in process.stderr

    cache_files = set(tmp_path.rglob("*"))
    for command in ("fit", "compare", "steps"):
        assert run_python(tmp_path, "-m", "triarbor", command, PENGUINS_PATH, "--target", "species").returncode == 0
    assert set(tmp_path.rglob("*")) == cache_files


def test_precompile_is_refused_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    process = run_python(tmp_path / "file" / "cache", "-m", "triarbor", "precompile")
    assert process.returncode != 0
    assert "NUMBA_CACHE_DIR" in process.stderr
