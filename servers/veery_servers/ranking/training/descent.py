"""Gradient descent with JAX, and the loss that every model is trained on."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax

from veery_servers.ranking.layers import Parameters, Shapes, Tensor
from veery_servers.ranking.training.examples import Examples

_BATCH = 128
_LEAST_STEPS = 60
_CALIBRATION = 0.1


def initial(shapes: Shapes, random: np.random.Generator) -> Parameters:
    def spread(name: str, shape: tuple[int, ...]) -> float:
        if name.endswith((".bias", "heads", "direct")):
            return 0
        # An id that training never met should say next to nothing.
        return 0.01 if name == "table" else 0.7 / float(np.sqrt(shape[0]))

    return {
        name: random.normal(0, spread(name, shape), shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def choice_loss(odds: Tensor, batch: Examples) -> Tensor:
    """How badly the tweet that the user chose stands out among all that they could have."""
    total = jax.nn.logsumexp(odds + jnp.log(batch.stands_for + 1e-30), axis=-1)
    return (batch.welcome * (total - odds[:, 0])).mean()


def engagement_loss(odds: Tensor, batch: Examples) -> Tensor:
    """Adds a little of the logistic loss, which makes the odds those of a probability."""
    chosen = jnp.zeros_like(odds).at[:, 0].set(batch.welcome.astype(odds.dtype))
    logistic = (batch.stands_for * optax.sigmoid_binary_cross_entropy(odds, chosen)).sum(axis=-1).mean()
    return choice_loss(odds, batch) + _CALIBRATION * logistic


def descend(
    loss: Callable[[Parameters, Examples], Tensor],
    parameters: Parameters,
    examples: Examples,
    random: np.random.Generator,
    *,
    epochs: int,
    rate: float,
    shrink: float = 0.0,
) -> Parameters:
    count = len(examples.welcome)
    steps = max(_LEAST_STEPS, epochs * count // _BATCH)
    schedule = optax.warmup_cosine_decay_schedule(0, rate, steps // 20, steps)
    matrices = {name: not name.endswith(".bias") for name in parameters}
    optimiser = optax.chain(
        optax.clip_by_global_norm(1), optax.adamw(schedule, weight_decay=shrink, mask=matrices)
    )

    @jax.jit
    def step(parameters: Parameters, state: Tensor, batch: Examples) -> tuple[Parameters, Tensor]:
        batch = batch._replace(features=batch.features.astype(jnp.float32))
        updates, state = optimiser.update(jax.grad(loss)(parameters, batch), state, parameters)
        return optax.apply_updates(parameters, updates), state

    state = jax.jit(optimiser.init)(parameters)
    order = np.concatenate([random.permutation(count) for _ in range(steps * _BATCH // count + 1)])
    for rows in order[: steps * _BATCH].reshape(steps, _BATCH):
        parameters, state = step(parameters, state, examples.take(rows))
    return {name: np.asarray(array) for name, array in parameters.items()}
