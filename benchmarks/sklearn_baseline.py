"""The equivalents of `triarbor fit --pruning none`, `compare` and `predict`, written with pandas and scikit-learn.

Usage: python sklearn_baseline.py fit DATA TARGET TASK MODEL
       python sklearn_baseline.py compare DATA TARGET TASK THREADS
       python sklearn_baseline.py predict DATA MODEL OUTPUT

Each command imports its own modules, so that its time does not include the imports of the others.
"""

import pickle
import sys
from pathlib import Path

import pandas as pd

MIN_ROWS_FOR_HOLDOUT = 100_000  # smaller tables are cross-validated
MIN_ROWS_FOR_ONE_REPEAT = 5_000  # the cross-validation of smaller tables is repeated 3 times


def read_table(data_path: str, target_name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features, with text one-hot encoded, and the target."""
    X = pd.read_csv(data_path)
    y = X.pop(target_name)
    return pd.get_dummies(X), y


def run_fit(data_path: str, target_name: str, task: str, model_path: str) -> None:
    """Fit and save a tree, and print it with its estimated scores."""
    from sklearn.metrics import accuracy_score, confusion_matrix, r2_score, root_mean_squared_error
    from sklearn.model_selection import cross_val_predict, train_test_split
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text

    X, y = read_table(data_path, target_name)
    estimator_class = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    model = estimator_class(random_state=0).fit(X, y)
    Path(model_path).write_bytes(pickle.dumps(model))
    print(export_text(model, feature_names=list(X)))

    if len(X) < MIN_ROWS_FOR_HOLDOUT:
        y_true = y
        y_predicted = cross_val_predict(model, X, y, cv=5)
    else:
        X_train, X_test, y_train, y_true = train_test_split(X, y, test_size=0.2, random_state=0)
        y_predicted = model.fit(X_train, y_train).predict(X_test)
    metrics = (r2_score, root_mean_squared_error) if task == "regression" else (accuracy_score, confusion_matrix)
    print(*(metric(y_true, y_predicted) for metric in metrics))


def run_compare(data_path: str, target_name: str, task: str, thread_count: str) -> None:
    """Print the cross-validated accuracy of scikit-learn's closest equivalents of triarbor's five classifiers."""
    from joblib import parallel_config
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
    from sklearn.tree import DecisionTreeClassifier
    from threadpoolctl import threadpool_limits

    if task != "classification":
        raise ValueError(f"compare supports only the task 'classification', but got {task!r}.")
    X, y = read_table(data_path, target_name)
    n_repeats = 3 if len(X) < MIN_ROWS_FOR_ONE_REPEAT else 1
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=n_repeats, random_state=0)
    n_threads = int(thread_count)
    # Trees run their folds in parallel. The ensembles have threads of their own.
    for model, parallel_fold_count in (
        (DecisionTreeClassifier(criterion="entropy", random_state=0), n_threads),
        (DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0), n_threads),
        (DecisionTreeClassifier(random_state=0), n_threads),
        (RandomForestClassifier(n_jobs=n_threads, random_state=0), 1),
        (HistGradientBoostingClassifier(random_state=0), 1),
    ):
        with parallel_config(backend="threading"), threadpool_limits(n_threads):
            scores = cross_val_score(model, X, y, cv=cv, n_jobs=parallel_fold_count, error_score="raise")
        print(model, scores.mean(), scores.std())


def run_predict(data_path: str, model_path: str, output_path: str) -> None:
    """Write each row's predicted class and class probabilities as CSV."""
    model = pickle.loads(Path(model_path).read_bytes())
    probabilities = model.predict_proba(pd.read_csv(data_path)[model.feature_names_in_])
    predictions = pd.DataFrame(probabilities, columns=[f"proba_{label}" for label in model.classes_])
    predictions.insert(0, "prediction", model.classes_[probabilities.argmax(axis=1)])
    predictions.to_csv(output_path, index=False)


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    function_by_command = {"fit": run_fit, "compare": run_compare, "predict": run_predict}
    function_by_command[command](*arguments)
