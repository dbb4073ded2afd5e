"""Problems with constraints, for `constraints.py`.

The g problems are those of the CEC 2006 competition. Each problem gives its bounds, its cost,
its inequalities (at most 0), its equalities (0) and its best known value.
"""

from math import exp, pi, prod, sin, sqrt

import driftswarm as ds


def vessel_cost(shell, head, r, length):
    shell, head = shell / 16, head / 16
    walls = 0.6224 * shell * r * length + 1.7781 * head * r**2
    return walls + 3.1661 * shell**2 * length + 19.84 * shell**2 * r


def vessel_limits(shell, head, r, length):
    volume = pi * r**2 * length + 4 / 3 * pi * r**3
    return [0.0193 * r - shell / 16, 0.00954 * r - head / 16, 1296000 - volume]


def beam_limits(h, weld, t, b):
    load, span, young, shear = 6000, 14, 30e6, 12e6
    direct, squared = load / (sqrt(2) * h * weld), ((h + t) / 2) ** 2
    radius, inertia = sqrt(weld**2 / 4 + squared), 2 * sqrt(2) * h * weld * (weld**2 / 12 + squared)
    twist = load * (span + weld / 2) * radius / inertia
    buckling = 4.013 * young * t * b**3 / 6 / span**2 * (1 - t / 2 / span * sqrt(young / 4 / shear))
    return [
        sqrt(direct**2 + direct * twist * weld / radius + twist**2) - 13600,
        6 * load * span / (b * t**2) - 30000,
        h - b,
        0.125 - h,
        4 * load * span**3 / (young * t**3 * b) - 0.25,
        load - buckling,
    ]


def spring_limits(d, coil, turns):
    return [
        1 - coil**3 * turns / (71785 * d**4),
        (4 * coil**2 - d * coil) / (12566 * (coil * d**3 - d**4)) + 1 / (5108 * d**2) - 1,
        1 - 140.45 * d / (coil**2 * turns),
        (d + coil) / 1.5 - 1,
    ]


def reducer_cost(b, m, z, l1, l2, d1, d2):
    gears = 0.7854 * b * m**2 * (3.3333 * z**2 + 14.9334 * z - 43.0934)
    gears -= 1.508 * b * (d1**2 + d2**2)
    return gears + 7.4777 * (d1**3 + d2**3) + 0.7854 * (l1 * d1**2 + l2 * d2**2)


def reducer_limits(b, m, z, l1, l2, d1, d2):
    ratios = [
        27 / (b * m**2 * z),
        397.5 / (b * m**2 * z**2),
        1.93 * l1**3 / (m * z * d1**4),
        1.93 * l2**3 / (m * z * d2**4),
        sqrt((745 * l1 / (m * z)) ** 2 + 16.9e6) / (110 * d1**3),
        sqrt((745 * l2 / (m * z)) ** 2 + 157.5e6) / (85 * d2**3),
        m * z / 40,
        5 * m / b,
        b / (12 * m),
        (1.5 * d1 + 1.9) / l1,
        (1.1 * d2 + 1.9) / l2,
    ]
    return [ratio - 1 for ratio in ratios]


def g01_limits(a, b, c, d, e, f, g, h, i, j, k, m, n):
    sums = [2 * (a + b) + j + k - 10, 2 * (a + c) + j + m - 10, 2 * (b + c) + k + m - 10]
    caps = [j - 8 * a, k - 8 * b, m - 8 * c]
    return [*sums, *caps, j - 2 * d - e, k - 2 * f - g, m - 2 * h - i]


def g05_balances(a, b, c, d):
    return [
        1000 * (sin(-c - 0.25) + sin(-d - 0.25)) + 894.8 - a,
        1000 * (sin(c - 0.25) + sin(c - d - 0.25)) + 894.8 - b,
        1000 * (sin(d - 0.25) + sin(d - c - 0.25)) + 1294.8,
    ]


def g10_limits(a, b, c, d, e, f, g, h):
    return [
        0.0025 * (d + f) - 1,
        0.0025 * (e + g - d) - 1,
        0.01 * (h - e) - 1,
        833.33252 * d + 100 * a - a * f - 83333.333,
        1250 * (e - d) + b * (d - g),
        1250000 + c * (e - h) - 2500 * e,
    ]


PROBLEMS = {
    "pressure vessel": (
        [ds.Integer(1, 99)] * 2 + [(10, 200)] * 2, vessel_cost, vessel_limits, None, 6059.714335,
    ),
    "welded beam": (
        [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)],
        lambda h, weld, t, b: 1.10471 * h**2 * weld + 0.04811 * t * b * (14 + weld),
        beam_limits, None, 1.7248523086,
    ),
    "spring": (
        [(0.05, 2), (0.25, 1.3), (2, 15)],
        lambda d, coil, turns: (turns + 2) * coil * d**2,
        spring_limits, None, 0.0126652328,
    ),
    "speed reducer": (
        [(2.6, 3.6), (0.7, 0.8), ds.Integer(17, 28), (7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5, 5.5)],
        reducer_cost, reducer_limits, None, 2994.471066,
    ),
    "g01": (
        [(0, 1)] * 9 + [(0, 100)] * 3 + [(0, 1)],
        lambda *x: 5 * sum(v - v * v for v in x[:4]) - sum(x[4:]),
        g01_limits, None, -15,
    ),
    "g03": (
        [(0, 1)] * 10,
        lambda *x: -(10**5) * prod(x),
        None, lambda *x: sum(v * v for v in x) - 1, -1,
    ),
    "g05": (
        [(0, 1200)] * 2 + [(-0.55, 0.55)] * 2,
        lambda a, b, c, d: 3 * a + 1e-6 * a**3 + 2 * b + 2e-6 / 3 * b**3,
        lambda a, b, c, d: [c - d - 0.55, d - c - 0.55], g05_balances, 5126.49811,
    ),
    "g06": (
        [(13, 100), (0, 100)],
        lambda a, b: (a - 10) ** 3 + (b - 20) ** 3,
        lambda a, b: [100 - (a - 5) ** 2 - (b - 5) ** 2, (a - 6) ** 2 + (b - 5) ** 2 - 82.81],
        None, -6961.813876,
    ),
    "g10": (
        [(100, 10000)] + [(1000, 10000)] * 2 + [(10, 1000)] * 5,
        lambda *x: sum(x[:3]),
        g10_limits, None, 7049.248021,
    ),
    "g13": (
        [(-2.3, 2.3)] * 2 + [(-3.2, 3.2)] * 3,
        lambda *x: exp(prod(x)),
        None,
        lambda a, b, c, d, e: [a * a + b * b + c * c + d * d + e * e - 10, b * c - 5 * d * e,
                               a**3 + b**3 + 1],
        0.0539498478,
    ),
}  # fmt: skip
