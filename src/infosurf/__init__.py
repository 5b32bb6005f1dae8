"""Find the experiment that best tells your models of behaviour apart."""

from importlib import import_module
from typing import Any

from infosurf.errors import InfosurfError, InputError, ModelError, RunError
from infosurf.loading import quick_imports, reuse_freed_memory
from infosurf.version import __version__

# Each public name and its home. They load on first use, so that the command starts at once.
_HOMES = {
    "Game": "study.game",
    "Role": "study.stages",
    "Stage": "study.stages",
    "Draw": "study.stages",
    "Match": "study.stages",
    "Model": "study.model",
    "Perception": "study.prior",
    "Quantity": "study.axes",
    "step": "study.choice",
    "tremble": "study.choice",
    "logit": "study.choice",
    "stop_go": "games.stop_go",
    "Job": "job.job",
    "load_job": "job.job",
    "plan": "blocks.planner",
    "worker_script": "execution.slurm",
    "grid": "surface.grid",
    "reduce": "surface.grid",
    "status": "surface.status",
    "load_surface": "surface.dataset",
    "summarise": "surface.summary",
    "plot_surface": "surface.picture",
    "evaluate": "searching.evaluate",
    "search": "searching.search",
    "compare": "comparing.compare",
    "fit": "fitting.fit",
    "simulate": "fitting.simulate",
    "power": "fitting.power",
    "AdaptiveExperiment": "adaptive.experiment",
    "adapt": "adaptive.adapt",
    "serve": "serving.serve",
    "export": "serving.export",
    "init": "starter",
}

__all__ = ["InfosurfError", "InputError", "ModelError", "RunError", "__version__", *_HOMES]

reuse_freed_memory()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'infosurf' has no attribute {name!r}")
    with quick_imports():
        return getattr(import_module(f"infosurf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
