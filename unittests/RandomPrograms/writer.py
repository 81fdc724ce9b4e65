"""Adds statements to a program, and keeps those that the reference can check."""

import itertools
import re

import numpy as np
from program import REJECTIONS, Prediction, Program


class Rejected(Exception):
    pass


class Writer:
    def __init__(self, rounds, most_elements):
        self.program, self.most_elements = Program(rounds, []), most_elements
        self.predictions = [Prediction(each) for each in rounds]
        self.numbers = itertools.count()

    @property
    def variables(self):
        """The names that are in use, oldest first."""
        return [n for n in self.predictions[0].names if re.fullmatch(r"v\d+", n)]

    def __getitem__(self, name):
        """The variable in the first round."""
        return self.predictions[0].names[name]

    def add(self, line):
        """Adds a statement that may change any state."""
        for number, prediction in enumerate(self.predictions):
            try:
                prediction.run(line)
            except REJECTIONS:
                if number or "+=" in line:
                    self.predictions = self.program.predict()
                raise Rejected from None
        self.program.lines.append(line)

    def define(self, expression):
        """Names the value of an expression that has no effects."""
        name = f"v{next(self.numbers)}"
        try:
            for prediction in self.predictions:
                prediction.run(f"{name} = {expression}")
                self.check_use(prediction.names[name], "uniform" in expression)
        except REJECTIONS:
            for prediction in self.predictions:
                prediction.names.pop(name, None)
            raise Rejected from None
        self.program.lines.append(f"{name} = {expression}")
        return name

    def check_use(self, value, is_random):
        if value.ndim > 8 or value.size > self.most_elements:
            raise ValueError("too large")
        values = value.values
        telling = values.find_tight() & ~np.isnan(values.low)
        if not is_random and 2 * np.count_nonzero(telling) < value.size:
            raise ValueError("most elements would show no fault")
