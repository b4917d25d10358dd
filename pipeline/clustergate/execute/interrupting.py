"""Ends a call that was given up, as far as Python allows."""

import ctypes
from threading import Thread


def interrupt(thread: Thread) -> None:
    """Raise `SystemExit` in the thread when it next runs Python code.

    Left alone, a runaway loop would go on spending money and slowing every other call.
    """
    if thread.is_alive() and thread.ident:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit)
        )
