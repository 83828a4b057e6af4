"""The default, constraint and help of each parameter, declared once for the estimators and the command line."""
