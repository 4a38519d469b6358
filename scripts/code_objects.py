"""Reads AMD code objects through comgr: what their kernels need, and their instructions."""

import ctypes
import re
from collections.abc import Iterable
from ctypes import byref, c_size_t, c_uint64
from pathlib import Path
from typing import NamedTuple

SOURCE, EXECUTABLE = 1, 8
DISASSEMBLE = 12


class Resources(NamedTuple):
    vectors: int
    scalars: int
    scalar_spills: int  # to lanes of vector registers, not to memory
    shared_bytes: int
    scratch_bytes: int  # of a lane, for spills and for arrays that are not in registers

    @staticmethod
    def most(many: Iterable["Resources"]) -> "Resources":
        return Resources(*map(max, zip(Resources(0, 0, 0, 0, 0), *many, strict=True)))


KEYS = (
    ".vgpr_count",
    ".sgpr_count",
    ".sgpr_spill_count",
    ".group_segment_fixed_size",
    ".private_segment_fixed_size",
)


class Comgr:
    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library.absolute()))

    def call(self, name: str, *arguments: object) -> None:
        if status := self.library[f"amd_comgr_{name}"](*arguments):
            raise RuntimeError(f"amd_comgr_{name} gave status {status}")

    def get(self, name: str, *arguments: object) -> c_uint64:
        """What a function stores through its last argument."""
        result = c_uint64()
        self.call(name, *arguments, byref(result))
        return result

    def read(self, name: str, handle: c_uint64) -> str:
        """From a function that first states the size."""
        size = c_size_t()
        self.call(name, handle, byref(size), None)
        buffer = ctypes.create_string_buffer(size.value)
        self.call(name, handle, byref(size), buffer)
        return buffer.value.decode()

    def text(self, node: c_uint64, key: str) -> str:
        value = self.get("metadata_lookup", node, key.encode())
        text = self.read("get_metadata_string", value)
        self.call("destroy_metadata", value)
        return text

    def load(self, path: Path) -> c_uint64:
        code, data = path.read_bytes(), self.get("create_data", EXECUTABLE)
        self.call("set_data", data, c_size_t(len(code)), code)
        self.call("set_data_name", data, path.name.encode())
        return data

    def resources(self, path: Path) -> dict[str, Resources]:
        """By symbol."""
        data = self.load(path)
        root = self.get("get_data_metadata", data)
        listed = self.get("metadata_lookup", root, b"amdhsa.kernels")
        count = self.get("get_metadata_list_size", listed).value
        kernels = [self.get("index_list_metadata", listed, c_size_t(k)) for k in range(count)]
        found = {
            self.text(kernel, ".name"): Resources(*(int(self.text(kernel, key)) for key in KEYS))
            for kernel in kernels
        }
        for node in [*kernels, listed, root]:
            self.call("destroy_metadata", node)
        self.call("release_data", data)
        return found

    def instructions(self, path: Path, target: str) -> dict[str, list[str]]:
        """By symbol."""
        data, action = self.load(path), self.get("create_action_info")
        inputs, outputs = self.get("create_data_set"), self.get("create_data_set")
        self.call("data_set_add", inputs, data)
        self.call("action_info_set_isa_name", action, f"amdgcn-amd-amdhsa--{target}".encode())
        self.call("do_action", DISASSEMBLE, action, inputs, outputs)
        source = self.get("action_data_get_data", outputs, SOURCE, c_size_t(0))
        _, *parts = re.split(r"^(\w+):$", self.read("get_data", source), flags=re.MULTILINE)
        for each in (source, data):
            self.call("release_data", each)
        for each in (inputs, outputs):
            self.call("destroy_data_set", each)
        self.call("destroy_action_info", action)
        return {
            symbol: [line.partition("//")[0].strip() for line in text.splitlines()]
            for symbol, text in zip(parts[::2], parts[1::2], strict=True)
        }
