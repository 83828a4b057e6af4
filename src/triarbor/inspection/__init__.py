"""Rules, decision paths, split tables, SHAP values and comparisons of fitted models."""
