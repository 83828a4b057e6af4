"""The records of a model file, which docs/model-file.md describes.

The JSON keys and their order are part of the format, and must not change. A key is the attribute's name unless
`field(name=...)` gives another. The attributes of a `Stored*` record are those of the class or dtype that it stores.

A pickle holds the same records, except that its trees and class labels are NumPy arrays. The records that contain
those are therefore generic: a file has `StoredTree` and `StoredClasses`, and a pickle the records of `array_codec.py`.
"""

from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct, field

from triarbor.model.ensemble import Link
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY
from triarbor.model.limits import MAX_CLASSES
from triarbor.model.schema import Kind, Period, TextNotation

FORMAT = "triarbor"
VERSION = 3

TreeRecord = TypeVar("TreeRecord")
ClassesRecord = TypeVar("ClassesRecord")

_CLASS_DTYPE_PATTERN = r"^(bool|u?int(8|16|32|64)|float(16|32|64)|str|object|(datetime|timedelta)64\[\w{1,2}\])$"
_SEPARATOR_PATTERN = r"^[\x01-\x09\x0b\x0c\x0e-!#-\x7f]\Z"  # one ASCII character other than NUL, LF, CR and '"'

# The lowest valid value of any integer field is the default branch DISTRIBUTE_FRACTIONALLY.
_Int32List = list[Annotated[int, Meta(ge=DISTRIBUTE_FRACTIONALLY, lt=1 << 31)]]
_ClassIntList = list[Annotated[int, Meta(ge=0, le=MAX_CLASSES)]]  # class indices or numbers of classes
_NonNegativeFloat = Annotated[float, Meta(ge=0)]
_PenaltyName = Literal["cp", "ccp_alpha"]


class Header(Struct):
    """The keys that every format version has. They are decoded first, to report an unsupported version."""

    format: str
    version: int


