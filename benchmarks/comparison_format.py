"""Formatting the comparison of triarbor's measurement with a peer's, and the versions that were compared."""

import sys
from importlib.metadata import version

from measurement import Measurement

# Smaller differences between two models can be due to chance, and are not reported.
LEAF_COUNT_RELATIVE_TOLERANCE = 0.03
SCORE_TOLERANCE = 0.015
PACKAGES = ("numba", "numpy", "scikit-learn", "snapml", "scikit-learn-intelex", "ydf", "lightgbm", "xgboost", "shap")


def format_versions() -> str:
    package_versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return f"Python {sys.version.split()[0]}, {package_versions}"


def format_score(measurement: Measurement) -> str:
    return "" if measurement.test_score is None else f"{measurement.test_score:.3f}"


def has_different_score(peer_result: Measurement, triarbor_result: Measurement) -> bool:
    if triarbor_result.test_score is None or peer_result.test_score is None:
        return False
    return abs(triarbor_result.test_score - peer_result.test_score) > SCORE_TOLERANCE


def format_comparison(peer_name: str, peer_result: Measurement, triarbor_result: Measurement) -> str:
    """Return triarbor's speedup over a peer, with the peer's leaf count and score if they differ beyond tolerance."""
    parts = [f"**{peer_result.seconds / triarbor_result.seconds:.1f}** {peer_name}"]
    if triarbor_result.leaf_count and peer_result.leaf_count:
        relative_difference = triarbor_result.leaf_count / peer_result.leaf_count - 1
        if abs(relative_difference) > LEAF_COUNT_RELATIVE_TOLERANCE:
            parts.append(f"{peer_result.leaf_count:,} leaves")
    if has_different_score(peer_result, triarbor_result):
        parts.append(f"scores {format_score(peer_result)}")
    return ", ".join(parts)
