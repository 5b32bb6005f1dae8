"""`serve`: an adaptive job over HTTP."""

import asyncio
import ipaddress
import sys
from concurrent.futures import ThreadPoolExecutor
from socket import socket

from filelock import FileLock, Timeout
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from infosurf.adaptive.job import AdaptiveJob
from infosurf.errors import InputError
from infosurf.files.results import Where
from infosurf.serving.folder import ServerFolder
from infosurf.serving.roster import Roster
from infosurf.serving.web import Site, application

_THREADS = 4
_LIMITS = {
    "max_header_size": 16_384,
    "max_body_size": 1 << 20,
    "idle_connection_timeout": 60,
    "body_timeout": 30,
}


def serve(job: Where, out: Where, *, host: str = "127.0.0.1", port: int = 8765) -> None:
    """Run an adaptive job for participants who call over HTTP, until interrupted. Run again, it goes on.

    Args:
        job: The path of an adaptive job file.
        out: The folder for the key and the participants' trials.
        host: The address to listen on.
        port: With 0, any free one. The address is printed.
    """
    if not 0 <= port < 2**16 or not host.strip():
        raise InputError(f"{host}:{port} is no address. Give a host, and a port from 0 to 65535.")
    loaded, folder = AdaptiveJob.load(job), ServerFolder(out)
    folder.check_job(loaded)
    try:
        sockets = bind_sockets(port, host, backlog=1024)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}). Choose another.") from error
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.path / ".lock", timeout=0), ThreadPoolExecutor(_THREADS) as threads:
            folder.begin(loaded)
            site = Site(Roster(loaded, folder), loaded.server, folder.key(), threads)
            asyncio.run(_listen(site, sockets, folder))
    except Timeout as error:
        raise InputError(f"{out}: another server is using it. Stop that, or use another folder.") from error
    finally:
        for own in sockets:
            own.close()


async def _listen(site: Site, sockets: list[socket], folder: ServerFolder) -> None:
    server = HTTPServer(application(site), **_LIMITS)
    server.add_sockets(sockets)
    host, port = sockets[0].getsockname()[:2]
    print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    print(f"The key is in {folder.key_file}. Stop with Ctrl-C.", flush=True)
    if not ipaddress.ip_address(host).is_loopback:
        print("Other machines can reach it, and nothing is encrypted. Put HTTPS in front.", file=sys.stderr)
    try:
        await asyncio.Event().wait()
    finally:
        server.stop()
