"""The online tracker's constants.

Lengths are in dithers and values in units of the noise, unless a comment says otherwise, so none
of these depends on a plant's units. Their sizes were fitted on simulated plants.
"""

import math

# Sizes.
MOST_VARIABLES = 300  # Time and memory go with the square: 52 MB for the model here.
MOST_COUPLED = 6  # With more variables, cross terms cost more readings than they save.
MOST_OPTIONS = 16  # A longer list of choices is searched in its order.
SWEEPS = 30  # Of a projection. It needs few unless the planes nearly coincide.
LARGEST = 1e140  # A reading beyond this counts as missing, so that squares cannot overflow.

# The filters. Memories are in ticks, of a random walk and of a smooth drift, from quick to slow.
MEMORIES = [
    *[(math.inf, ticks) for ticks in (8, 18, 40, 90)],
    (400, 300),
    *[(ticks, math.inf) for ticks in (5, 16, 60)],
]
VELOCITY_MEMORY = 4.0  # A smooth drift keeps its course for this many memories.
SCORE_DECAY = 0.992  # A filter is judged on its last 125 forecasts or so,
SCORE_FLOOR = 12.0  # and is never so far behind that a few cannot restore it.
FREEDOM = 8.0  # Of the t distribution that judges them.
FIRST_SLOPE = 30.0  # The variance of a slope that is unknown,
FIRST_BEND = 0.08  # and of a curvature: about what a dither of the right size would meet.
BEND_OWN = 0.18  # The variance of one axis's own curvature, over that which all share.
BEND_AGEING = 0.0002  # The relative variance that curvature gains in a tick,
BEND_TRAVEL = 0.0045  # and in a dither of travel, since no plant is really quadratic.
CURVE_MEMORY = 25.0  # Those are for a filter with this memory, and more for a quicker one.
BEND_FLOOR = 0.001  # A squared curvature, so that flat ground can start to curve.
LONGEST_AGEING = 100.0  # Ticks. After a longer gap, the gradient is unknown anyway.

# The level's own drift, as a variance for a tick.
FIRST_LEVEL_DRIFT = 0.1
LEAST_LEVEL_DRIFT = 0.015  # Slow changes of level say little of the gradient in any case.
MOST_LEVEL_DRIFT = 300.0
LEVEL_ADAPTATION = 0.1  # It can grow tenfold in about 20 ticks.
RATE_SHARE = 0.1  # The rate's drift over the square of the level's. 1/4 would damp critically.
RATE_DECAY = 0.97

# Noise, and readings that are not to be believed. Errors are in standard deviations.
NOISE_RATE = 0.015
CALM, CALM_RATE = 0.2, 0.15  # Below this mean squared error, the noise is cut at this rate.
CALM_WEIGHT = 0.2  # Of the latest error in that mean.
CLIP = 2.8  # A larger error counts as this one (Huber's rule),
SURPRISE = 6.0  # and beyond this, it counts for ever less.
WINDOW = 5  # Readings that start a model: the fewest whose median withstands two false ones.
COLLAPSE = 15.0  # A window this much narrower than the noise occurs by chance once in 10^6.
FROZEN = 7.0  # A run of equal readings is a frozen sensor if its chance is below exp(-7).
FIRST_REPEAT_RATE, MOST_REPEAT_RATE = 0.3, 0.9  # So a run of 67 always is.
LEAST_REPEAT_RATE = 0.001  # And a single repeat never is.
REPEAT_WEIGHT = 0.03  # Of the latest reading, in the rate of repeats.
RESOLUTION_GROWTH = 1.01  # A meter's least step is slowly forgotten, in case its range changes.
SIGNAL = 3.5  # Standard errors that show the readings to depend on the setting,
SIGNAL_DOUBT = 15.0  # or twice as many after only this many readings.
LEVEL_SIGNAL = 2.0  # A change of level needs twice as many, since its own error is not counted.
SLOPE_SIGNAL = 0.4  # A slope needs only this share of them, as following it tests it.
CONFIRMATION = 10.0  # Readings without that, after a break, until it reports "holding",
PATIENCE = 250.0  # and ticks of holding until it is "lost".
FIRST_PATIENCE = 20.0  # The same before there is a model, when there is no place worth keeping.
WIDENING = 1.1  # Meanwhile the dither grows by this factor in a tick,
DOUBTFUL_GROWTH = 2.3  # to where its cost stands out of the noise.
SWEEP = 1.03  # Once it is lost, the dither goes through all sizes at this rate.
DEAD = 0.5  # A level that has shrunk to this share in a gap is a break, and no mere drift.
FLAT = 0.05  # A level that has made up less than this share of a break has not really moved.
NEAR = 30.0  # A trial further from the centre is not the model's business.

