# RUN: %{python} %s %{source}
"""Checks that every include points to the same layer or an earlier one."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may use those of earlier rows, but not the others of its own row.
LAYERS = [
    ["Support"],
    ["Ops"],
    ["Runtime"],
    ["Formats", "Trace"],
    ["Dialect"],
    ["Transforms"],
    ["Conversion"],
    ["Codegen/CPU", "Codegen/GPU"],
    ["Pipelines"],
    ["JIT"],
    ["API"],
    ["Bindings/Python"],
]
ROW = {layer: row for row, layers in enumerate(LAYERS) for layer in layers}
WITHOUT_MLIR = {
    "Support",
    "Ops",
    "Runtime",
    "Formats",
    "Trace",
    "API",
    "Bindings/Python",
}
INCLUDE = re.compile(r'^\s*(?:#\s*)?include\s*["<]([^">]+)[">]', re.MULTILINE)


class Tree:
    """The sources under lib/ and include/latten/."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.headers = self.root / "include" / "latten"
        self.folders = [self.root / "lib", self.headers]
        self.umbrella = self.headers / "Latten.h"

    def sources(self) -> list[Path]:
        return sorted(
            path
            for folder in self.folders
            for path in folder.rglob("*")
            if path.suffix in {".cpp", ".h", ".td"} and path != self.umbrella
        )

    def layer(self, path: Path) -> str | None:
        if path == self.umbrella:
            return "API"
        for name in ROW:
            if any(path.is_relative_to(folder / name) for folder in self.folders):
                return name
        return None

    def includes(self, path: Path) -> Iterator[tuple[str, Path | None]]:
        """Each include as it is spelled, and its path if it is Latten's."""
        for name in INCLUDE.findall(path.read_text(encoding="utf-8")):
            beside = (path.parent / name).resolve()
            if name.startswith("latten/"):
                yield name, self.root / "include" / name
            else:
                yield name, beside if beside.is_file() else None

    def reachable(self, path: Path) -> set[str]:
        """Everything that `path` includes, directly or through Latten's headers."""
        names: set[str] = set()
        seen, pending = {path}, [path]
        while pending:
            for name, target in self.includes(pending.pop()):
                names.add(name)
                if target and target.is_file() and target not in seen:
                    seen.add(target)
                    pending.append(target)
        return names

    def foreign(self, path: Path, *projects: str) -> list[str]:
        prefixes = tuple(project + end for project in projects for end in ("/", "-c/"))
        return sorted(n for n in self.reachable(path) if n.startswith(prefixes))


def find_faults(tree: Tree) -> Iterator[tuple[Path, str]]:
    for path in tree.sources():
        layer = tree.layer(path)
        if layer is None:
            yield path, "belongs to no layer"
            continue
        for name, target in tree.includes(path):
            used = tree.layer(target) if target else None
            if used and used != layer and ROW[used] >= ROW[layer]:
                yield path, f"{layer} must not include {name}"
        if layer in WITHOUT_MLIR:
            for name in tree.foreign(path, "mlir"):
                yield path, f"{layer} must not see {name}"
    for name in tree.foreign(tree.umbrella, "llvm", "mlir"):
        yield tree.umbrella, f"users must not see {name}"


def main() -> int:
    tree = Tree(Path(sys.argv[1]))
    faults = list(find_faults(tree))
    for path, fault in faults:
        print(f"{path.relative_to(tree.root)}: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
