"""Layers written over the array namespace of their input, so that JAX trains what numpy serves."""

from collections.abc import Mapping
from typing import Any, TypeAlias

Tensor: TypeAlias = Any  # an array of numpy or of JAX
Parameters: TypeAlias = Mapping[str, Tensor]
Shapes: TypeAlias = dict[str, tuple[int, ...]]


def dense_shapes(sizes: Mapping[str, tuple[int, int]]) -> Shapes:
    """The parameters of dense layers, from the inputs and outputs of each."""
    return {**sizes, **{f"{name}.bias": size[1:] for name, size in sizes.items()}}


def dense(parameters: Parameters, name: str, x: Tensor) -> Tensor:
    y = x @ parameters[name]
    y += parameters[f"{name}.bias"]  # in place under numpy
    return y


def relu(x: Tensor) -> Tensor:
    return x.__array_namespace__().maximum(x, 0)


def normalise(x: Tensor) -> Tensor:
    """Layer normalisation by the root mean square."""
    xp = x.__array_namespace__()
    return x * (1 / xp.sqrt(xp.einsum("...i,...i->...", x, x) / x.shape[-1] + 1e-5))[..., None]


def sigmoid(x: Tensor) -> Tensor:
    xp = x.__array_namespace__()
    return 1 / (1 + xp.exp(-xp.maximum(x, -80)))


def standardise(scaling: Parameters, features: Tensor) -> Tensor:
    x = features - scaling["mean"]
    x *= scaling["scale"]  # in place under numpy
    return x.clip(-5, 5)
