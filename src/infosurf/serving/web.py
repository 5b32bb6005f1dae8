"""The HTTP side of the server: routes, the key, origins and limits."""

import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from tornado.ioloop import IOLoop
from tornado.web import Application, HTTPError, RequestHandler, stream_request_body

from infosurf.job.settings.server import ServerSettings
from infosurf.serving.roster import Refusal, Reply, Roster

MAX_BODY = 4096
_LOG = logging.getLogger("infosurf")


class Answer(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    trial: int
    response: Any


@dataclass
class Site:
    """What all requests share. Work on the `roster` is done by the `threads`, since it waits for the disk."""

    roster: Roster
    settings: ServerSettings
    key: str
    threads: Executor
    _minute: int = 0
    _counts: Counter[str] = field(default_factory=Counter)

    def count(self, who: str, most: int) -> None:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._counts = minute, Counter()
        self._counts[who] += 1
        if self._counts[who] > most:
            raise Refusal(
                HTTPStatus.TOO_MANY_REQUESTS, f"the limit is {most:,} such requests a minute. Wait."
            )


def application(site: Site) -> Application:
    """It logs no request, because their paths hold the participants' credentials."""
    routes = {
        "/participants/?": _Join,
        "/participants/([^/]+)/design": _Design,
        "/participants/([^/]+)/responses": _Respond,
        ".*": _Handler,
    }
    return Application([(path, own, {"site": site}) for path, own in routes.items()], log_function=id)


@stream_request_body
class _Handler(RequestHandler):
    """Every refusal is JSON with an `error`. This class itself serves unknown paths."""

    method = ""

    def initialize(self, site: Site) -> None:
        self.site, self.body = site, b""

    def prepare(self) -> None:
        origin, length = self.request.headers.get("Origin"), self.request.headers.get("Content-Length", "")
        if origin is not None and origin not in self.site.settings.origins:
            raise Refusal(
                HTTPStatus.FORBIDDEN, f"pages of {origin} may not call. List it in [server] origins."
            )
        self._set_headers()
        if not self.method:
            raise Refusal(HTTPStatus.NOT_FOUND, "there is no such path. All begin with /participants.")
        if self.request.method not in (self.method, "OPTIONS"):
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"this path takes {self.method}.")
        self._check_size(int(length) if length.isdecimal() and len(length) < 20 else 0)

    def data_received(self, chunk: bytes) -> None:
        self.body = (self.body + chunk)[: MAX_BODY + 1]

    def options(self, *_: str) -> None:
        self.set_header("Access-Control-Allow-Methods", self.method)
        self.set_header("Access-Control-Allow-Headers", "Authorization, Content-Type")
        self.set_header("Access-Control-Max-Age", 3600)
        self.set_status(HTTPStatus.NO_CONTENT)

    async def reply(self, work: Callable[..., Reply], *arguments: Any) -> None:
        self.write(await IOLoop.current().run_in_executor(self.site.threads, work, *arguments))

    def admit(self, name: str) -> None:
        if name not in self.site.roster:
            raise Refusal(HTTPStatus.NOT_FOUND, "unknown participant id.")
        self.site.count(name, self.site.settings.requests_a_minute)

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details.get("exc_info", (None, None))[1]
        if isinstance(error, OSError):
            error = Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the server cannot use its disk. Try again.")
        elif not isinstance(error, Refusal):
            error = Refusal(HTTPStatus(status_code), HTTPStatus(status_code).phrase)
        self.set_status(error.status)
        self._set_headers()
        extra = {401: ("WWW-Authenticate", "Bearer"), 405: ("Allow", self.method), 429: ("Retry-After", "60")}
        if error.status in extra:
            self.set_header(*extra[error.status])
        self.finish({"error": error.cause})

    def log_exception(self, kind: Any, error: Any, trace: Any) -> None:
        if not isinstance(error, Refusal | HTTPError):
            _LOG.error("a request failed", exc_info=(kind, error, trace))

    def compute_etag(self) -> None:
        """No reply may come from a cache."""

    def _set_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Vary", "Origin")
        if (origin := self.request.headers.get("Origin")) in self.site.settings.origins:
            self.set_header("Access-Control-Allow-Origin", origin)

    def _check_size(self, size: int) -> None:
        if size > MAX_BODY:
            raise Refusal(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may have up to {MAX_BODY:,} bytes."
            )


class _Join(_Handler):
    method = "POST"

    async def post(self) -> None:
        scheme, _, key = self.request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(
            key.strip().encode(), self.site.key.encode()
        ):
            raise Refusal(HTTPStatus.UNAUTHORIZED, "send the server's key, as `Authorization: Bearer KEY`.")
        self._check_size(len(self.body))
        self.site.count("joins", self.site.settings.joins_a_minute)
        await self.reply(self.site.roster.join)


class _Design(_Handler):
    method = "GET"

    async def get(self, name: str) -> None:
        self.admit(name)
        await self.reply(self.site.roster.design, name)


class _Respond(_Handler):
    method = "POST"

    async def post(self, name: str) -> None:
        self.admit(name)
        self._check_size(len(self.body))
        try:
            answer = Answer.model_validate_json(self.body)
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise Refusal(HTTPStatus.BAD_REQUEST, f'{cause}. Send {{"trial": 1, "response": 0}}.') from error
        await self.reply(self.site.roster.respond, name, answer.trial, answer.response)
