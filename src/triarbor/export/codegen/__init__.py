"""Exports of a model as code: SQL, a Python module and ONNX."""