class StrictStruct(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A record that rejects unknown keys when it is read, and omits default values when it is written."""


class StoredColumn(Struct):
    """A `Column`."""

    name: str
    kind: Kind
    has_missing: bool = field(name="has_gaps", default=False)
    single_precision: bool = False
    in_utc: bool = False
    categories: tuple[str | bool | int | float, ...] = field(name="levels", default=())
    has_infrequent: bool = field(name="pooled", default=False)
    bin_thresholds: tuple[float, ...] | None = field(name="edges", default=None)
    identifies_rows: bool = False
    omitted_category_type: Literal["text", "number"] | None = field(name="omitted_levels", default=None)
    spellings: tuple[tuple[str, str], ...] = ()
    missing_is_category: bool = False
    period: Period | None = None
    text_notation: TextNotation | None = None
    is_empty: bool = False


class StoredSchema(Struct):
    """A `Schema`."""

    columns: tuple[StoredColumn, ...]
    has_names: bool = field(name="named")
    century_start: Annotated[int, Meta(ge=1900, lt=2000)] = 1970  # the default is that of versions 1 and 2


class StoredClause(Struct):
    """A `Clause`."""

    feature: int
    relation: Literal["<=", ">", "="]
    value: float


class StoredNodes(StrictStruct):
    """One list per field of NODE_DTYPE, except the offsets."""

    n_children: _Int32List
    n_conditions: _Int32List = field(name="n_tests")
    default_branch: _Int32List = field(name="fallback")
    n_samples: _Int32List = field(name="n_rows")
    weight: list[float]
    total_impurity: list[float]


class StoredConditions(StrictStruct):
    """One list per field of SPLIT_DTYPE, except the offset."""

    feature: _Int32List
    kind: _Int32List
    n_categories: _Int32List = field(name="n_levels")
    threshold: list[float | None]  # both NaN and inf are written as null
    gain: list[float]
    agreement: list[float]


class StoredCategories(StrictStruct):
    """One list per field of CATEGORY_DTYPE."""

    code: _Int32List
    branch: _Int32List


class StoredTree(StrictStruct):
    """A `PackedTree`. If its `value` is a `SparseRows`, the last two fields are set."""

    nodes: StoredNodes
    conditions: StoredConditions = field(name="tests")
    categories: StoredCategories = field(name="levels")
    value: list[float]  # in row-major order; if sparse, only the non-zero entries
    value_entry_counts: _ClassIntList | None = field(name="value_counts", default=None)
    value_class_indices: _ClassIntList | None = field(name="value_classes", default=None)


class StoredClasses(StrictStruct):
    """The array `Model.classes`."""

    dtype: Annotated[str, Meta(pattern=_CLASS_DTYPE_PATTERN)]
    labels: list[Any]  # from `to_json_value`; datetime64 and timedelta64 labels are integers


class _StoredModelBase(StrictStruct, Generic[ClassesRecord], tag_field="kind", kw_only=True):
    """The fields of `Model`."""

    schema: StoredSchema
    target_name: str = field(name="target")
    criterion: str  # the reader validates it against the registry of criteria
    classes: ClassesRecord | None
    loss: list[float] | None  # in row-major order
    tie_tolerance: float = field(name="tie_margin")


class StoredTreeModel(_StoredModelBase[ClassesRecord], Generic[TreeRecord, ClassesRecord], tag="tree", kw_only=True):
    """A `TreeModel`."""

    tree: TreeRecord
    prior_scale: list[float] | None


class StoredEnsemble(_StoredModelBase[ClassesRecord], Generic[TreeRecord, ClassesRecord], tag="ensemble", kw_only=True):
    """An `Ensemble`."""

    trees: list[TreeRecord]
    link: Link
    baseline_prediction: list[float] = field(name="base")


class StoredRuleSet(_StoredModelBase[ClassesRecord], tag="rules", kw_only=True):
    """A `RuleSet`."""

    clauses: tuple[tuple[StoredClause, ...], ...]
    class_indices: _Int32List = field(name="choices")
    value: list[float]  # in row-major order


StoredModel = (
    StoredTreeModel[TreeRecord, ClassesRecord]
    | StoredEnsemble[TreeRecord, ClassesRecord]
    | StoredRuleSet[ClassesRecord]
)


class StoredPruning(StrictStruct, Generic[TreeRecord]):
    """The result of CART's cost-complexity pruning."""

    grown_tree: TreeRecord | None = field(name="grown")  # unpruned; None if it is the model's tree or was not saved
    penalty_name: _PenaltyName = field(name="penalty")
    selected_penalty: _NonNegativeFloat | None = field(name="chosen")
    table_min_penalty: _NonNegativeFloat = field(name="least")  # the penalty at which `cp_table_` ends
    cv_table: list[tuple[float, float, float, float, float]] | None = field(name="table")  # the rows of `cp_table_`
    n_folds: Annotated[int, Meta(ge=0)]
    # Pruning with a lower value than these requires the unpruned tree.
    min_penalties: dict[_PenaltyName, _NonNegativeFloat] = field(default_factory=dict)


class FileDialect(StrictStruct):
    """The format of the training file, which is reused to parse the files given for prediction."""

    encoding: str
    separator: Annotated[str, Meta(pattern=_SEPARATOR_PATTERN)] | None
    missing_values: list[str] | None  # the missing-value markers that the user specified
    # The markers that were read as missing values in text columns.
    text_missing_values: list[str] = field(name="missing_in_text")
    decimal_separators: dict[str, Literal[".", ","]] = field(name="decimals")  # by column name
    date_orders: dict[str, Literal["dmy", "mdy"]]  # by column name
    percent_columns: list[str] = field(name="percentages")  # the names of the columns that had a percent sign
    column_missing_values: dict[str, list[str]] = field(default_factory=dict)  # those that the user gave for one column
    units: dict[str, str] = field(default_factory=dict)  # by column name: the text that followed each number
    invalid_as_missing: bool = False
    # The rules of reading. Revision 1 is that of format versions 1 and 2: see `ReadOptions.revision`.
    revision: Literal[1, 2] = 1
    # If the file had no header, the names that its columns were given.
    column_names: list[str] | None = None


class Document(StrictStruct, Generic[TreeRecord, ClassesRecord]):
    """The top-level object of a model file."""

    format: str
    version: int
    estimator_name: str = field(name="estimator")  # the name of the public class
    parameters: dict[str, Any]  # from `to_json_value`
    pruning_note: str = field(name="note")
    training_metrics: dict[str, list[float | None]] = field(name="figures")  # such as the out-of-bag score
    dialect: FileDialect | None = field(name="reading")  # None unless the command line read the training file
    model: StoredModel[TreeRecord, ClassesRecord]
    pruning: StoredPruning[TreeRecord] | None  # for CART only
