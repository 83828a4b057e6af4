"""The command line when standard output or an output file cannot be written."""

import os
import subprocess
import sys

import pytest
from support import PENGUINS_PATH, run_cli

from triarbor import load

FIT_COMMAND = ("fit", PENGUINS_PATH, "--target", "species")


def run_cli_process(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "triarbor", *map(str, arguments)], check=False, **options)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_predictions_that_do_not_fit_on_the_disk_are_an_error(tmp_path, unbuffered):
    resource = pytest.importorskip("resource")
    model_path = tmp_path / "model.json"
    status, _, _ = run_cli(*FIT_COMMAND, "--no-score", "--output", model_path)
    assert status == 0
    with (tmp_path / "predictions.csv").open("wb") as file:
        process = run_cli_process(
            *("predict", model_path, PENGUINS_PATH),
            stdout=file,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert process.returncode == 2
    assert process.stderr.endswith(b"error: Cannot write to standard output: File too large.\n")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_fit_writes_its_files_after_a_broken_pipe(tmp_path, unbuffered):
    model_path = tmp_path / "model.json"
    report_path = tmp_path / "report.html"
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = run_cli_process(
        *(*FIT_COMMAND, "--output", model_path, "--report", report_path),
        stdout=write_end,
        stderr=write_end,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )
    os.close(write_end)
    assert process.returncode == 141
    assert load(model_path).get_n_leaves() > 1
    assert "Held-out scores" in report_path.read_text("utf-8")


@pytest.mark.parametrize("flag", ["--output", "--report"])
@pytest.mark.parametrize("output_name", ["absent/model.json", "file/model.json", "m" * 300, "."])
def test_an_unwritable_output_is_reported_before_the_data_is_read(tmp_path, flag, output_name):
    (tmp_path / "file").touch(0o777)
    status, stdout, stderr = run_cli(*FIT_COMMAND, flag, tmp_path / output_name)
    assert status == 2
    assert stdout == ""
    assert f"{flag}: cannot write" in stderr
