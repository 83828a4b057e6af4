"""A builder for ONNX graphs, in which adding a node returns the name of its output."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from triarbor.utils.arrays import Array

ML_DOMAIN = "ai.onnx.ml"


class TensorSpec(NamedTuple):
    """An input or output of a graph."""

    name: str
    dtype: Any  # anything that `np.dtype` accepts
    shape: list[int | str | None]  # a string names a variable dimension, and None is an unnamed one


def generate_tensor_names(reserved_names: set[str]) -> Iterator[str]:
    """Yield `v0`, `v1` and so on without end, skipping `reserved_names`."""
    for index in itertools.count():
        name = f"v{index}"
        if name not in reserved_names:
            yield name


class GraphBuilder:
    """Collects the nodes and constants of one graph.

    A tensor is identified by its name, which is taken from `tensor_names`. Any input of a node that is not a string
    is added as a constant.
    """

    def __init__(self, tensor_names: Iterator[str]) -> None:
        self._tensor_names = tensor_names
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def create_subgraph(self) -> "GraphBuilder":
        """Return a builder for a nested graph, such as a loop body, whose tensor names differ from this one's."""
        return GraphBuilder(self._tensor_names)

    def allocate_name(self) -> str:
        return next(self._tensor_names)

    def add_node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node with one output, and return the name of that output."""
        output_name = self.allocate_name()
        self.add_node_with_outputs(operator, list(inputs), [output_name], **attributes)
        return output_name

    def add_node_with_outputs(
        self, operator: str, inputs: list[Any], output_names: list[str], **attributes: Any
    ) -> None:
        """Add a node whose outputs the caller names."""
        input_names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, input_names, output_names, **attributes))

    def add_cast(self, tensor: str, dtype: Any) -> str:
        return self.add_node("Cast", tensor, to=_to_onnx_dtype(dtype))

    def add_lookup(self, tensor: str, keys: Array, values: Array, default: int) -> str:
        """Map each element of `tensor` that equals `keys[i]` to the integer `values[i]`, and any other to `default`."""
        return self.add_node(
            "LabelEncoder",
            tensor,
            domain=ML_DOMAIN,
            keys_tensor=numpy_helper.from_array(keys),
            values_tensor=numpy_helper.from_array(values.astype(np.int64)),
            default_tensor=numpy_helper.from_array(np.array([default], np.int64)),
        )

    def build_graph(self, name: str, inputs: list[TensorSpec], outputs: list[TensorSpec]) -> GraphProto:
        input_infos = [_make_value_info(spec) for spec in inputs]
        output_infos = [_make_value_info(spec) for spec in outputs]
        return helper.make_graph(self._nodes, name, input_infos, output_infos, self._constants)

    def _add_constant(self, values: Any) -> str:
        name = self.allocate_name()
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def _to_onnx_dtype(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _make_value_info(spec: TensorSpec) -> ValueInfoProto:
    return helper.make_tensor_value_info(spec.name, _to_onnx_dtype(spec.dtype), spec.shape)
