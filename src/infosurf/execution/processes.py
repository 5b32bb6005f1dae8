"""Local worker processes, each of which is started again if it dies, even while it starts."""

import asyncio
import contextlib
import logging

from distributed import Client, Nanny

from infosurf.execution.scheduler import LOOPBACK

_LEAVE_CTRL_C_TO_THE_DRIVER = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_FAILED_STARTS = 10


class Processes:
    """Dask's own cluster gives up when a worker dies before it has connected. `error` is why these did."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._keepers: list[asyncio.Task[None]] = []
        self.error: BaseException | None = None

    def raise_to(self, count: int) -> None:
        """Have at least so many. It does not wait for them."""
        self._client.sync(self._raise_to, count)

    def close(self) -> None:
        self._client.sync(self._close)

    async def _raise_to(self, count: int) -> None:
        self._keepers += [asyncio.create_task(self._keep()) for _ in range(count - len(self._keepers))]

    async def _close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    async def _keep(self) -> None:
        failures = 0
        while failures < _FAILED_STARTS:
            nanny = Nanny(
                self._client.scheduler.address,
                host=LOOPBACK,
                protocol="tls://",
                security=self._client.security,
                nthreads=1,
                memory_limit=0,
                dashboard=False,
                dashboard_address=f"{LOOPBACK}:0",
                preload=[_LEAVE_CTRL_C_TO_THE_DRIVER],
                silence_logs=logging.CRITICAL,
            )
            try:
                await nanny
                failures = 0
                await nanny.finished()
            except Exception as error:
                failures, cause = failures + 1, error.__cause__ or error
            finally:
                with contextlib.suppress(Exception):
                    await nanny.close()
        self.error = cause
