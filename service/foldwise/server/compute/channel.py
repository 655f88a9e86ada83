"""Whole messages between the server and one worker."""

import io
import pickle
import socket
from collections.abc import Sequence
from typing import Any

from foldwise.server.compute.spool import INLINE_BYTES, Spool

_DATAGRAM_BYTES = INLINE_BYTES + 16 * 2**10
_MOST_FILES = 16
_IN_LAST_FILE = b"-"  # Stands for a message that is too long for a datagram.


class Channel:
    """Each message is one datagram, so none is ever half read, even if its sender is killed."""

    def __init__(self, end: socket.socket) -> None:
        for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):
            end.setsockopt(socket.SOL_SOCKET, option, 2 * _DATAGRAM_BYTES)
        self.socket = end

    @classmethod
    def pair(cls) -> "tuple[Channel, Channel]":
        near, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        return cls(near), cls(far)

    def send(self, message: object) -> None:
        pickled = io.BytesIO()
        pickler = _Pickler(pickled)
        pickler.dump(message)
        datagram = pickled.getvalue()
        if len(datagram) > _DATAGRAM_BYTES:
            overflow = Spool(datagram)
            pickler.attach(overflow)
            datagram = _IN_LAST_FILE
        socket.send_fds(self.socket, [datagram], pickler.descriptors)

    def wait(self) -> None:
        """Until a message is there. A process that is killed while receiving can still take one."""
        self.socket.recv(1, socket.MSG_PEEK)

    def receive(self) -> Any:
        datagram, descriptors, _, _ = socket.recv_fds(self.socket, _DATAGRAM_BYTES, _MOST_FILES)
        spools = [Spool.from_descriptor(descriptor) for descriptor in descriptors]
        if datagram == _IN_LAST_FILE:
            datagram = bytes(spools[-1].view())
        return Unpickler(datagram, spools).load()

    def take_back(self) -> bool:
        """Discard a message that was never received. Was there one?"""
        try:
            return bool(self.socket.recv(1, socket.MSG_DONTWAIT))
        except BlockingIOError:
            return False


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.descriptors: list[int] = []

    def persistent_id(self, value: object) -> int | None:
        return self.attach(value) if type(value) is Spool else None

    def attach(self, spool: Spool) -> int | None:
        """The place of the spool's file among those to send, if it has one."""
        if spool.file is None:
            return None
        self.descriptors.append(spool.file.fileno())
        return len(self.descriptors) - 1


class Unpickler(pickle.Unpickler):
    """For a pickle that names, by their places in `outside`, things that travelled apart."""

    def __init__(self, pickled: bytes, outside: Sequence[object]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._outside = outside  # Not in a closure: a class is a cycle, and would keep them alive.

    def persistent_load(self, position: int) -> object:
        return self._outside[position]
