"""The models of `learners.py` in JAX. For a job file it prints the information, its error and CPU seconds."""

import sys
import time
import tomllib
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
job = tomllib.loads(Path(sys.argv[1]).read_text())
names = [model.split(":")[1] for model in job["models"]]
has_habits, chances = names[0] == "habits", jnp.array([*job["design"].values()])


def grid_of(name):
    axes = job["parameters"] | job["parameters"].get(name, {})
    axes = {key: axis["values"] for key, axis in axes.items() if key not in names}
    return {key: jnp.ravel(own) for key, own in zip(axes, np.meshgrid(*axes.values()), strict=True)}


def played(chance):
    return 0.95 * chance + 0.05 / 3 if names[0] == "lapses" else chance


def fresh(at):
    return [jnp.full_like(at["rate"], 0.5, float)] * 3, [jnp.zeros_like(at["rate"], float)] * 3 * has_habits


def scores(memory, at):
    if not has_habits:
        return [at["precision"] * value for value in memory[0]]
    return [at["precision"] * value + at["habit"] * trace for value, trace in zip(*memory, strict=True)]


def learn(memory, arm, reward, at):
    values, traces = memory
    pulled = jax.lax.select_n(arm, *values)
    rate = jnp.where(reward > pulled, at["rate"], at["loss_rate"]) if has_habits else at["rate"]
    faded = [value + at["forgetting"] * (0.5 - value) for value in values] if has_habits else values
    return (
        [jnp.where(arm == k, pulled + rate * (reward - pulled), value) for k, value in enumerate(faded)],
        [(1 - at["rate"]) * trace + (arm == k) for k, trace in enumerate(traces)],
    )


def pulls(key):
    point = jax.random.randint(jax.random.fold_in(key, 0), (), 0, len(own["rate"]))
    at = {name: values[point] for name, values in own.items()}

    def one_round(memory, luck):
        bounds = played(jax.nn.softmax(jnp.stack(scores(memory, at)))).cumsum()
        arm = (luck[0] >= bounds[:2]).sum().astype(jnp.int32)
        reward = (luck[1] < chances[arm]).astype(float)
        return learn(memory, arm, reward, at), (arm, reward)

    return jax.lax.scan(
        one_round, fresh(at), jax.random.uniform(jax.random.fold_in(key, 1), (job["rounds"], 2))
    )[1]


def log_likelihood(history, at):
    def one_round(state, pull):
        found = scores(state[0], at)
        taken = jax.lax.select_n(pull[0], *found)
        chance = played(1 / sum(jnp.exp(each - taken) for each in found))
        return (learn(state[0], *pull, at), state[1] * chance), None

    return jnp.log(jax.lax.scan(one_round, (fresh(at), jnp.ones(len(at["rate"]))), history)[0][1].mean())


def log_ratios(keys):
    return jax.lax.map(
        lambda seen: log_likelihood(seen, own) - log_likelihood(seen, rival), jax.vmap(pulls)(keys)
    )


own, rival = map(grid_of, names)
samples = job["information"]["samples"]
keys = jax.random.split(jax.random.key(1), samples * job["groups"])
compiled = jax.jit(log_ratios).lower(keys).compile()
started = time.process_time()
found = np.asarray(compiled(keys)).reshape(samples, -1).sum(axis=1)
print(found.mean(), found.std(ddof=1) / samples**0.5, time.process_time() - started, sep=",")
