"""The estimator that predicts with an ordered list of rules."""

from triarbor.estimators.base import Classifier
from triarbor.estimators.public import public_estimator
from triarbor.inspection.rules import Rules, rules
from triarbor.learn.parameters.trees import C45RulesParams


@public_estimator
class C45RulesClassifier(Classifier, C45RulesParams):
    """Quinlan's C4.5rules: an ordered list of rules, derived from an unpruned C4.5 tree.

    The paths of the tree are simplified, selected by minimum description length, and ordered. The first rule that
    matches a sample predicts its class, and a default class applies if none does.

    Examples
    --------
    >>> from triarbor import C45RulesClassifier
    >>> X = [[value] for value in range(20)]
    >>> model = C45RulesClassifier().fit(X, ["low"] * 10 + ["high"] * 10)
    >>> model.predict([[3], [15]]).tolist()
    ['low', 'high']
    """

    @property
    def rules_(self) -> Rules:
        """Rules: The rules in the order in which they are tried, with the default rule last."""
        return rules(self.model_)
