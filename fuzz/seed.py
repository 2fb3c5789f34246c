"""Write a target's first inputs, made from the corpus of calls.  Usage: seed.py TARGET DIR"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

CALLS = Path(__file__).resolve().parent.parent / "conformance-tests" / "corpus"
PATCHES = [
    "*** Begin Patch\n*** Update File: a\n*** Move to: c\n@@ one\n-two\n+2\n*** End of File\n",
    "*** Begin Patch\n*** Add File: n\n+x\n*** Delete File: d/b\n*** End Patch\n",
    "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n\\ No newline at end of file\n",
    "diff --git a/a b/c\nsimilarity index 100%\nrename from a\nrename to c\n",
    "diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+x\n",
]


def commands() -> Iterator[str]:
    """Each command, with the names of the fuzzed repository."""
    for path in sorted(CALLS.glob("*.jsonl")):
        for line in path.read_text(encoding="utf-8").splitlines():
            command: str = json.loads(line)["input"]["command"]
            yield re.sub(
                r"\.codearbiter/[\w.-]+", "a", command.replace(".codearbiter/decisions", "d")
            )


def seeds(target: str) -> list[str]:
    if target == "patch":
        return PATCHES
    if target == "code":
        quoted = re.compile(r"""(?:-[ce]|sed -i|awk) (["'])(.*)\1|<<'\w+'(\n)(.*)""", re.DOTALL)
        return [found[2] or found[4] for found in map(quoted.search, commands()) if found]
    return list(commands())


if __name__ == "__main__":
    for number, seed in enumerate(seeds(sys.argv[1])):
        Path(sys.argv[2], f"seed-{number}").write_text(seed or "", encoding="utf-8")
