"""Checks the manual's links and anchors, the source paths that it names, and every mention of a page in the code."""

import re
import subprocess
import sys
from pathlib import Path

FILES = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], text=True).splitlines()
TOP_DIRECTORIES = "|".join({re.escape(name.split("/")[0]) for name in FILES if "/" in name})


def prose(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def exists(base: Path, target: str) -> bool:
    name, _, anchor = target.partition("#")
    path = base.parent / name if name else base
    if not anchor or not path.exists():
        return path.exists()
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)


faults = []
for file in filter(Path.is_file, map(Path, FILES)):
    text = file.read_text(errors="replace")
    from_root = re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", text)
    if file.suffix == ".md":
        from_root += re.findall(rf"`((?:{TOP_DIRECTORIES})/[a-z0-9_./-]*)[` ]", text)
        links = re.findall(r"\]\((?!http)(.*?)\)", prose(file))
        faults += [f"{file}: {link}" for link in links if not exists(file, link)]
    faults += [f"{file}: {path}" for path in from_root if not exists(Path("README.md"), path)]
sys.exit("\n".join(f"{fault} does not exist" for fault in faults) or None)
