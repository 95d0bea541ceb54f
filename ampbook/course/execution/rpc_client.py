"""The RPC client, which runs in the test kernel and accepts only plain data."""

import base64
import collections
import contextlib
import copy
import gc
import io
import json
import os
import pickle
import socket
import tempfile
import tracemalloc
import types
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from ampbook.course.execution.rpc_protocol import (
    CONTAINER_TYPES,
    SERVER_OBJECT_ID,
    Message,
    RemoteObject,
    RpcEndpoint,
    ValueTag,
    build_message,
    flatten_message,
    receive_connection,
)
from ampbook.course.execution.shell_setup import preload_libraries

UNDEFINED = object()
COMMON_DATA_TYPES = frozenset({int, float, str, tuple, list, dict})


class TestSession:
    """The grader's agent in the test kernel. It binds the student's variables in the tests."""

    __test__ = False  # for pytest

    def __init__(self, control_socket: socket.socket, shell: Any) -> None:
        self._control_socket, self._shell = control_socket, shell
        self._clients: dict[int, RpcClient] = {}  # by the position of their snapshot

    def prepare(self, import_statements: list[str]) -> None:
        """Discard the previous submission's variables, connections and files."""
        self._shell.reset(new_session=False)
        for client in self._clients.values():
            client.connection.close()
        self._clients.clear()
        tracemalloc.stop()
        gc.collect()  # or `preload_libraries` would freeze the previous submission's garbage
        self._directory = tempfile.TemporaryDirectory()
        os.chdir(self._directory.name)
        preload_libraries(import_statements)

    def connect_snapshot(self, position: int) -> None:
        connection = receive_connection(self._control_socket)
        self._clients[position] = RpcClient(connection, self._shell.user_ns)

    def bind_variables(self, position: int, names: list[str], definitions: dict[str, str]) -> None:
        """Bind `names` to their values in a snapshot, and evaluate `definitions` in it."""
        for client in self._clients.values():
            client.synchronized_values.clear()
        client, namespace = self._clients[position], self._shell.user_ns
        server = RemoteObject(client, SERVER_OBJECT_ID)
        for name in [*names, *definitions]:
            namespace.pop(name, None)
            with contextlib.suppress(Exception):  # a test that reads the name raises NameError
                if name in definitions:
                    namespace[name] = server.evaluate_definition(name, definitions[name])
                else:
                    namespace[name] = server.get_variable(name)
        client.synchronized_values = {name: namespace.get(name, UNDEFINED) for name in names}


class RpcClient(RpcEndpoint):
    """A connection to one snapshot."""

    def __init__(self, connection: Connection, namespace: dict[str, Any]) -> None:
        super().__init__(connection)
        self.synchronized_values: dict[str, Any] = {}
        self._namespace = namespace
        self._server = RemoteObject(self, SERVER_OBJECT_ID)

    def call_function(self, object_id: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._synchronize_variables()
        if not tracemalloc.is_tracing():
            return super().call_function(object_id, args, kwargs)
        call_traced_id = self._server.call_traced._object_id
        result, peak_bytes = super().call_function(call_traced_id, (object_id, args, kwargs), {})
        np.empty(peak_bytes, np.uint8)  # so that the test's tracemalloc records the student's peak
        return result

    def _synchronize_variables(self) -> None:
        """Apply to the snapshot any of the student's variables that the test rebound or deleted."""
        for name, previous_value in self.synchronized_values.items():
            value = self._namespace.get(name, UNDEFINED)
            if value is not previous_value:
                self.synchronized_values[name] = value
                if value is UNDEFINED:
                    self._server.delete_variable(name)
                else:
                    self._server.set_variable(name, value)

    def encode_message(self, message: Message) -> bytes:
        buffer = io.BytesIO()
        _Pickler(buffer, self).dump(flatten_message(message))
        return buffer.getvalue()

    def decode_message(self, data: bytes) -> Message:
        return build_message(*map(self._decode_value, json.loads(data)))

    def _decode_value(self, value: Any) -> Any:
        match value:
            case None | int() | float() | str():
                return value
            case [tag, *items] if tag in CONTAINER_TYPES:
                return CONTAINER_TYPES[tag](map(self._decode_value, items))
            case [ValueTag.DICT, *items]:
                return dict(map(self._decode_value, items))
            case [ValueTag.ARRAY | ValueTag.NUMPY_SCALAR as tag, str(dtype), shape, data]:
                array = np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()
                return array if tag == ValueTag.ARRAY else array[()]
            case [ValueTag.OBJECT_ARRAY, items]:
                return np.array(self._decode_value(items), dtype=object)
            case [ValueTag.NAMED_TUPLE, items]:
                fields = self._decode_value(items)
                return collections.namedtuple("Result", fields)(**fields)
            case [ValueTag.COMPLEX, real, imaginary]:
                return complex(real, imaginary)
            case [ValueTag.CLIENT_OBJECT, object_id]:
                return self.exported_objects[object_id]
            case [ValueTag.SERVER_OBJECT, int(object_id)]:
                return RemoteObject(self, object_id)
        raise ValueError("the student's process sent a malformed value")


class _Pickler(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO, client: RpcClient) -> None:
        super().__init__(buffer)
        self._client = client

    def persistent_id(self, value: Any) -> tuple[ValueTag, int] | None:
        """Pass by reference what the tests define, since it may hold expected values."""
        if type(value) in COMMON_DATA_TYPES:  # for speed: this is called on every element
            return None
        if isinstance(value, RemoteObject) and value._endpoint is self._client:
            return ValueTag.SERVER_OBJECT, value._object_id
        if (
            isinstance(value, RemoteObject | types.GeneratorType)
            or getattr(value, "__module__", "") == "__main__"
            or "<" in getattr(value, "__qualname__", "")  # a lambda, or a local definition
        ):
            return ValueTag.CLIENT_OBJECT, self._client.export_object(value)
        return None

    def reducer_override(self, value: Any) -> Any:
        """Send a copy of a random generator, and advance the original as if it had been used."""
        if not isinstance(value, np.random.Generator):
            return NotImplemented
        reduced_copy = copy.deepcopy(value).__reduce__()
        value.bit_generator.state = value.spawn(1)[0].bit_generator.state
        return reduced_copy
