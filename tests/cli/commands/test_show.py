"""The `triarbor show` command."""

from support import PENGUINS_PATH, run_cli

FIT_COMMAND = ("fit", PENGUINS_PATH, "--target", "species", "--no-score")


def test_show_prints_the_same_tree_as_fit(model_path):
    _, fit_output, _ = run_cli(*FIT_COMMAND, "--output", model_path)
    _, show_output, _ = run_cli("show", model_path)
    assert show_output.startswith("CART tree: ")
    assert show_output in fit_output


def test_tree_flag_selects_one_tree_of_an_ensemble(model_path):
    run_cli(*FIT_COMMAND, "--algorithm", "forest", "--n-estimators", 2, "--output", model_path)
    _, stdout, _ = run_cli("show", model_path, "--tree", 1)
    assert stdout.startswith("Random forest, tree 1: ")
    _, _, stderr = run_cli("show", model_path, "--tree", 2)
    assert "--tree must be from 0 to 1." in stderr
