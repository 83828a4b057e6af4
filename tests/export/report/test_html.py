"""The HTML report, tested in a browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import (
    PENGUINS_PATH,
    TREE_ESTIMATORS,
    load_penguins,
    make_all_types_table,
    make_edge_case_rows,
    make_unpruned,
    run_cli,
)

from triarbor import (
    C45Classifier,
    C45RulesClassifier,
    CARTClassifier,
    CARTRegressor,
    GradientBoostingClassifier,
    ID3Classifier,
    RandomForestClassifier,
    export_html,
)

ENSEMBLE_CLASSIFIERS = (RandomForestClassifier, GradientBoostingClassifier)
OFFLINE_BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

# Takes the input text by feature name. Returns the displayed prediction and the ids of the highlighted nodes.
FILL_FORM_SCRIPT = """(textByFeature) => {
  const form = document.getElementById("prediction-form");
  for (const label of form.querySelectorAll("label")) {
    const input = label.lastChild;
    const text = textByFeature[label.firstChild.data.replace(" (UTC)", "")];
    if (input.options && text) {
      const findOption = (optionText) => [...input.options].find((option) => option.text === optionText);
      const option = findOption(text) ?? findOption("(rare or new)");
      input.value = option?.value ?? "";
    } else {
      input.value = text;
    }
  }
  form.dispatchEvent(new Event("input"));
  const pathNodeIds = [...document.querySelectorAll(".on-path > .node")].map((node) => Number(node.dataset.nodeId));
  return [document.getElementById("prediction").value, pathNodeIds];
}"""


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE_BROWSER_FLAGS)


@pytest.fixture
def open_report(browser, tmp_path):
    """A function that loads HTML and returns the page. Any other request, console message or error fails the test."""
    page = browser.new_page(viewport={"width": 1500, "height": 900})
    report_path = tmp_path / "report.html"
    unexpected_events = []

    def record_request(request):
        if request.url != report_path.as_uri():
            unexpected_events.append(request.url)

    page.on("request", record_request)
    page.on("console", lambda message: unexpected_events.append(message.text))
    page.on("pageerror", lambda error: unexpected_events.append(str(error)))

    def load_html(html):
        report_path.write_text(html, "utf-8")
        page.goto(report_path.as_uri())
        return page

    yield load_html
    page.close()
    assert not unexpected_events


def format_input_text(value):
    """Return a table cell as a user would enter it in the form."""
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return value.tz_convert(None).isoformat(timespec="milliseconds") if value.tz else str(value.date())
    return str(value).removesuffix(".0")


def predict_in_form(page, text_by_feature):
    prediction, _ = page.evaluate(FILL_FORM_SCRIPT, text_by_feature)
    return prediction


@pytest.mark.parametrize("estimator", [*TREE_ESTIMATORS, C45RulesClassifier, *ENSEMBLE_CLASSIFIERS])
def test_form_matches_predict_and_decision_path(open_report, estimator):
    X, y = make_all_types_table(0, n_classes=0 if estimator is CARTRegressor else 3, category_count=30)
    parameters = {"n_estimators": 4} if estimator in ENSEMBLE_CLASSIFIERS else {}
    model = estimator(min_category_count=8, **parameters).fit(X, y)
    X_test = make_edge_case_rows([model.tree_] if hasattr(model, "tree_") else [], n_rows=40)
    # The form accepts milliseconds at most, and reads numbers as float64.
    X_test["timestamp"] = X_test["timestamp"].dt.round("ms")
    X_test["float32"] = X_test["float32"].astype(float)
    page = open_report(export_html(model, X, y, include_model=True))

    actual_predictions = []
    actual_paths = []
    for text_by_feature in X_test.astype(object).map(format_input_text).to_dict("records"):
        prediction, path_node_ids = page.evaluate(FILL_FORM_SCRIPT, text_by_feature)
        actual_predictions.append(prediction)
        actual_paths.append(sorted(path_node_ids))

    if estimator is CARTRegressor:
        np.testing.assert_allclose(np.array(actual_predictions, float), model.predict(X_test), rtol=1e-11)
    else:
        assert actual_predictions == model.predict(X_test).tolist()
    if hasattr(model, "decision_path"):
        assert actual_paths == [path.indices.tolist() for path in model.decision_path(X_test)]


def test_input_equal_to_a_float32_threshold_goes_left(open_report):
    X = np.repeat([[0.7], [0.9]], 10, axis=0).astype(np.float32)
    y = ["left"] * 10 + ["right"] * 10
    page = open_report(export_html(C45Classifier().fit(X, y)))
    assert predict_in_form(page, {"x0": "0.7"}) == "left"
    assert predict_in_form(page, {"x0": "0.71"}) == "right"


def test_default_ensemble_report_has_a_tree_and_no_form(open_report):
    X, y = load_penguins()
    forest = RandomForestClassifier(n_estimators=3).fit(X, y)
    page = open_report(export_html(forest, X, y))
    assert page.locator("h2").all_inner_texts() == ["Tree", "Importance"]
    assert page.get_by_role("treeitem").count() > 1


def test_mouse_and_keyboard_interaction(open_report, tmp_path):
    report_path = tmp_path / "cli_report.html"
    exit_status, _, _ = run_cli("fit", PENGUINS_PATH, "--target", "species", "--report", report_path)
    assert exit_status == 0
    page = open_report(report_path.read_text("utf-8"))
    expected_headings = ["Try a row", "Tree", "Importance", "Pruning", "Held-out scores", "Rules"]
    assert page.locator("h2").all_inner_texts() == expected_headings

    nodes = page.get_by_role("treeitem")
    root = page.locator('[data-node-id="0"]')
    assert nodes.count() > 3
    root.locator(".toggle").click()
    assert nodes.count() == 1

    page.get_by_text("Close a level").focus()
    for key in ("Tab", "Enter", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    assert nodes.count() == 5
    details = page.locator("#details").inner_text()
    assert "Surrogates for bill_length_mm <= 43.35" in details
    assert "Rows by bill_length_mm" in details

    initial_width = root.bounding_box()["width"]
    page.keyboard.press("+")
    assert root.bounding_box()["width"] > 1.1 * initial_width

    page.get_by_label("flipper_length_mm", exact=True).fill("220")
    assert page.locator("#prediction").inner_text() == "Gentoo"


def test_model_text_is_not_parsed_as_markup(open_report):
    categories = ['O\'Brien "N" & <Co>', "</script><img src=x onerror=alert(1)>", "梦岛"]
    X = pd.DataFrame({"<b>bill (mm)": categories * 9})
    y = pd.Series(["=1+1", *categories[1:]] * 9, name="<i>")
    page = open_report(export_html(ID3Classifier().fit(X, y), X, y, X_test=X, y_test=y))
    assert page.locator("img").count() == 0
    assert page.locator(".edge").all_inner_texts() == sorted(categories)
    assert page.locator("h1").inner_text() == "Predicting <i>"


def test_form_predicts_with_a_tree_of_depth_1499(open_report):
    X = np.arange(1500.0)[:, None]
    y = X[:, 0] % 2
    page = open_report(export_html(make_unpruned(CARTClassifier).fit(X, y), X, y))
    assert predict_in_form(page, {"x0": "1498"}) == "0.0"
    assert predict_in_form(page, {"x0": "1499"}) == "1.0"


def test_report_contains_no_training_row():
    X, y = load_penguins()
    X["name"] = [f"secret{row_index}" for row_index in range(len(X))]
    X["body_mass_g"] = X["body_mass_g"] + X.index / 1000 + 0.0001234  # unique, so each value identifies a row
    html = export_html(CARTClassifier().fit(X, y), X, y)
    assert "secret" not in html
    assert not any(f"{value:.7f}" in html for value in X["body_mass_g"].dropna())


def test_export_command_writes_html(tmp_path):
    model_path = tmp_path / "model.json"
    report_path = tmp_path / "tree.html"
    run_cli("fit", PENGUINS_PATH, "--target", "species", "--no-score", "--output", model_path)
    exit_status, _, _ = run_cli("export", model_path, "--output", report_path)
    assert exit_status == 0
    assert report_path.read_bytes().startswith(b"<!doctype")