# A lagging sensor.
LAG_LEAST = 0.2  # A smaller share is within the estimate's error, and does no harm.
LAG_PRIOR = 18.0  # The information with which it starts from 0.
LAG_CLIP = 2.0  # No reading tells more than one with an effect of this size,
ECHO_CLIP = 5.0  # or of this, after a visit elsewhere.
LAG_MOST = 0.9
LAG_GATE = 3.0  # A larger error is a fall or a spike, and says nothing of lag.
LAG_KEPT = 0.6  # The share of the estimate that outlasts a break.
LAG_MEMORY = 0.995
LAG_WASHOUT = 0.3  # Only quick changes count, as slow ones are confused with the level's.
LAG_EVIDENCE = 1.5  # Log odds at which a lag of `dead_time` draws the estimate,
LAG_PULL = 0.05  # by this share in a tick,
LAG_STREAK = 0.3  # unless it is longer and its errors are this much correlated.

# Dead time that is not told. Evidence is in log odds.
LONGEST_DELAY = 20  # Ticks.
LAG_SHARES = (0.0, 0.45, 0.72, 0.88)  # Time constants of 0, 1.3, 3 and 8 ticks.
LAG_POWER = 0.4  # A lag weakens the dither's effect, and its slopes may make up for part of that.
HISTORY = 128  # Trials that are remembered, to go back to the best.
DELAY_WASHOUT = 0.5  # Slow changes are the level's, and show no delay.
DELAY_REACH = 10.0  # A longer move, such as a visit, counts as this.
DELAY_FIRST_SLOPE = 1.0  # The variance of a slope at first,
DELAY_DRIFT = 0.015  # that which all together gain in a tick,
DELAY_BEND = 1.2  # and the curvature's over a slope's.
DELAY_SURPRISE = 30.0  # A change this many times the usual is false, unless such changes persist.
DELAY_RATE = 0.05  # At which the errors' size is learned,
DELAY_CLIP = 6.0  # from errors of at most this many times it.
STREAK_RATE, STREAK_DAMPING = 0.05, 0.3  # Normalised least mean squares, for their correlation.
DELAY_FREEDOM = 3.0  # Heavy tails, since these small models often fit badly.
DELAY_DECAY, DELAY_FLOOR = 0.997, 30.0  # As for the filters' scores.
DELAY_EVIDENCE = 10.5  # For a delay of one tick,
PROMPT_EVIDENCE = 4.0  # and for going back to none,
DELAY_YOUTH = 12.0  # or twice as much after only this many readings, when the noise is ill known.
DELAY_ODDS = 0.01  # The prior odds of another delay, by which steps are shortened meanwhile.
PROOF = 4.5  # The evidence of an effect that ends probation,
PROBATION = 200.0  # or else this many readings, after which the level may well have moved.
PROBATION_RADIUS = 0.04  # Of the box, over the fourth root of the number of variables.
PROBATION_PACE = 0.2  # Of the stride, once it has had to go back.
PROBATION_MARGIN = 1.0  # Readings are far worse by this many ranges of the first ones.

