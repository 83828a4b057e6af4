"""The indented text of trees, ensembles and rule lists."""

from support import load_penguins, make_unpruned, repeat_rows

from triarbor import C45RulesClassifier, CARTClassifier, RandomForestClassifier, export_text, rules


def fit_three_leaf_tree():
    X, y = repeat_rows([1, 2, 3, 4], ["a", "a", "b", "c"])
    return make_unpruned(CARTClassifier).fit(X, y)


def test_each_node_has_one_indented_line():
    assert export_text(fit_three_leaf_tree()).splitlines() == [
        "y (40 rows: a 20, b 10, c 10)",
        "|-- x0 <= 2.5 -> a (20 rows)",
        "|-- x0 > 2.5 (20 rows)",
        "|   |-- x0 <= 3.5 -> b (10 rows)",
        "|   |-- x0 > 3.5 -> c (10 rows)",
    ]


def test_internal_node_at_max_depth_shows_its_prediction_and_an_ellipsis():
    assert export_text(fit_three_leaf_tree(), max_depth=1).splitlines()[1:] == [
        "|-- x0 <= 2.5 -> a (20 rows)",
        "|-- x0 > 2.5 -> b (20 rows: b 10, c 10) ...",
    ]


def test_ensemble_lists_every_tree():
    forest = RandomForestClassifier(n_estimators=2, random_state=0).fit(*load_penguins())
    first_tree, second_tree = forest.estimators_
    assert export_text(forest) == f"Tree 0: {export_text(first_tree)}\nTree 1: {export_text(second_tree)}"


def test_rule_list_is_exported_as_its_rules():
    model = C45RulesClassifier().fit(*load_penguins())
    assert export_text(model) == f"{rules(model)}\n"
