"""Reads append-only JSON Lines transcripts from where the last read stopped, in bounded memory."""

import contextlib
import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, ClassVar, Generic, TypeVar

import msgspec

from selftuned.agents.failures import unknown_format
from selftuned.agents.records import Batch, Source
from selftuned.base.text import digest

Record = TypeVar("Record")
State = TypeVar("State")

MAX_LINE = 64 << 20
BYTES_PER_READ = 32 << 20
_BUFFER = 1 << 18
_ANCHOR = 256
_RECORDS_BEFORE_GIVING_UP = 20
_ESCAPE = re.compile(rb"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.", re.IGNORECASE)


class _Typed(msgspec.Struct):
    type: object = None


class _Cursor(msgspec.Struct, Generic[State]):
    state: State
    offset: int = 0
    anchor: str = ""  # of the bytes before the offset, to notice a rewritten file
    records: int = 0
    understood: bool = False


def decode_leniently(decoder: msgspec.json.Decoder[Record], data: bytes) -> Record:
    """Decode JSON that JavaScript wrote: text cut inside an emoji leaves half a surrogate pair."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeDecodeError):
        mended = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)
        return decoder.decode(mended.decode("utf-8-sig", errors="replace"))


def file_source(path: str, *companions: str) -> Source | None:
    """The file as a source, if it exists. Companions, such as a write-ahead log, count towards its stamp."""
    try:
        facts = os.stat(path)
        stamp, modified = f"{facts.st_size}:{facts.st_mtime_ns}", facts.st_mtime
        for other in map(os.stat, filter(os.path.exists, companions)):
            stamp, modified = f"{stamp} {other.st_size}:{other.st_mtime_ns}", max(modified, other.st_mtime)
    except PermissionError:
        return Source(path, "unreadable", 0, 0)  # so that reading it reports why
    except OSError:
        return None
    if not stat.S_ISREG(facts.st_mode):  # reading a pipe would never end
        return None
    return Source(path, stamp, modified, facts.st_size)


class JsonlHistory(ABC, Generic[Record, State]):
    """A `History` of transcript files. A subclass says what a record means, given the state that earlier ones left."""

    suffixes: ClassVar[tuple[str, ...]] = (".jsonl",)
    known_types: ClassVar[frozenset[str]]  # a record of these types that does not decode is damaged, not just new
    record_type: type[Record]
    state_type: type[State]  # a Struct whose fields all have defaults

    def __init__(self, *roots: Path) -> None:
        self.roots = roots

    @abstractmethod
    def visit(self, record: Record, state: State, batch: Batch, source: Source) -> bool:
        """Add what the record says to the batch. Return whether it was part of a conversation that we can follow."""

    @abstractmethod
    def pause(self, state: State, batch: Batch) -> None:
        """The read ends here: report the totals of the turn in progress."""

    def folders(self) -> list[Path]:
        return list(self.roots)

    def sources(self) -> Iterator[Source]:
        waiting = list(map(str, reversed(self.folders())))
        while waiting:  # `os.walk` takes twice as long, and this is most of a sync that finds nothing new
            with contextlib.suppress(OSError):
                for entry in list(os.scandir(waiting.pop())):
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    elif source := self.source_at(entry.path):
                        yield source

    def source_at(self, path: str) -> Source | None:
        return file_source(path) if path.endswith(self.suffixes) else None

    def read(self, source: Source, cursor: bytes) -> Batch:
        if source.path.endswith(".zst"):
            return self._read_compressed(source)
        batch = Batch()
        with open(source.path, "rb", buffering=_BUFFER) as file:
            place = self._resume(file, cursor)
            file.seek(place.offset)
            self._read_lines(file, place, batch, source, BYTES_PER_READ)
            place.anchor = _anchor(file, place.offset)
        batch.cursor = msgspec.json.encode(place)
        return batch

    def _read_compressed(self, source: Source) -> Batch:
        """An archive no longer grows and cannot be entered midway, so it is streamed whole."""
        import io

        import zstandard

        batch = Batch()
        try:
            with open(source.path, "rb") as packed:
                stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
                file = io.BufferedReader(stream, _BUFFER)
                self._read_lines(file, _Cursor(self.state_type()), batch, source, float("inf"))
        except zstandard.ZstdError as error:
            raise unknown_format(str(error)) from error
        return batch

    def _resume(self, file: BinaryIO, cursor: bytes) -> _Cursor[State]:
        try:
            place: _Cursor[State] = msgspec.json.decode(cursor, type=_Cursor[self.state_type])  # type: ignore[name-defined]
        except msgspec.DecodeError:  # the first read, or another release's cursor: reading again adds nothing twice
            return _Cursor(self.state_type())
        return place if place.anchor == _anchor(file, place.offset) else _Cursor(self.state_type())

    def _read_lines(
        self, file: BinaryIO, place: _Cursor[State], batch: Batch, source: Source, allowance: float
    ) -> None:
        decoder, stop = msgspec.json.Decoder(self.record_type), place.offset + allowance
        while place.offset < stop and (line := file.readline(MAX_LINE)):
            size, complete = len(line), line.endswith(b"\n")
            while not complete and size % MAX_LINE == 0 and (rest := file.readline(MAX_LINE)):
                size, complete = size + len(rest), rest.endswith(b"\n")
            try:
                place.understood |= self.visit(decode_leniently(decoder, line), place.state, batch, source)
            except msgspec.ValidationError:
                if not complete:
                    break
                batch.damaged += self._is_known(line)
            except (ValueError, RecursionError):
                if not complete:  # still being written
                    break
                batch.damaged += not line.isspace()
            place.offset += size
            place.records += 1
        batch.more = place.offset >= stop
        if not place.understood and (batch.damaged or place.records >= _RECORDS_BEFORE_GIVING_UP):
            raise unknown_format(f"none of its {place.records} records is part of a conversation")
        self.pause(place.state, batch)

    def _is_known(self, line: bytes) -> bool:
        try:
            return str(decode_leniently(msgspec.json.Decoder(_Typed), line).type) in self.known_types
        except (ValueError, RecursionError):
            return True


def _anchor(file: BinaryIO, offset: int) -> str:
    start = max(0, offset - _ANCHOR)
    return digest(os.pread(file.fileno(), offset - start, start))
