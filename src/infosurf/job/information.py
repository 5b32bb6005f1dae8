"""The `[information]` table, checked against a job's models and priors."""

from collections.abc import Sequence
from typing import Any

from infosurf.errors import InputError, located, match_name
from infosurf.job.about import about_of
from infosurf.job.settings.information import InformationSettings
from infosurf.study.mixture import Mixture
from infosurf.study.model import Model
from infosurf.study.prior import Prior


def information_of(
    given: Any, models: Sequence[Model | Mixture], priors: Sequence[Prior]
) -> InformationSettings:
    """The settings, with the `reference` filled in."""
    settings, names = InformationSettings.parse(given), [model.name for model in models]
    if settings.method == "histogram" and settings.target_error:
        raise InputError("target_error: the histogram has no standard error. Remove it, or use monte_carlo.")
    with located("reference"):
        reference = match_name((settings.reference or names[0]).split(":")[-1], names, "model")
    model, prior = models[names.index(reference)], priors[names.index(reference)]
    if settings.criterion == "parameters":
        with located("about"):
            about_of(settings.about, model, prior)
        if settings.method == "histogram":
            raise InputError("the histogram only tells models apart. Use monte_carlo.")
    elif settings.about is not None:
        raise InputError('about: it needs criterion = "parameters". Set that, or remove it.')
    if settings.points and settings.points & (settings.points - 1):
        raise InputError(f"points: {settings.points} is not a power of two. Use one such as 1024.")
    used = [(model, prior)] if settings.criterion == "parameters" else zip(models, priors, strict=True)
    for model, prior in used if settings.method == "exact" and not settings.is_open else ():
        unknown = ["the shares"] if isinstance(model, Mixture) and model.shares is None else []
        if continuous := unknown + [own.name for own in prior.others if own.distribution]:
            raise InputError(
                f"the exact method needs listed values, but model {model.name} has a continuous prior on "
                f'{continuous[0]}. List its values, or set method = "monte_carlo".'
            )
    return settings.model_copy(update={"reference": reference})
