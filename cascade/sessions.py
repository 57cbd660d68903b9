"""ONNX Runtime sessions that send no telemetry and survive a fork."""

import ctypes
import os
import weakref
from pathlib import Path

# ONNX Runtime starts a telemetry thread as it is imported, which also hangs a forked child's exit.
_SWITCH = "ORT_DISABLE_TELEMETRY"
_users_choice = _SWITCH in os.environ
os.environ.setdefault(_SWITCH, "1")
from onnxruntime import InferenceSession, SessionOptions  # noqa: E402

if not _users_choice:
    del os.environ[_SWITCH]

_open: weakref.WeakSet[InferenceSession] = weakref.WeakSet()


def open_session(path: Path, threads: int) -> InferenceSession:
    """A session on the CPU, for inputs of ever-new sizes."""
    options = SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it keeps a plan for every size that it has met
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    _open.add(session)
    return session


def _abandon() -> None:
    """A forked child must never free its parent's sessions: it would wait for their threads."""
    for session in _open:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon)
