"""Makes a program smaller for as long as it shows the same kind of fault."""

import ast
import re

from modes import find_fault
from program import REJECTIONS, Program


def remove_name(lines, name):
    """Takes a variable out of each `del` and `read`."""
    for line in lines:
        if line.startswith(("del", "read")):
            line = re.sub(rf", {name}\b|\b{name}, ", "", line)
        if line != f"del {name}" and not re.fullmatch(r"read\(\d+\)", line):
            yield line


def edit_line(program, number):
    """Yields versions of the program without a line, or with a simpler one."""
    before, (line, *after) = program.lines[:number], program.lines[number:]
    assignment = re.fullmatch(r"(v\d+) = (.*)", line)
    if not assignment:
        yield before + after
        if line.startswith("read"):
            for name in re.findall(r"v\d+", line):
                yield [*before, *remove_name([line], name), *after]
        return
    name, expression = assignment.groups()
    yield [*before, *remove_name(after, name)]
    if not re.fullmatch(r"data\([^v]*\)", expression) or expression.count("(") > 2:
        prefix = Program(program.rounds, [*before, line]).predict()
        values = [prediction.names[name] for prediction in prefix]
        # One entry for each round, since the shape may change.
        shapes = {each.numbers.seed: each.names[name].shape for each in prefix}
        shape = values[0].shape if len(set(shapes.values())) == 1 else f"{shapes}[seed]"
        leaf = ", leaf=True" * values[0].requires_grad
        for kind in "whole", "real":
            simple = f"data({1000 + int(name[1:])}, '{values[0].dtype}', {shape}, '{kind}'{leaf})"
            if not expression.startswith(simple[:10]):
                yield [*before, f"{name} = {simple}", *after]
    for part in ast.walk(ast.parse(expression, mode="eval").body):
        text = (
            ast.get_source_segment(expression, part)
            if isinstance(part, ast.expr)
            else ""
        )
        if (
            re.fullmatch(r"v\d+|(lt\.|data).*\)|.* [-+*@] .*", text)
            and text != expression
        ):
            yield [*before, f"{name} = {text}", *after]


def shrink(program, mode, message):
    kind = message.partition(":")[0]
    modes = ["fused", mode] if kind == "bits" else [mode]

    def adopt(candidates):
        nonlocal program, message
        for candidate in candidates:
            try:
                predictions = candidate.predict()
            except (*REJECTIONS, NameError, AttributeError):
                continue
            fault = find_fault(candidate, predictions, modes)
            if fault and fault[1].partition(":")[0] == kind:
                program, message = candidate, fault[1]
                return True
        return False

    previous = None
    while program != previous:
        previous = program
        for number in reversed(range(len(program.rounds))):
            rounds = program.rounds[:number] + program.rounds[number + 1 :]
            adopt([Program(rounds, program.lines)] * bool(rounds))
        for number in reversed(range(len(program.lines))):
            if number < len(program.lines):
                adopt(
                    Program(program.rounds, lines)
                    for lines in edit_line(program, number)
                )
    return program, message
