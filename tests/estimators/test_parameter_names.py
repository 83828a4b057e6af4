"""The error for a mistyped parameter names the estimator, and suggests the correct name."""

import inspect

import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from support import make_mixed_table

import triarbor
from triarbor import C45Classifier, CARTClassifier, TreeSearchCV
from triarbor.learn.registry import ESTIMATORS


class LabeledTree(CARTClassifier):
    def __init__(self, label="tree", max_depth=2):
        super().__init__(max_depth=max_depth)
        self.label = label


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_constructor_and_set_params_suggest_the_closest_name(name):
    estimator_type = getattr(triarbor, name)
    suggestion = r"Did you mean 'max_depth'\?"
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'max_dept'\. {suggestion}"):
        estimator_type(max_dept=3)
    with pytest.raises(ValueError, match=rf"^Invalid parameter 'max_dept' for estimator {name}\. {suggestion}"):
        estimator_type().set_params(max_dept=3)


def test_a_dissimilar_name_gets_no_suggestion():
    with pytest.raises(TypeError, match=r"'xyz'\.$"):
        CARTClassifier(xyz=3)
    with pytest.raises(ValueError, match=r"CARTClassifier\. Valid parameters are: \['bins', "):
        CARTClassifier().set_params(xyz=3)


def test_a_positional_argument_is_rejected():
    with pytest.raises(TypeError, match=r"^CARTClassifier\(\) takes only keyword arguments"):
        CARTClassifier("gini")


@pytest.mark.parametrize("search_type", [TreeSearchCV, GridSearchCV])
def test_a_mistyped_name_in_a_grid(search_type):
    with pytest.raises(ValueError, match=r"C45Classifier\. Did you mean 'confidence'\?"):
        search_type(C45Classifier(), {"confidance": [0.1]}, cv=2).fit(*make_mixed_table(0))


def test_a_mistyped_parameter_of_the_search():
    with pytest.raises(TypeError, match=r"^TreeSearchCV\(\) .* Did you mean 'scoring'\?"):
        TreeSearchCV(C45Classifier(), {}, scorring="f1")
    search = TreeSearchCV(C45Classifier(), {})
    with pytest.raises(ValueError, match=r"TreeSearchCV\. Did you mean 'scoring'\?"):
        search.set_params(scorring="f1")
    with pytest.raises(ValueError, match=r"C45Classifier\. Did you mean 'max_depth'\?"):
        search.set_params(estimator__max_dept=3)


def test_introspection_sees_the_declared_parameters():
    parameter = inspect.signature(CARTClassifier).parameters["criterion"]
    assert parameter.default == "gini"
    assert parameter.kind is parameter.KEYWORD_ONLY
    assert str(inspect.signature(TreeSearchCV)) == str(inspect.signature(GridSearchCV))
    assert repr(clone(CARTClassifier(max_depth=3))) == "CARTClassifier(max_depth=3)"


def test_a_subclass_has_its_own_parameters():
    model = clone(LabeledTree(label="first")).set_params(max_depth=1)
    assert repr(model) == "LabeledTree(label='first', max_depth=1)"
    assert model.fit(*make_mixed_table(0)).get_depth() == 1
    with pytest.raises(ValueError, match=r"LabeledTree\. Did you mean 'label'\?"):
        model.set_params(lable="second")
