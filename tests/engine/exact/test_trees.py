"""Growing several exact trees in one call, and on several threads."""

import numpy as np
import pytest
from engine_cases import THREAD_COUNTS, assert_identical_trees, iter_node_samples, list_criterion_cases, make_problem

from triarbor.engine import CRITERIA, RootSamples, Target, TargetSpec, grow_combined_tree, grow_trees
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY
from triarbor.utils.parallel import Executor


def make_fold_roots(problem, fold_count):
    rows = np.arange(len(problem.y))
    return [RootSamples(rows[rows % fold_count != fold_index], problem.weights) for fold_index in range(fold_count)]


def assert_independent_of_threads(problem, submitted_tasks, **options):
    expected = problem.grow_tree(**options)
    assert expected.node_count > 100
    for n_threads in THREAD_COUNTS:
        submitted_tasks.clear()
        assert_identical_trees(problem.grow_tree(n_threads=n_threads, **options), expected)
        assert len(submitted_tasks) == n_threads - 1


@pytest.mark.parametrize(("is_weighted", "missing_mode"), [(False, "ignored"), (True, "ignored"), (True, "learned")])
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2, 5))
def test_a_tree_does_not_depend_on_the_thread_count(submitted_tasks, criterion, n_classes, is_weighted, missing_mode):
    problem = make_problem(0, n_classes, is_weighted, missing_mode, 6_000, criterion, n_categories=[6, 40])
    assert_independent_of_threads(problem, submitted_tasks, max_surrogates=2 * (missing_mode == "ignored"))


@pytest.mark.parametrize(
    "options",
    [
        {"max_features": 2, "seed": 2**64 - 1},
        {"max_splits": 200},
        {"max_depth": 7},
        {"categorical_strategy": "multiway", "default_branch": DISTRIBUTE_FRACTIONALLY, "min_weight_leaf": 2.0},
    ],
    ids=lambda options: next(iter(options)),
)
def test_no_policy_depends_on_the_thread_count(submitted_tasks, options):
    problem = make_problem(1, 3, False, "ignored", 6_000, "entropy", n_categories=[4, 6])
    assert_independent_of_threads(problem, submitted_tasks, **options)


@pytest.mark.parametrize("n_threads", [1, *THREAD_COUNTS])
@pytest.mark.parametrize("options", [{}, {"max_splits": 30}], ids=["depth_first", "best_first"])
@pytest.mark.parametrize(("n_classes", "fold_count"), [(3, 3), (None, 10)])  # each of ten roots is one thread's task
def test_folds_that_grow_together_equal_separate_trees(submitted_tasks, n_classes, fold_count, options, n_threads):
    problem = make_problem(2, n_classes, True, "ignored", 1_500, n_categories=[6])
    roots = make_fold_roots(problem, fold_count)
    options = options | {"max_surrogates": 2}
    arguments = (problem.build_index(), problem.make_target(), problem.make_policy(**options), roots)
    with Executor(n_threads) as executor:
        trees = grow_trees(*arguments, executor)
        assert len(submitted_tasks) == n_threads - 1
        combined_tree = grow_combined_tree(*arguments, executor)
    for root_id, (root, tree) in enumerate(zip(roots, trees, strict=True)):
        expected = problem.grow_tree(root.sample_indices, **options)
        assert_identical_trees(tree, expected)
        assert_identical_trees(combined_tree.extract_subtree(root_id), expected)


def test_each_root_has_its_own_weights_depth_and_feature():
    problem = make_problem(0, 2, True, "complete")
    rows = np.arange(300)
    roots = [RootSamples(rows, None), RootSamples(rows, problem.weights, depth=2), RootSamples(rows, None, 0, 3)]
    policy = problem.make_policy(max_depth=4)
    trees = grow_trees(problem.build_index(), problem.make_target(), policy, roots, Executor())
    assert_identical_trees(trees[0], problem._replace(weights=None).grow_tree(max_depth=4))
    assert_identical_trees(trees[1], problem.grow_tree(max_depth=2))
    assert set(trees[2].conditions["feature"]) == {3}


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2, 5))
def test_node_values_summarize_the_samples(criterion, n_classes, is_weighted):
    problem = make_problem(0, n_classes, is_weighted, "learned", 200, criterion)
    tree = problem.grow_tree(max_depth=5)
    for node_id, rows, weights in iter_node_samples(tree, problem.X, np.arange(200), problem.weights_or_ones):
        y = problem.y[rows]
        if n_classes:
            expected = np.bincount(y, weights, n_classes)
        elif not CRITERIA[criterion].uses_median:
            expected = np.average(y, weights=weights)
        elif is_weighted:
            expected = np.quantile(y, 0.5, weights=weights, method="inverted_cdf")
        else:
            expected = np.median(y)
        np.testing.assert_allclose(tree.value[node_id], expected)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_scale_chooses_the_splits_like_sample_weights(n_classes):
    problem = make_problem(0, n_classes, False, "learned", n_categories=[6])
    class_scale = np.array([0.3, 2.1, 1.0, 4.7])[:n_classes]
    target = Target(TargetSpec("gini", n_classes, class_scale=class_scale), problem.y)
    roots = [RootSamples(np.arange(300), None)]
    (actual,) = grow_trees(problem.build_index(), target, problem.make_policy(), roots, Executor())
    expected = problem._replace(weights=class_scale[problem.y]).grow_tree()
    np.testing.assert_array_equal(actual.threshold, expected.threshold)
    np.testing.assert_allclose(actual.value * class_scale, expected.value)


@pytest.mark.parametrize("factor", [2.0**-300, 2.0**300])
def test_extreme_weights_give_the_same_splits(factor):
    problem = make_problem(0, None, True, "learned")
    expected = problem.grow_tree(is_scale_invariant=True, min_weight_leaf=5.0)
    scaled_problem = problem._replace(weights=factor * problem.weights)
    actual = scaled_problem.grow_tree(is_scale_invariant=True, min_weight_leaf=5 * factor)
    np.testing.assert_array_equal(actual.threshold, expected.threshold)
    np.testing.assert_array_equal(actual.nodes["weight"], factor * expected.nodes["weight"])
    np.testing.assert_array_equal(actual.conditions["gain"], factor * expected.conditions["gain"])
