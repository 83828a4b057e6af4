"""Exporters of fitted models: text, visualizations, the HTML report and generated code."""
