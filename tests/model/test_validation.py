"""A validation error names the field and the violated condition."""

import re

import pytest
from support import load_penguins, make_unpruned

from triarbor import CARTClassifier, InputError
from triarbor.model.tree import build_validated_tree


@pytest.mark.parametrize(
    ("array_name", "field_name", "value", "expected"),
    [
        ("nodes", "weight", 0, "nodes.weight must be in [1e-150, 1e+150]"),
        ("nodes", "n_children", 1, "nodes.n_children must be 0 or at least 2"),
        ("nodes", "first_child", 0, "nodes.first_child must be greater than the node's ID"),
        ("nodes", "default_branch", 2, "nodes.default_branch must be in [-2, n_children)"),
        ("conditions", "kind", 4, "conditions.kind must be in [0, 3]"),
        ("categories", "branch", 2, "categories.branch must be in [0, n_children)"),
    ],
)
def test_the_error_names_the_invalid_field(array_name, field_name, value, expected):
    tree = make_unpruned(CARTClassifier).fit(*load_penguins()).tree_
    arrays = {name: getattr(tree, name).copy() for name in ("nodes", "conditions", "categories", "value")}
    arrays[array_name][field_name][0] = value
    with pytest.raises(InputError, match=re.escape(f"The model is damaged: {expected}.")):
        build_validated_tree(**arrays)