# The dither. The first four are fractions of the box.
FIRST_DITHER = 0.012  # Safe on a sharp peak, and soon grown on a broad one.
WIDEST_DITHER = 0.15
FINEST_DITHER = 1e-5
FURTHEST = 0.25  # No variable is dithered by more,
EDGE_SHARE = 0.5  # or by more than this share of the way to a bound, where plants misbehave.
# A whole variable's dither, in cells. It moves a cell with about the square as its probability.
FIRST_CELLS, WIDEST_CELLS, FINEST_CELLS = 0.3, 0.5, 0.05
NEW_GROUND = 1.7  # On another hill, it starts within this factor of its first size.
BALANCE, BALANCE_POWER = 1.0, 0.12  # Its size over the centre's error: this / variables^power.
LEAST_COST, LEAST_COST_POWER = 0.16, 0.4  # Likewise its least bend, so that a change is felt.
FIRST_COST = 6.0  # That many times more, until it has been seen to have an effect.
# Errors added to the curvature, so that it stays small where that is unknown.
DITHER_CAUTION = 0.24
ADAPTATION = 0.11  # The share of the way to the wanted size that a tick covers,
GROWTH, SHRINKAGE = 0.027, 0.075  # within these rates,
SETBACK_GROWTH = 0.11  # or this one after a setback.
PURSUIT_GROWTH = 0.3  # Of a fine dither, while the optimum is beyond the trust radius.
STEEP = 1.5  # On a slope this clear, it grows half as fast, or it would outgrow the peak.
PINNED = 0.7  # Dithering by w away from a bound costs 0.4 w times the push, or bend / 2.
PIN_RATE = 0.2
LONGEST_HOLD = 6.0  # Limited steps towards one side of the centre.

# The centre's steps.
STEP_GAIN = 0.75  # The share of a Newton step.
CAUTION = 0.44  # Errors added to the curvature, as too little of it would overshoot.
STRIDE = 2.0  # The longest step, over the fourth root of the number of variables.
TRUST_RADIUS = 4.0  # How far the centre may be from the mean of the trials that read well,
FALLBACK_RATE = 0.3  # which is over about the last four.
LATE_GROWTH = 0.1  # Each tick of lateness slows the dither's growth by so much.
LATENESS_RATE = 0.1
DRIFT_RATE = 0.01  # `status` gives the drift over about the last 100 ticks.

# Setbacks.
SETBACK_MEMORY = 500.0  # Ticks for which a better level is remembered.
SETBACK_RATE = 0.1
SETBACK_STAKE = 0.15  # The share of a setback that the dither may cost,
SETBACK_THRESHOLD, MOST_STAKE = 2.0, 12.0  # from and to these multiples of its least cost.
SETBACK_TICKS = 35.0  # Enough for the dither to widen and the centre to follow it.
ESCAPE = 3.0  # A move that rewards the automaton,
BROAD = 0.06  # and a dither that does, as a fraction of the box.
SETBACK_REWARD, SETBACK_PENALTY = 0.7, 0.45  # One escape pays for several failures.

# Measured constraints, and cliffs.
BACK_OFF = 2.0  # Standard errors by which a trial stays inside a constraint.
CONSTRAINT_MEMORY = 30.0  # Ticks, of its gradient.
URGENT = 2  # Breaches in a row, after which a rough model must do. One may be noise.
URGENT_GROWTH = 2.0  # Of the dither at each of them, if it starts in breach.
FALL = 4.4  # An error that counts as a fall.
CLIFF_BACK_OFF = 2.0
CLIFF_EVIDENCE = 2.5  # Log odds, which take three or four falls on the same side.
MOST_EVIDENCE = 8.0  # So that a cliff which has gone is soon given up.
CLIFF_MEMORY = 400.0  # Ticks without a fall.
CLIFF_SLOPE, CLIFF_DRIFT = 1.0, 0.03  # The probit's first variance of slope; its level's drift;
CLIFF_TURN = 40.0  # and its gradient's memory.
CLIFF_MISS = 0.001  # The chance of no fall beyond the edge.
CLIFF_LEVEL = -1.5  # The centre is first supposed safe by this margin,
FIRST_RISK, FIRST_CHANCE = 0.3, 0.01  # with these probabilities of a fall, and of one by chance.
CHANCE_RATE = 0.01  # At which the rate of falls that are no cliff's is learned.
LONGEST_RETREAT = 15  # Falls in a row, after which they are not the cliff's.

