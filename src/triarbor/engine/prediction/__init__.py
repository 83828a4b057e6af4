"""Prediction and SHAP values for single trees and ensembles."""
