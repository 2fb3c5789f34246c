"""Write a target's first inputs.  Usage: seed.py TARGET DIR"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
CALLS = CHECKOUT / "conformance-tests" / "corpus"
PAYLOADS = CHECKOUT / "cli" / "tests" / "payloads"
DOCUMENTS = [
    "---\r\nname: é\r\ntags: [a, 'b']\r\n---\r\n# One\n\n**Status:** done\n\nTwo\n---\n- [x] a\n",
    "# A\n```sh\n# no\n```\n## B ##\n| k | v |\n|---|---|\n| 1 | [l](u) |\n<!-- c -->\n> - Key: v\n",
    'a: &x {b: [1, 2.5, ~]}\nc: *x\n<<: *x\n? d\n: |\n  text\ne: !!str "\\u00e9"\n',
    'on = 2027-01-02T03:04:05Z\n[a.b]\nc = [1, nan, {d = """e"""}]\n[[f]]\n',
    '{"a": [1, 1e9, null, "\\ud83d\\ude00"]}\n{"b": {}}\n',
]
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
            command: str = json.loads(line)["input"].get("command", "")
            yield re.sub(
                r"\.codearbiter/[\w.-]+", "a", command.replace(".codearbiter/decisions", "d")
            )


def seeds(target: str) -> list[str]:
    if target == "patch":
        return PATCHES
    if target == "document":
        return DOCUMENTS
    if target == "payload":
        return [path.read_text(encoding="utf-8") for path in sorted(PAYLOADS.rglob("*.json"))]
    if target == "code":
        quoted = re.compile(r"""(?:-[ce]|sed -i|awk) (["'])(.*)\1|<<'\w+'(\n)(.*)""", re.DOTALL)
        return [found[2] or found[4] for found in map(quoted.search, commands()) if found]
    return list(commands())


if __name__ == "__main__":
    for number, seed in enumerate(seeds(sys.argv[1])):
        Path(sys.argv[2], f"seed-{number}").write_text(seed or "", encoding="utf-8")
