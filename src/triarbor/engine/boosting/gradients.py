"""The negative gradients and the hessians of each loss, computed four rows at a time."""

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.structs import Float64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import (
    LANE_COUNT,
    Vector,
    absolute,
    broadcast,
    exp,
    load_vector,
    maximum,
    minimum,
    select_lanes,
    store_vector,
    sum_lanes,
)
from triarbor.model.ensemble import MAX_EXPONENT
from triarbor.utils.arrays import Array

# The values of `Gradients.loss_kind`.
SQUARED_ERROR_LOSS = 0
PINBALL_LOSS = 1
POISSON_LOSS = 2
BINOMIAL_LOSS = 3
MULTINOMIAL_LOSS = 4

MAX_LOG_MEAN = MAX_EXPONENT / 3  # a product of three such means is still finite
N_BLOCK_SUMS = 3  # the absolute gradients, the squared gradients and the hessians

_BLOCK_ROWS = 1024  # sums are taken per block, so that their order does not depend on the threads
_MAX_LOG_ODDS = 30.0
_MIN_HESSIAN = 1e-16


@define_struct
class Gradients(Struct):
    """The arrays have a row per output. The training rows come first, and then any validation rows."""

    loss_kind: int
    quantile: float
    n_outputs: int
    n_training_rows: int
    stride: int  # the length of a row: all samples, padded to a whole vector
    y: Float64View  # (stride,)
    weights: Float64View  # (stride,): 0 after the training rows
    raw_predictions: Float64View
    negative_gradients: Float64View  # these and the hessians include the weights
    hessians: Float64View
    n_blocks: int
    block_sums: Float64View  # (n_blocks, n_outputs, N_BLOCK_SUMS)
    n_tasks: int


def make_gradients(
    loss_kind: int, quantile: float, y: Array, weights: Array | None, n_rows: int, baseline_prediction: Array
) -> Gradients:
    """Return the arrays for `n_rows` rows, of which the first have the targets `y`."""
    stride = n_rows + LANE_COUNT
    padded_y, padded_weights = np.zeros((2, stride))
    padded_y[: len(y)] = y
    padded_weights[: len(y)] = 1 if weights is None else weights
    n_outputs = len(baseline_prediction)
    n_blocks = -(-len(y) // _BLOCK_ROWS)
    return Gradients(
        loss_kind=loss_kind,
        quantile=quantile,
        n_outputs=n_outputs,
        n_training_rows=len(y),
        stride=stride,
        y=padded_y,
        weights=padded_weights,
        raw_predictions=baseline_prediction[:, None].repeat(stride, axis=1),
        negative_gradients=np.empty((n_outputs, stride)),
        hessians=np.empty((n_outputs, stride)),
        n_blocks=n_blocks,
        block_sums=np.empty((n_blocks, n_outputs, N_BLOCK_SUMS)),
    )


@subroutine
def compute_gradients(gradients: Gradients, _thread_index: int, task_index: int) -> None:
    """Write the gradients, hessians and block sums of one of `n_tasks` ranges of blocks."""
    first_block = gradients.n_blocks * task_index // gradients.n_tasks
    for block in range(first_block, gradients.n_blocks * (task_index + 1) // gradients.n_tasks):
        start = block * _BLOCK_ROWS
        stop = min(start + _BLOCK_ROWS, gradients.n_training_rows)
        if gradients.loss_kind == MULTINOMIAL_LOSS:
            _compute_softmax(gradients, start, stop)
        for output in range(gradients.n_outputs):
            offset = output * gradients.stride
            absolute_sum = squared_sum = hessian_sum = broadcast(0.0)
            for row in range(start, stop, LANE_COUNT):
                gradient, hessian = _differentiate_loss(gradients, output, row)
                weight = load_vector(gradients.weights, row)
                store_vector(gradients.negative_gradients, offset + row, gradient * weight)
                store_vector(gradients.hessians, offset + row, hessian * weight)
                absolute_sum += absolute(gradient * weight)
                squared_sum += (gradient * weight) * (gradient * weight)
                hessian_sum += hessian * weight
            sums = gradients.block_sums[(block * gradients.n_outputs + output) * N_BLOCK_SUMS :]
            sums[0] = sum_lanes(absolute_sum)
            sums[1] = sum_lanes(squared_sum)
            sums[2] = sum_lanes(hessian_sum)


@inline_function
def _differentiate_loss(gradients: Gradients, output: int, row: int) -> tuple[Vector, Vector]:
    """Return the negative gradient and the hessian of the rows from `row` on."""
    y = load_vector(gradients.y, row)
    if gradients.loss_kind == MULTINOMIAL_LOSS:
        probability = load_vector(gradients.hessians, output * gradients.stride + row)
        indicator = select_lanes(absolute(y - output) < 0.5, 1.0, 0.0)
        return indicator - probability, maximum(probability * (1.0 - probability), _MIN_HESSIAN)
    prediction = load_vector(gradients.raw_predictions, row)
    if gradients.loss_kind == SQUARED_ERROR_LOSS:
        return y - prediction, broadcast(1.0)
    if gradients.loss_kind == PINBALL_LOSS:
        return gradients.quantile - select_lanes(y < prediction, 1.0, 0.0), broadcast(1.0)
    limit = MAX_LOG_MEAN if gradients.loss_kind == POISSON_LOSS else _MAX_LOG_ODDS
    exponential = exp(minimum(maximum(prediction, -limit), limit))
    if gradients.loss_kind == POISSON_LOSS:
        return y - exponential, exponential
    complement = 1.0 / (1.0 + exponential)
    return y - exponential * complement, exponential * complement * complement


@subroutine
def _compute_softmax(gradients: Gradients, start: int, stop: int) -> None:
    """Write the class probabilities of some rows to `hessians`."""
    raw_predictions = gradients.raw_predictions
    probabilities = gradients.hessians
    stride = gradients.stride
    size = gradients.n_outputs * stride
    for row in range(start, stop, LANE_COUNT):
        max_prediction = broadcast(-np.inf)
        for index in range(row, size, stride):
            max_prediction = maximum(load_vector(raw_predictions, index), max_prediction)
        total = broadcast(0.0)
        for index in range(row, size, stride):
            exponential = exp(maximum(load_vector(raw_predictions, index) - max_prediction, -MAX_EXPONENT))
            store_vector(probabilities, index, exponential)
            total += exponential
        for index in range(row, size, stride):
            store_vector(probabilities, index, load_vector(probabilities, index) / total)
