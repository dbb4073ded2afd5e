"""Plots of results."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes


def plot_history(history: dict[str, Any], nfev: int, label: str, ax: Axes | None) -> Axes:
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    evaluations, values = history["nfev"], history["fun"]
    if len(values):
        evaluations, values = np.append(evaluations, nfev), np.append(values, values[-1])
    ax.step(evaluations, values, where="post", label=label)
    positive = values[values > 0]
    if len(positive) and values.min() >= 0 and positive.max() > 100 * positive.min():
        ax.set_yscale("log")
    ax.set(xlabel="evaluations", ylabel="best value")
    return ax