# The edges of `constraints=`.
RULES = 8  # Repairs that are remembered, so that a corner shows all its sides,
RULE_MEMORY = 20  # and for how many trials.
LEAST_REPAIR = 1e-7  # Of the box. The direction of a shorter one is lost in rounding.

# Alternatives. Waits are in ticks.
DOUBT = 0.57  # A gap is measured again when its error may be this share of it.
LEAST_GAP = 0.7  # Any visit costs a reading that the model could have had.
LEAST_WAIT, LONGEST_WAIT = 3.0, 3000.0
LATEST = 30.0  # A visit that has no outcome after this long may be repeated.
PACE_RATE = 0.4
OWN_DECLINE = 0.35  # The share of the centre's decline that others are supposed to be spared.
SWING = 0.5  # The error that a swing in the centre's level adds to each gap, as a share.
SWITCH = 1.0  # Errors by which an option must be ahead,
LEAP = 1.4  # and a far point, which costs a new model.
OPTION_WAIT = 100.0  # Until an option's second visit.
OPTION_REST = 4.0  # The model gets at least this many readings between visits to options.

# Exploring. Gaps and costs are shares of the centre's height above the floor.
RIVALS = 24
RIVAL_RADIUS = 0.033  # Of the box, for each root of the number of variables.
ALLOWANCE = 0.007  # Earned in a tick,
RESERVE = 9.5  # saved up to this, for each root of the number of variables,
OVERDRAFT = 2.0  # and overdrawn by this for each variable, to finish a climb.
BAR_RANGE = 1.8  # A full reserve lowers the bar for a visit by exp(this).
TRANSIT_SHARE = 0.15  # Of the cost of steps on the way is counted, or one walk would end exploring.
LONGEST_WALK = 1000.0  # Steps, after which something must be in the way.
FLOOR_MARGIN = 0.5  # Of the span from the median to the upper octile of the readings.
LEAST_SHARE = 0.05  # The height of whatever is at the floor or below.
LEAST_RIVAL_GAP = 0.04
FIRST_WAIT = 900.0  # Until a point's second visit, for each unit of gap.
FIRST_TENURE, LEAST_TENURE = 500.0, 30.0  # Ticks between moves to a rival.
UNREST = 0.02  # The variance that every gap gains between two such moves,
CHANGE_DOUBT = 0.2  # and the error that it gains at `notify_change`.
RETURN_UNREST = 0.1  # What has been best tends to be so again, so its gap gains this much more,
RETURN_SHARE = 0.3  # and this share of its square.
FIRST_SAMPLES = 8.0  # New points without a wait, for each root of the number of variables.
NEW_WAIT, LONGEST_NEW_WAIT = 5.0, 250.0  # Then the wait grows, as a success gets less likely.
CANDIDATES = 12
NEW_COST = 0.3  # Added to the nearest rival's gap, to guess a candidate's.
REACH = 7.0  # The most gap that a climb is expected to close, for a stride of the whole box.
FIRST_STRIDE = 0.3  # Of the distance to known ground.
LEAST_STRIDE = 0.33  # Radii.
STRIDE_GROWTH, STRIDE_DECAY = 1.25, 0.5
OWN_HILL = 1.5  # Radii from the centre, at which a climb is seen to be on its hill.
