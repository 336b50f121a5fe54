"""`python -m tests.frozen.record` adds what is new to the promises. It never changes or removes one."""

import json
import shutil
import tempfile
from contextlib import chdir

from tests.frozen.corpus import RELEASES, commands, run
from tests.frozen.surface import PROMISED, surface


def record(release):
    if not (release / "files/stored").exists():
        with chdir(release / "files"):
            for command in commands(release / "storing.txt"):
                assert run(command)["exit"] in (0, 1, 3), command
    path = release / "results.json"
    results = json.loads(path.read_text("utf-8")) if path.exists() else {}
    for command in (command for command in commands(release / "commands.txt") if command not in results):
        with tempfile.TemporaryDirectory() as folder, chdir(shutil.copytree(release / "files", f"{folder}/files")):
            results[command] = run(command)
    rows = [json.dumps({command: result}, ensure_ascii=False)[1:-1] for command, result in results.items()]
    path.write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8", newline="")


if __name__ == "__main__":
    record(RELEASES[-1])
    promised = PROMISED.read_text("utf-8").splitlines() if PROMISED.exists() else []
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(surface().union(promised))), "utf-8", newline="")
