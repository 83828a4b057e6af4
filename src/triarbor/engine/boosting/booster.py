"""The interface through which Python runs boosting iterations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from triarbor.engine.boosting import partition, search
from triarbor.engine.boosting.gradients import Gradients, make_gradients
from triarbor.engine.boosting.histograms import GROUP_HISTOGRAM_SIZE, pack_codes
from triarbor.engine.boosting.iteration import BoostingJob, TreeJob, grow_iteration
from triarbor.engine.boosting.samples import GradientSamples
from triarbor.engine.compiler.team import Team, start_team
from triarbor.engine.criteria.newton import Newton
from triarbor.engine.growth.export import Exporter
from triarbor.engine.growth.limits import GrowthBudget
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.growth.state import Grower, make_grower
from triarbor.engine.growth.tree_buffers import TreeBuffers
from triarbor.engine.preprocessing.binning import BinnedFeatures
from triarbor.engine.preprocessing.row_sampling import Stratum, make_row_draw
from triarbor.engine.records import CLASS_OFFSET
from triarbor.engine.splitting.scoring import bind_criterion
from triarbor.engine.splitting.selection import Searcher
from triarbor.engine.splitting.state import SEARCH_OVERHEAD, Workspace
from triarbor.model.tree_block import TreeBlock
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MIN_ROWS_PER_SHARD = 2048
_MIN_CELLS_TO_SHARE_A_TREE = 8192  # with fewer, the threads would spend their time synchronizing
_MAX_ROWS_FOR_SEPARATE_TREES = 50_000  # above this, sharing a tree is as efficient, and needs less memory
_CANDIDATES_PER_TASK = 4


@dataclass(frozen=True, kw_only=True)
class BoostingSetup:
    """The inputs of a `Booster`. The rows of `features` after those of `y` are validation rows."""

    features: BinnedFeatures
    y: Array
    weights: Array | None
    loss_kind: int
    quantile: float = 0.0
    baseline_prediction: Array  # (n_outputs,)
    policy: GrowthPolicy
    l2_regularization: float
    learning_rate: float
    max_step: float  # of a leaf, before the learning rate
    subsample_size: int
    n_iterations: int  # at most; it only decides whether threads are worth starting
    # If given, it replaces a node's Newton step. It takes (ascending rows, all raw predictions, is_leaf).
    compute_node_value: Callable[[Array, Array, bool], float] | None = None


class Booster:
    """Grows one iteration at a time. Use `start_booster`."""

    def __init__(self, setup: BoostingSetup, team: Team, shares_trees: bool, executor: Executor) -> None:
        n_rows = setup.features.index.n_rows
        gradients = make_gradients(
            setup.loss_kind, setup.quantile, setup.y, setup.weights, n_rows, setup.baseline_prediction
        )
        gradients.n_tasks = min(team.n_threads, gradients.n_blocks)
        self.validation_predictions = gradients.raw_predictions[:, len(setup.y) : n_rows]  # raw, by output and row

        make_job = partial(
            _make_tree_job,
            setup,
            gradients,
            pack_codes(setup.features, len(setup.y)),
            np.arange(n_rows, dtype=np.int32),
        )
        make_budget = partial(GrowthBudget, len(setup.y), 1, 1, executor, team.check_interrupt)
        if shares_trees:
            tree_jobs = [make_job(team, make_budget())]
        else:
            tree_jobs = [make_job(Team(n_threads=1), make_budget()) for _ in range(team.n_threads)]
        self._job = BoostingJob(
            team=team,
            tree_jobs=tree_jobs,
            outputs=[TreeBuffers(n_outputs=1) for _ in setup.baseline_prediction],
            gradients=gradients,
            seed=setup.policy.seed,
            learning_rate=setup.learning_rate,
            max_step=setup.max_step,
        )
        if setup.subsample_size < len(setup.y):
            stratum = Stratum(np.arange(len(setup.y)), setup.subsample_size)
            self._job.draw = make_row_draw([stratum], False, len(setup.y), setup.policy.seed)
            self._job.has_subsample = True
        if setup.compute_node_value is not None:
            self._job.adjust_values = partial(_adjust_values, tree_jobs[0], setup.compute_node_value)
            self._job.adjusts_values = True

    def grow_iteration(self) -> None:
        """Grow a tree for each output, and add it to the predictions."""
        grow_iteration(self._job)

    def get_blocks(self) -> list[TreeBlock]:
        """Return the trees of each output."""
        return [output.get_block() for output in self._job.outputs]


@contextmanager
def start_booster(setup: BoostingSetup, executor: Executor) -> Iterator[Booster]:
    """Return a context with a `Booster` and its threads."""
    n_outputs = len(setup.baseline_prediction)
    n_cells = len(setup.y) * setup.features.index.n_features
    n_threads = executor.get_thread_count(n_cells * n_outputs * setup.n_iterations)
    if n_outputs == 1 and n_cells < _MIN_CELLS_TO_SHARE_A_TREE:
        n_threads = 1
    shares_trees = n_outputs == 1 or len(setup.y) > _MAX_ROWS_FOR_SEPARATE_TREES
    if n_outputs % n_threads and n_outputs < 2 * n_threads and len(setup.y) >= _MIN_ROWS_PER_SHARD * n_threads:
        shares_trees = True  # separate trees would leave threads idle
    with start_team(executor, n_threads) as team:
        yield Booster(setup, team, shares_trees, executor)


def _make_tree_job(
    setup: BoostingSetup,
    gradients: Gradients,
    packed_codes: Array,
    ordered_rows: Array,
    team: Team,
    budget: GrowthBudget,
) -> TreeJob:
    """Return a job that uses all threads of `team` for each tree."""
    grower = _make_boosting_grower(setup, team, budget)
    samples = GradientSamples(
        features=setup.features,
        packed_codes=packed_codes,
        n_training_rows=len(setup.y),
        team=team,
        node=grower.node,
        tree=grower.tree,
        n_shards=max(min(team.n_threads, setup.subsample_size // _MIN_ROWS_PER_SHARD), 1),
        n_groups=packed_codes.shape[1],
        histogram_size=packed_codes.shape[1] * GROUP_HISTOGRAM_SIZE,
    )
    if setup.weights is not None:
        samples.row_weights = setup.weights
    grower.samples = samples
    return TreeJob(
        grower=grower,
        samples=samples,
        exporter=Exporter(sources=[grower.tree], root_ids=np.zeros(1, np.int64)),
        gradients=gradients,
        ordered_rows=ordered_rows,
        n_sampled_rows=setup.subsample_size,
    )


def _make_boosting_grower(setup: BoostingSetup, team: Team, budget: GrowthBudget) -> Grower:
    index = setup.features.index
    grower = make_grower(index, setup.policy, 1, budget, 0)
    grower.summarize_node = search.summarize_node
    grower.search_node = search.search_node
    grower.partition_node = partition.partition_node
    workspaces = [grower.workspace, *(Workspace(poll=budget.poll) for _ in range(team.n_threads - 1))]
    grower.searcher = Searcher(team=team, workspaces=workspaces, candidates_per_task=_CANDIDATES_PER_TASK)
    node = grower.node
    bind_criterion(node, Newton)
    node.search_feature = search.search_feature
    node.criterion_parameter = setup.l2_regularization
    node.n_sums = CLASS_OFFSET
    node.max_gain = np.inf
    node.search_cost = int(index.feature_infos["n_values"].mean()) + SEARCH_OVERHEAD
    return grower


def _adjust_values(tree_job: TreeJob, compute_node_value: Callable[[Array, Array, bool], float]) -> None:
    """Replace the value of each node of the tree that has just been grown."""
    samples = tree_job.samples
    tree = samples.tree
    n_nodes = tree.n_nodes
    rows = samples.rows
    values = tree.values
    child_counts = tree.nodes["n_children"]
    ranges = samples.ranges[: 4 * samples.n_shards * n_nodes].reshape(n_nodes, samples.n_shards, 2, 2)
    raw_predictions = tree_job.gradients.raw_predictions[tree_job.output]
    for node_id in np.flatnonzero(samples.nodes["is_reachable"][:n_nodes]).tolist():
        node_rows = np.sort(np.concatenate([rows[start:stop] for start, stop in ranges[node_id, :, 0].tolist()]))
        values[node_id] = compute_node_value(node_rows, raw_predictions, not child_counts[node_id])
