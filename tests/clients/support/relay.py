"""Stands between a client and the daemon, so that a test can break or stall the way."""

import asyncio
import contextlib
import threading

from .daemon import open_socket


class Relay:
    """Listens at `path`, or else on a `port` of this machine. `target` is the daemon's path or port."""

    def __init__(self, target, path=None, tls=None):
        self._target = target
        self._writers = set()
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._open = True
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        if path:
            self._server = self._run(asyncio.start_unix_server(self._serve, path))
        else:
            self._server = self._run(asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=tls))
            self.port = self._server.sockets[0].getsockname()[1]

    def cut(self):
        """Ends every connection, and each new one until `mend`."""
        self._run(self._cut())

    def stall(self):
        self._run(self._switch(self._flowing.clear))

    def mend(self):
        self._open = True
        self._run(self._switch(self._flowing.set))

    def close(self):
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _switch(self, action):
        action()

    async def _cut(self):
        self._open = False
        for writer in self._writers:
            writer.transport.abort()
        self._flowing.set()

    async def _close(self):
        self._server.close()
        await self._cut()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _serve(self, client_reader, client_writer):
        with contextlib.closing(client_writer), contextlib.suppress(OSError):
            daemon_reader, daemon_writer = await asyncio.open_connection(sock=open_socket(self._target))
            with contextlib.closing(daemon_writer):
                if self._open:
                    self._writers |= {client_writer, daemon_writer}
                    await asyncio.gather(
                        self._pass(client_reader, daemon_writer), self._pass(daemon_reader, client_writer)
                    )

    async def _pass(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                await self._flowing.wait()
                writer.write(data)
                await writer.drain()
