"""Compiling every subroutine in advance."""

import importlib
import pkgutil

from triarbor import engine
from triarbor.engine.compiler.subroutines import SUBROUTINES
from triarbor.engine.criteria.agreement import Agreement
from triarbor.engine.criteria.base import ClassCriterion
from triarbor.engine.criteria.newton import Newton
from triarbor.engine.criteria.registry import CRITERIA
from triarbor.engine.exact.summaries import compute_class_impurity, compute_regression_impurity
from triarbor.engine.splitting.scoring import bind_criterion
from triarbor.engine.splitting.state import SearchNode
from triarbor.utils.parallel import Executor


def compile_subroutines(executor: Executor) -> None:
    """Compile or load each subroutine, for every criterion."""
    for module in pkgutil.walk_packages(engine.__path__, f"{engine.__name__}."):
        importlib.import_module(module.name)
    # Specializing a generic subroutine declares it.
    for criterion_class in (Agreement, Newton):
        bind_criterion(SearchNode(), criterion_class)
    for spec in CRITERIA.values():
        criterion_class = spec.import_class()
        bind_criterion(SearchNode(), criterion_class)
        has_classes = issubclass(criterion_class, ClassCriterion)
        (compute_class_impurity if has_classes else compute_regression_impurity).specialize(criterion_class)

    for index, subroutine in enumerate(SUBROUTINES):
        executor.report_progress(f"compiling function {index + 1} of {len(SUBROUTINES)}", index / len(SUBROUTINES))
        subroutine.load()
        subroutine.load_trampoline()
