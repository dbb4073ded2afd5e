"""Published errors. They are offline errors, unless stated."""

import csv
from importlib import resources

# Means of 31 runs in the CEC 2025 competition, from Utility/CEC2025/SubmissionData.md in
# github.com/matejmoravec/EDOLAB-MATLAB.
INSTANCES = ("F2", "F5", "F8", "F9")
COMPETITION = {
    "spso-ap-ad": (1.402, 2.165, 5.612, 6.274),
    "amp-pso": (1.274, 2.167, 6.285, 4.183),
    "pspso": (2.584, 4.534, 5.910, 6.048),
    "acfpso": (1.607, 2.366, 6.991, 8.817),
}
# The offline error and the best error before change of EDOLAB's MATLAB programs on its Moving
# Peaks: means of 31 runs, from Results/*_MPB_202506*.xlsx in the same repository.
EDOLAB_MOVING_PEAKS = {"amp-de": (2.19, 0.94), "acfpso": (1.05, 0.49), "cpso": (3.93, 1.27)}
# Their best errors before change on the four instances. These are estimates, not published figures:
# each method's gap to GI-AMP-PSO in results/edolab of
# github.com/matejmoravec/dynamic-optimization-glicko2, plus that method's error in the competition.
EDOLAB_GMPB = {
    "amp-de": (1.6, 2.3, 3.7, 2.7),
    "ftmpso": (1.2, 1.5, 6.4, 8.6),
    "acfpso": (0.9, 1.9, 4.8, 7.8),
    "cpso": (2.2, 2.2, 12.5, 9.1),
}
BEST_ENTRIES = {
    "F1": 1.102,
    "F2": 1.274,
    "F3": 1.769,
    "F4": 1.962,
    "F5": 2.165,
    "F6": 1.85,
    "F7": 3.355,
    "F8": 5.612,
    "F9": 4.183,
    "F10": 16.376,
    "F11": 2.14,
    "F12": 4.093,
}  # The lowest mean of any entry.


def printed_errors():
    lines = (resources.files("driftswarm.study.papers") / "ladabpso.csv").read_text().splitlines()
    return {
        (row["method"], int(row["peaks"]), int(row["change_every"])): float(row["offline_error"])
        for row in csv.DictReader(line for line in lines if not line.startswith("#"))
    }
