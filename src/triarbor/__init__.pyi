from .data.read_table import read_table as read_table
from .errors import InputError as InputError
from .estimators.persistence import load as load
from .estimators.persistence import save as save
from .estimators.search import TreeSearchCV as TreeSearchCV
from .estimators.trees import C45Classifier as C45Classifier
from .estimators.trees import CARTClassifier as CARTClassifier
from .estimators.trees import CARTRegressor as CARTRegressor
from .estimators.trees import ID3Classifier as ID3Classifier
from .explain.comparison import compare as compare
from .explain.rules import rules as rules
from .export.onnx import export_onnx as export_onnx
from .export.python import export_python as export_python
from .export.sql import export_sql as export_sql
from .export.text import export_text as export_text

__version__: str
