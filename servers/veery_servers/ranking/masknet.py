"""The heavy ranker: parallel MaskNet blocks, each multiplying its input by a mask made from that input."""

from veery_servers.ranking.actions import PREDICTED
from veery_servers.ranking.features import NAMES
from veery_servers.ranking.layers import Parameters, Tensor, dense, dense_shapes, normalise, relu

_WIDTH = 64
_BLOCKS = ("first", "second")
_BLOCK = {"gather": (_WIDTH, _WIDTH), "mask": (_WIDTH, _WIDTH), "hidden": (_WIDTH, _WIDTH)}
SHAPES = dense_shapes(
    {
        "embed": (len(NAMES), _WIDTH),
        **{f"{block}.{name}": size for block in _BLOCKS for name, size in _BLOCK.items()},
        "shared": (len(_BLOCKS) * _WIDTH, _WIDTH),
        "heads": (_WIDTH, 1 + len(PREDICTED)),
        "direct": (_WIDTH, 1 + len(PREDICTED)),
    }
)


def masknet(parameters: Parameters, features: Tensor) -> Tensor:
    """From standardised features, the log-odds of an engagement and then of each action given one."""
    x = dense(parameters, "embed", features)
    blocks = []
    for block in _BLOCKS:
        mask = dense(parameters, f"{block}.mask", relu(dense(parameters, f"{block}.gather", x)))
        mask += 1  # in place under numpy
        mask *= x
        blocks.append(relu(normalise(dense(parameters, f"{block}.hidden", mask))))
    shared = relu(dense(parameters, "shared", x.__array_namespace__().concat(blocks, axis=-1)))
    return dense(parameters, "heads", shared) + dense(parameters, "direct", x)
