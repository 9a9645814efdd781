"""Runs one cell inside Pyodide, with names of its own, and hands on what it prints."""

import io
import linecache
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout

from pyodide.code import eval_code

NAME = "your cell"
MOST = 20_000  # characters: several screens, and few enough to keep the page quick


class Capped(io.TextIOBase):
    """A stream that passes on the first ``MOST`` characters."""

    def __init__(self, send: Callable[[str], None]) -> None:
        self.send, self.room = send, MOST

    def write(self, text: str) -> int:
        if text and self.room >= 0:
            self.send(text[: self.room])
            self.room -= len(text)
            if self.room < 0:
                self.send(f"\n[Only the first {MOST:,} characters are shown.]\n")
        return len(text)


def run(source: str, send: Callable[[str], None]) -> str:
    """Return the traceback if the cell fails, and else an empty string."""
    linecache.cache[NAME] = len(source), None, source.splitlines(keepends=True), NAME
    stream = Capped(send)
    try:
        with redirect_stdout(stream), redirect_stderr(stream):
            last = eval_code(source, {"__name__": "__main__"}, filename=NAME)
            if last is not None:  # as in a notebook
                print(repr(last))
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != NAME:
            frames = frames.tb_next
        return "".join(traceback.format_exception(type(error), error, frames))[-MOST:]
    return ""
