"""Searching a node's candidate features, and ranking their splits."""

import numpy as np

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.structs import Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.team import Team, run_team_tasks
from triarbor.engine.pruning.pessimistic import C45_TOLERANCE
from triarbor.engine.splitting.gain_ratio import score_by_gain_ratio
from triarbor.engine.splitting.scan import get_near_tie_margin
from triarbor.engine.splitting.state import SearchNode, Workspace, attach_node, report_work

_MIN_PARALLEL_COST = 2000  # in samples


@define_struct
class Searcher(Struct):
    """The threads that search one node's features. `workspaces[0]` belongs to the leader of `team`."""

    team: Team
    workspaces: list[Workspace]
    candidates_per_task: int


@subroutine
def reserve_results(node: SearchNode) -> None:
    """Make room in `node` for a candidate on every feature."""
    node.candidates = grow_buffer(node.candidates, node.features.n_features + 1)
    node.best_candidates = grow_buffer(node.best_candidates, node.features.n_features + 1)
    node.categories = grow_buffer(node.categories, node.features.n_categories)


@subroutine
def search_candidates(searcher: Searcher, node: SearchNode) -> None:
    """Search the features of the first `node.n_candidates` candidates, of which only `feature` must be set."""
    n_candidates = node.n_candidates
    if searcher.team.n_threads == 1 or n_candidates * node.search_cost < _MIN_PARALLEL_COST:
        attach_node(searcher.workspaces[0], node)
        _search_range(searcher.workspaces[0], 0, n_candidates, True)
        return
    for thread_index in range(searcher.team.n_threads):
        attach_node(searcher.workspaces[thread_index], node)
    n_tasks = (n_candidates + searcher.candidates_per_task - 1) // searcher.candidates_per_task
    run_team_tasks(searcher.team, _run_search_task, searcher, n_tasks)


@subroutine
def _run_search_task(searcher: Searcher, thread_index: int, task_index: int) -> None:
    workspace = searcher.workspaces[thread_index]
    start = task_index * searcher.candidates_per_task
    _search_range(workspace, start, min(start + searcher.candidates_per_task, workspace.node.n_candidates), False)


@subroutine
def _search_range(workspace: Workspace, start: int, stop: int, is_in_order: bool) -> None:
    """Search some candidates. `is_in_order` says that `workspace` has searched none that come after them."""
    node = workspace.node
    # A tie goes to the earlier candidate, so only that may exclude an equal one.
    slack = 0.0 if is_in_order else get_near_tie_margin(node)
    has_perfect_split = False
    for index in range(start, stop):
        candidate = node.candidates[index]
        candidate.gain = -np.inf
        candidate.is_constant = False
        if has_perfect_split:
            continue
        node.search_feature(workspace, candidate)
        report_work(workspace, node.search_cost)
        if node.n_best_features and candidate.gain > workspace.dominated_gain:
            lowest_gain = _insert_gain(workspace, candidate.gain)
            workspace.dominated_gain = max(workspace.dominated_gain, lowest_gain - slack)
            has_perfect_split = is_in_order and lowest_gain >= node.max_gain - node.tie_tolerance / 2


@inline_function
def _insert_gain(workspace: Workspace, gain: float) -> float:
    """Insert `gain` into `best_gains`. Return the lowest of them if there are `n_best_features`, and otherwise -inf."""
    n_best = workspace.node.n_best_features
    gains = workspace.best_gains
    rank = workspace.n_best_gains
    while rank and gains[rank - 1] < gain:
        gains[rank] = gains[rank - 1]
        rank -= 1
    gains[rank] = gain
    workspace.n_best_gains = min(workspace.n_best_gains + 1, n_best)
    return gains[n_best - 1] if workspace.n_best_gains == n_best else -np.inf


@subroutine
def rank_candidates(node: SearchNode, n_best: int) -> int:
    """Write up to `n_best` candidate indices to `node.best_candidates`, and return their number.

    Scores that differ by at most the tolerance are tied, and the lower index goes first.
    """
    candidates = node.candidates
    tolerance = node.tie_tolerance
    if node.ranks_by_gain_ratio:
        score_by_gain_ratio(node)
        tolerance = C45_TOLERANCE
    best_indices = node.best_candidates
    n_ranked = 0
    for index in range(node.n_candidates):
        if not node.ranks_by_gain_ratio:
            candidates[index].score = candidates[index].gain
        score = candidates[index].score
        if score == -np.inf:
            continue
        rank = n_ranked
        while rank and score > candidates[best_indices[rank - 1]].score + tolerance:
            best_indices[rank] = best_indices[rank - 1]
            rank -= 1
        best_indices[rank] = index
        n_ranked = min(n_ranked + 1, n_best)
    return n_ranked
