"""`about`: the parameters that the criterion `parameters` measures the information on."""

from collections.abc import Sequence

from infosurf.errors import InputError, match_name
from infosurf.study.mixture import SHARES, TYPE, Mixture, types_of
from infosurf.study.model import Model
from infosurf.study.prior import Prior


def about_of(given: Sequence[str] | str | None, model: Model | Mixture, prior: Prior) -> list[str]:
    """The names, spelt right and in the model's order. By default they are all of its parameters."""
    names = prior.names
    if isinstance(model, Mixture):
        names += [TYPE, SHARES] if model.shares is None else [TYPE]
    if not names:
        raise InputError(f"model {model.name} has no parameters to learn about. Choose another `reference`.")
    listed = names if given is None else [given] if isinstance(given, str) else given
    chosen = {match_name(name, names, f"parameter of {model.name}") for name in listed}
    if not chosen:
        raise InputError(f"it names nothing. List some of: {', '.join(names)}.")
    parents = {parameter.name: parameter.parents for parameter in prior.others}
    used = {name for kind in types_of(model) for name in kind.names}
    used.update(parent for name, own in parents.items() if name not in chosen for parent in own)
    for name in chosen.intersection(parents):
        if shared := [parent for parent in parents[name] if parent not in chosen and parent in used]:
            raise InputError(
                f"{name} tells of {shared[0]}, which also acts on play in other ways. Name both, or neither."
            )
    return [name for name in names if name in chosen]
