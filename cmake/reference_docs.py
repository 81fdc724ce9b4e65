"""Writes docs/dialect.md and docs/passes.md from the TableGen records.

mlir-tblgen gives each op some 30 lines, most of them the same for all. This
keeps the summary, syntax and description, and lists ops of one syntax together.
"""

import argparse
import difflib
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include" / "latten"
NOTICE = "<!-- Generated from the .td files by the target latten-update-docs. -->"
OP = re.compile(
    r"`(?P<name>[\w.]+)`.*?\n\n_(?P<summary>[^\n]*)_\n\n"
    r"Syntax:\n\n```\noperation ::= `[\w.]+` (?P<syntax>.*?)\n```\n"
    r"(?P<description>.*?)(?:^(?:Traits:|Interfaces:|Effects:|####)|\Z)",
    re.DOTALL | re.MULTILINE,
)


@dataclass
class TableGen:
    program: str
    mlir_headers: list[str]

    def run(self, source: Path, *flags: str) -> str:
        """The generated Markdown, without its first line, which is a notice."""
        includes = [f"-I{path}" for path in [HEADERS.parent, *self.mlir_headers]]
        command = [self.program, *includes, *flags, str(source)]
        text = subprocess.check_output(command, encoding="utf-8")
        return text.partition("\n")[2].strip()


def describe_ops(text: str) -> list[str]:
    families: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for section in re.split(r"^### ", text, flags=re.MULTILINE)[1:]:
        op = OP.match(section)
        if not op:
            sys.exit(f"an op needs a summary and a syntax: {section.split()[0]}")
        syntax = " ".join(op["syntax"].split())
        families[syntax, op["description"].strip()].append((op["name"], op["summary"]))

    tables, singles = [], []
    for (syntax, description), ops in families.items():
        if len(ops) == 1:
            name, summary = ops[0]
            grammar = f"```\n`{name}` {syntax}\n```"
            singles += [f"### `{name}`", f"{summary}.", grammar, description]
        else:
            rows = [f"| `{name}` | {summary} |" for name, summary in ops]
            table = "\n".join(["| Op | Result |", "|---|---|", *rows])
            tables += [f"```\nop-name {syntax}\n```", description, table]
    return ["## Ops that share a syntax", *tables, "## Other ops", *singles]


def describe_dialect(tablegen: TableGen) -> list[str]:
    source = HEADERS / "Dialect" / "LazyOps.td"
    text = tablegen.run(source, "-gen-dialect-doc", "-dialect=lazy")
    introduction, _, rest = text.partition("[TOC]")
    ops, heading, types = rest.partition("## Types")
    return [introduction.strip(), *describe_ops(ops), heading + types]


def describe_passes(tablegen: TableGen) -> list[str]:
    blocks = ["# Passes", "[tools.md](tools.md) shows how to run passes and pipelines."]
    order = ["Transforms", "Codegen", "Conversion"]
    for layer in order:
        sources = (HEADERS / layer).rglob("Passes.td")
        for source in sorted(sources, key=lambda path: path.parent):
            text = tablegen.run(source, "-gen-pass-doc")
            blocks.append(f"## `lib/{source.parent.relative_to(HEADERS)}`")
            blocks.append(text.replace("### `-", "### `--"))
    return blocks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only show what is stale")
    parser.add_argument("tblgen", help="the mlir-tblgen program")
    parser.add_argument("mlir_headers", nargs="+", help="MLIR's include folders")
    arguments = parser.parse_args()
    tablegen = TableGen(arguments.tblgen, arguments.mlir_headers)

    status = 0
    for name, describe in [("dialect", describe_dialect), ("passes", describe_passes)]:
        page = ROOT / "docs" / f"{name}.md"
        text = "\n\n".join(filter(None, [NOTICE, *describe(tablegen)])) + "\n"
        if not arguments.check:
            page.write_text(text, encoding="utf-8")
        elif text != (old := page.read_text(encoding="utf-8")):
            diff = difflib.unified_diff(old.splitlines(True), text.splitlines(True))
            print(f"{page} is stale; build the target latten-update-docs")
            sys.stdout.writelines(diff)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
