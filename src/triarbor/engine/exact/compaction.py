"""Copying the rows of a subtree into a small table of their own, so that its nodes find them in the cache.

The rows of a deep node are scattered over the table, so each code that it reads costs a whole cache line. A node with
only a small part of its table's rows therefore copies them to the table of the next level, which serves its subtree.
This needs depth-first growth, in which a subtree is finished once a node at an earlier sample position is split.
"""

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import WORD_BYTES, load_word, store_word
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.exact.samples import ExactSamples, RowTable
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.growth.splitter import is_known_constant
from triarbor.engine.growth.state import Grower
from triarbor.engine.preprocessing.feature_index import FeatureIndex, get_feature_codes
from triarbor.engine.records import NodeState

_SHRINK_FACTOR = 6  # a node is copied if its table has this many times as many rows
_MAX_CACHED_BYTES = 1 << 18  # of a table that needs no further level
_MAX_FEATURES_PER_CANDIDATE = 5  # with more, copying all features costs more than reading the sampled ones


def add_row_tables(samples: ExactSamples, features: FeatureIndex, policy: GrowthPolicy) -> None:
    """Give `samples` a table for each level that `features` is large enough to need."""
    table_bytes = features.n_features * features.feature_stride
    n_candidates = policy.max_features or features.n_features
    is_wide = features.n_features > _MAX_FEATURES_PER_CANDIDATE * n_candidates
    if table_bytes <= 2 * _MAX_CACHED_BYTES or is_wide or policy.max_splits is not None:
        return
    tables = [RowTable(features=features)]
    while table_bytes > _MAX_CACHED_BYTES:
        table_bytes //= _SHRINK_FACTOR
        tables.append(
            RowTable(features=FeatureIndex(n_features=features.n_features, n_categories=features.n_categories))
        )
    samples.tables = tables


@inline_function
def select_row_table(samples: ExactSamples, grower: Grower, state: NodeState) -> None:
    """Switch to the table for the node that is about to be split, and copy its rows to the next level if that pays."""
    if not len(samples.tables):
        return
    level = samples.table_level
    while level and state.start < samples.tables[level].first_position:
        level -= 1
    if level != samples.table_level:
        activate_row_table(samples, grower, level)
    is_sparse = (state.stop - state.start) * _SHRINK_FACTOR <= samples.tables[level].features.n_rows
    if is_sparse and level + 1 < len(samples.tables) and not grower.max_deferred_size and grower.only_feature < 0:
        _copy_rows(samples, grower, state)
        activate_row_table(samples, grower, level + 1)


@subroutine
def activate_row_table(samples: ExactSamples, grower: Grower, level: int) -> None:
    table = samples.tables[level]
    samples.table_level = level
    samples.labels = table.labels
    samples.targets = table.targets
    samples.source_rows = table.source_rows
    grower.node.features = table.features
    if samples.max_surrogates:
        samples.surrogate_node.features = table.features


@subroutine
def _copy_rows(samples: ExactSamples, grower: Grower, state: NodeState) -> None:
    """Fill the table of the next level, and replace the node's rows by their indices in it."""
    source = grower.node.features
    current_table = samples.tables[samples.table_level]
    current_table.labels = samples.labels
    current_table.targets = samples.targets
    table = samples.tables[samples.table_level + 1]
    table.first_position = state.start
    n_rows = state.stop - state.start
    rows = samples.rows[state.start :]

    features = table.features
    features.n_rows = n_rows
    features.feature_infos = source.feature_infos
    features.feature_stride = (source.feature_stride - WORD_BYTES) // source.n_rows * n_rows + WORD_BYTES
    table.code_storage = grow_buffer(table.code_storage, features.n_features * features.feature_stride)
    features.codes = table.code_storage
    for feature in range(features.n_features):
        if not is_known_constant(grower.constant_masks, feature):
            code_shift = source.feature_infos[feature].code_shift
            source_codes = get_feature_codes(source, feature)
            codes = get_feature_codes(features, feature)
            for index in range(n_rows):  # the next row overwrites any excess bytes
                store_word(codes, index << code_shift, load_word(source_codes, rows[index] << code_shift))

    labels = samples.labels
    targets = samples.targets
    source_rows = samples.source_rows
    table.label_storage = grow_buffer(table.label_storage, min(len(labels), 1) * n_rows)
    table.target_storage = grow_buffer(table.target_storage, min(len(targets), 1) * n_rows)
    table.source_rows = grow_buffer(table.source_rows, n_rows)
    table.labels = table.label_storage
    table.targets = table.target_storage
    for index in range(n_rows):
        row = rows[index]
        if len(labels):
            table.labels[index] = labels[row]
        else:
            table.targets[index] = targets[row]
        table.source_rows[index] = source_rows[row] if len(source_rows) else row
        rows[index] = index
