"""The most information that any experiment could give."""

import numpy as np

from infosurf.job.job import Job
from infosurf.study.criteria import NATS_PER, p_log_p


def ceiling_of(job: Job) -> float | None:
    """The entropy of what is to be learnt, in the job's unit; None if it has no fixed bound."""
    weights, prior = job.model_priors, job.priors[job.reference]
    if job.information.criterion == "parameters" and set(job.about) <= prior.grid.axes.keys():
        weights = prior.weights.sum(
            axis=tuple(at for at, name in enumerate(prior.grid.axes) if name not in job.about)
        )
    elif job.information.criterion != "mutual":
        return None
    return float(-np.sum(p_log_p(weights))) / NATS_PER[job.information.unit]
