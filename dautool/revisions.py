"""Files as they were in a git revision."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from dautool.diagnostics import error
from dautool.files import StrPath


@dataclass(frozen=True)
class Revision:
    name: str
    commit: str
    root: Path
    outside: list[str] = field(default_factory=list)
    """The files that were asked for and lie outside the repository, so that they have no earlier version."""

    @classmethod
    def find(cls, name: str, near: StrPath) -> Revision:
        """The revision of the repository that holds the file `near`."""
        try:
            root = Path(os.fsdecode(_git(Path(near).absolute().parent, "rev-parse", "--show-toplevel")).rstrip("\n"))
            commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except (OSError, ValueError, subprocess.CalledProcessError) as fault:
            said = fault.stderr.decode(errors="replace").strip() if hasattr(fault, "stderr") else fault
            advice = f"git: {said}; in CI, a shallow checkout has to fetch the revision first"
            raise error("unknown-revision", f"`{name}` is neither a file nor a git revision", None, advice) from None
        return cls(name, commit.decode().strip(), root.resolve())

    def read(self, path: StrPath) -> bytes | None:
        """The contents of a path of the working tree, or `None` if it is outside the repository."""
        place = Path(path).absolute().parent.resolve() / Path(path).name
        if not place.is_relative_to(self.root):
            self.outside.append(os.fspath(path))
            return None
        wanted = os.fsencode(f"{self.commit}:{place.relative_to(self.root).as_posix()}\n")
        header, _, rest = _git(self.root, "cat-file", "--batch", "--follow-symlinks", given=wanted).partition(b"\n")
        if header.split()[1:2] != [b"blob"]:
            raise FileNotFoundError("it is not in the old revision")
        return rest[:-1]


def _git(folder: Path, *words: str, given: bytes = b"") -> bytes:
    return subprocess.run(["git", "-C", folder, *words], input=given, capture_output=True, check=True).stdout
