"""`triarbor show`: print a saved model as text."""

from argparse import Namespace

from triarbor.cli.printing import print_fit_result, print_model
from triarbor.cli.tree_selection import select_tree
from triarbor.inspection.rules import rules
from triarbor.learn.persistence.model_file import read_model


def run_show(options: Namespace) -> None:
    """Print the model, or the tree that `--tree` selects, as rules or in the form that `fit` prints."""
    saved_model = read_model(options.model)
    model = select_tree(saved_model.fit_result.model, options.tree)
    if options.rules:
        print(rules(model, merge=options.merge, all_categories=options.all_categories))
    elif options.tree is None:
        print_fit_result(saved_model.title, saved_model.fit_result, options.max_depth, options.all_categories)
    else:
        print_model(f"{saved_model.title}, tree {options.tree}", model, options.max_depth, options.all_categories)
