"""The participants of a server, and what each request does to them."""

import secrets
import threading
import zlib
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from cachetools import LRUCache

from infosurf.adaptive.experiment import AdaptiveExperiment
from infosurf.adaptive.job import AdaptiveJob
from infosurf.errors import InputError
from infosurf.serving.folder import ServerFolder

Reply = dict[str, Any]
_MEMORY, _LOCKS = 512 << 20, 256


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, cause: str) -> None:
        self.status, self.cause = status, cause


@dataclass
class _Participant:
    experiment: AdaptiveExperiment
    asked: Reply | None = None


class Roster:
    """Journals hold everything. The most recent participants are also in memory. Any thread may call it."""

    def __init__(self, job: AdaptiveJob, folder: ServerFolder) -> None:
        self._job, self._folder, self._known = job, folder, set(folder.participants())
        a_posterior = 2 * job.experiment.hypotheses.weights.nbytes + 20_000
        self._recent: LRUCache[str, _Participant] = LRUCache(max(1, _MEMORY // a_posterior))
        self._lock, self._locks = threading.Lock(), [threading.Lock() for _ in range(_LOCKS)]

    def __contains__(self, name: str) -> bool:
        return name in self._known

    def join(self) -> Reply:
        name, most = secrets.token_hex(16), self._job.server.participants
        with self._lock:
            if len(self._known) >= most:
                raise Refusal(HTTPStatus.FORBIDDEN, f"the study is full: it has its {most:,} participants.")
            self._known.add(name)
        try:
            self._participant(name)
        except OSError:
            self._known.discard(name)
            raise
        return {"id": name}

    def design(self, name: str) -> Reply:
        with self._locks[hash(name) % _LOCKS]:
            return _asked(self._participant(name))

    def respond(self, name: str, trial: int, response: Any) -> Reply:
        """The answer is on disk before this returns."""
        with self._locks[hash(name) % _LOCKS]:
            own = self._participant(name)
            experiment, labels = own.experiment, own.experiment.hypotheses.responses
            if response not in labels:
                raise Refusal(
                    HTTPStatus.BAD_REQUEST, f"unknown response {response!r}. Give one of {[*labels]}."
                )
            asked = _asked(own)
            if 1 <= trial <= len(experiment.trials):
                if (before := labels[experiment.trials[trial - 1].response]) != response:
                    raise Refusal(HTTPStatus.CONFLICT, f"trial {trial} already has the response {before!r}.")
            elif trial != asked.get("trial"):
                now = (
                    f"the open one is {asked['trial']}" if "trial" in asked else "the experiment is finished"
                )
                raise Refusal(HTTPStatus.CONFLICT, f"there is no trial {trial}: {now}.")
            else:
                self._observe(name, own, asked["design"], response)
        return {"recorded": trial}

    def _observe(self, name: str, own: _Participant, design: Reply, response: Any) -> None:
        own.asked = None
        try:
            own.experiment.observe(design, response)
        except InputError as error:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from error
        except OSError:  # What the journal has of this answer is unknown, so it is read again.
            with self._lock:
                self._recent.pop(name, None)
            raise

    def _participant(self, name: str) -> _Participant:
        with self._lock:
            own = self._recent.get(name)
        if own is None:
            own = _Participant(resumed(self._job, self._folder, name))
            with self._lock:
                self._recent[name] = own
        return own


def resumed(job: AdaptiveJob, folder: ServerFolder, name: str) -> AdaptiveExperiment:
    """A participant's experiment. Each has a seed of its own, for the strategy "random"."""
    return job.experiment.fresh(journal=folder.journal(name), seed=zlib.crc32(name.encode()))


def _asked(own: _Participant) -> Reply:
    if own.asked is None:
        experiment = own.experiment
        if reason := experiment.finished:
            own.asked = {"finished": reason}
        else:
            own.asked = {"trial": len(experiment.trials) + 1, "design": experiment.next_design()}
    return own.asked
