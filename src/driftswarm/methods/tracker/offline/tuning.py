"""Every number that shapes the offline tracker, with its reason.

None has the objective's units. Values are measured in what the tracker learns from the run:

- a *shift* is how far a summit moves in a change, and *volatility* is how much its value changes;
- *jitter* is the usual difference of two readings of one point;
- *relief* is how much worse than the best a random point is;
- a climber's *gain* is how much it may have left to gain, and its *radius* how far off that is;
- the *lag* is how many points are proposed while one is out.

Lengths are fractions of a side of the box, or of its diagonal where that is said. A percentage is
the rise in error when the rule is taken away: see `docs/tracker-offline.md` for the method.
"""

# Floating point.
FINEST_RADIUS = 1e-10  # Below this, a finite difference is lost in the coordinates' rounding.
VALUE_ROUNDING = 4e-16  # Two units in the last place: the jitter of an exact objective.

# Memory.
MOST_JOBS = 128  # A job has about three points out, so this serves some hundreds of workers.
JOB_COORDINATES = 2**20  # 8 MB for the jobs' points. With many variables, there are fewer jobs,
FEWEST_JOBS = 4  # but each has more points out.
MOST_ROWS = 32  # In one round. A gradient of more variables takes several.
MOST_HINTED = 4  # Scouts from hints at one time, so that a flood of told points is sifted.
MOST_EARLIER = 16  # Hints from a warm start. Each costs a climb.

# Running means, in samples: long enough to be steady, and short enough to follow a new regime.
SHIFT_MEMORY = RELIEF_MEMORY = 20
VOLATILITY_MEMORY = 40  # Heights vary more than the lengths of moves do.
JITTER_MEMORY = 32
SHIFTS_KEPT = 12  # For their lower quartile: a few changes' worth.
INTERVALS_KEPT = 9  # Their median survives four missed or false jumps.
LAG_MEMORY = 16.0
NO_LAG = 1e-3  # A mean that has faded to this is 0.
OUTLIER = 3.0  # A lone sample counts as at most this many means, so that a jump is not jitter.

# Sharing the evaluations.
LEAST_EXPLORING = 0.23  # Of all, or noise makes everything else look urgent: 16% on noisy GMPB.
MOST_EXPLORING_DEBT = 50.0  # For each variable. The urgent work after a change fits in this.
UPKEEP_SHARE = 0.35  # Of those that nothing urgent needs. The rest go to scouts.
MOST_UPKEEP_CREDIT = 200.0  # For each variable, so that a calm spell cannot starve scouts later.
# A scout's evaluation is worth NOVELTY / (explored + NOVELTY_DELAY * variables) volatilities, as
# new summits grow rarer, plus LEAST_WORTH / variables, as known ones get lost.
NOVELTY, NOVELTY_DELAY, LEAST_WORTH = 18.0, 100.0, 1e-3
JITTER_WORTH = 0.1  # Improvements below this share of the jitter cannot be seen: 10% under noise.
LINE_COST, RING_COST = 1.5, 5.0  # Evaluations for each variable that a gain takes: 5% in 2-D.
CLIMBS_PER_LOOK = 0.3  # Most looks show that no climb is needed, so they go first: 13% on GMPB F8.
GAIN_ERROR = 0.7  # The standard error of a gain, as a share of it.
LEAST_GAIN = 1e-4  # In volatilities. Upkeep polishes the leader to this: 55% on 1-D GMPB.
# Drift, and a change that spares the sentinel, show no jump. So values expire, after so many
# evaluations for each variable and one more: a few rings under jitter, and else seldom.
JITTERY_LIFETIME, EXACT_LIFETIME = 30.0, 1000.0

# Upkeep. A summit's blur is the variance of its place, in squared shifts.
DISPLACED = 0.2  # With less blur, the next change will undo the work anyway.
MOST_BLUR = 4.0  # Beyond two shifts, a summit's chance to lead matters more than its blur.
ABSENCE_BLUR = 0.1  # For each epoch unseen, so that summits are read even if none seems to move.
HORIZON = 2.0  # Changes ahead within which a summit might take the lead: 4% over all.
LEAST_NEED = 0.007  # Blur times that chance, below which scouts do better: 30% on GMPB F2.
LEAST_CHANCE = 1.5e-4  # Of leading, so that no summit is left for good: 1% over all.

# Summits and their changes.
FIRST_SHIFT = 0.02  # These two stand until a change has been measured.
FIRST_VOLATILITY = 0.05  # In reliefs.
SHIFT_OVER_QUARTILE = 1.15  # The most that the shift can be, over the moves' lower quartile.
# The widest that an unexplained move makes the next visit, in diagonals: later, and on the first.
MOST_UNEXPLAINED, FIRST_UNEXPLAINED = 0.07, 0.05
MOST_GAIN = 2.0  # In volatilities. A ring that promises more is believed only up to a former value.
ABSORBED = 0.7  # A climber with a better summit within this share of its radius is on that hill.
SAME_HILL = 2.0  # Shifts from a summit within which a point belongs to it.
REGAINED = 0.5  # A summit tells of the change once its radius is under this share of the move.
SLIGHT_MOVE = 0.5  # In radii. After less, the heading and the stalls still hold: 24% under noise.
STALLS_KEPT = 0.7  # The share of them that holds: 15% under noise.
ARRIVAL_ERROR = 0.5  # In gains: the error of a summit judged from one reading. 11% on 2-D GMPB.
WIDEST = 0.25  # Of any radius, in diagonals. A wider ring would lie on the walls.

# Readings under jitter, in jitters.
AGREEMENT = 2.5  # Readings this near a level are averaged into it: 15% under strong noise.
MOST_READINGS = 10  # That a level averages, so that it can follow a drift.
CAUTION = 2.5  # Added to a single reading, so that luck does not make it the best.
LOYALTY = 3.0  # By which the best climber's newer level may be worse, and still replace its older.

# The automata of the moves. A failed line is wasted whole, so it weighs more than a good one.
LINE_REWARD, LINE_PENALTY = 0.05, 0.15
LEAST_PROBABILITY = 0.02  # The ground may change, so neither move is ever given up.
DISTRUST, DISTRUST_KEPT = 0.8, 0.95  # Added when a restart frees the leader; kept at each change.
TOO_NOISY = 0.04  # Jitter over gain, beyond which differences say nothing.

# The line move.
NUDGE = 1e-3  # A difference's step, in radii: short enough for the tip of a cone.
NOISY_NUDGE = 20.0  # It grows until it shows this many jitters (30% under noise),
WIDEST_NUDGE = 0.25  # but stays well inside the radius.
STEEP = 0.3  # A chord under this share of the promised slope is flat.
FLAT_ROUNDS = 2  # One flat chord may straddle the summit. This many mean rugged ground.
BACKTRACK, EXTENSION = 0.1, 2.0  # The usual safeguards on a parabola's low point.
BRACKETED_TRIALS = 3  # After these, a new gradient gains more than another trial would.
MOST_TRIALS = 6  # Without a bracket. They reach 32 radii.
FASTEST_SHRINK = 0.2  # Of the radius, against the step just taken: a gradient is never exact.
LIKELY_GAIN = 0.5  # Of slope times radius: what is left on a parabola.

# The ring move. Its sizes were tuned on GMPB and DynPORTAL.
FULL_RING, MOST_PAIRS = 5, 15  # Pairs. Up to a full ring there is one for each variable,
PAIRS_GROWTH = 0.3  # and beyond it they grow by this power of the variables.
GREED = 2.0  # The best point weighs exp(GREED) times the median, as ripples mislead mostly below.
# Each step goes this share of the way to the visit's best point, so as not to lose it.
ELITISM = 0.1
MEDIAN_SAMPLE = 6  # Fewer values have no useful median.
SPREAD_PER_LEAD = 0.63  # A deviation, over the lead of the best of ten normal values on the median.
STRIDE = 0.95  # The centre's step, in radii, over a power of the variables,
STRIDE_DECAY = 0.35  # which make the pull less sure.
STRIDE_1D = 0.4  # There the ring's best point is taken too, so the step looks between.
TARGET_SUCCESS = 0.39  # The radius holds when this share of the ring beats the centre.
TARGET_SUCCESS_1D = 0.48  # On a slope one of the two always does: 33% on 1-D GMPB.
PACE, PACE_DECAY = 3.3, 0.7  # Of the radius's changes, which a longer climb needs slower.
PERSISTENCE = 0.7  # Of the heading, from one move to the next.
HEADING_GROWTH = 0.06  # A steady heading means a long way to go: 56% on GMPB F10.
RING_CURVATURE = 0.5  # The share of the ring's mean rise that counts against a gain: 17% on F8.
FAINT = 2.0  # A ring whose values span fewer jitters has seen only noise: 30% under noise.
FAINT_GROWTH = 1.2  # It then widens, until the slope shows.
STALL_DAMPING = 0.3  # Each such ring shortens the steps, to average the noise: 25% under noise.
FAILED_SHRINK = 0.5  # Of a ring that found nowhere to go.

# Cooling: a scout's rings. Ripples hold a radius that follows success, or collapse it too soon.
COOLING_PAIRS_GROWTH = 0.85  # Its rings are fuller, as far ground is rougher.
COOLING_STRIDE = 1.55  # It has far to go.
COOLING_TARGET, COOLING_HEADING = 0.8, 0.3  # Only a steady heading can hold its radius.
# The pace for each pair falls by this power of the variables, as ripples take more averaging.
COOLING_PACE, COOLING_DECAY, FASTEST_COOLING = 3.35, 2.5, 0.45
COOLING_WIDTH, COOLING_HASTE = 0.05, 0.4  # In diagonals. Narrower, the hill is chosen: it hurries.
GREATEST_FALL, GREATEST_RISE = 0.9, 0.5  # Of the radius's logarithm, in one move.

# Scouts. Their lengths are in diagonals.
SEEDS = 4  # Enough to favour high ground, and few enough to leave low hills their chance.
RUGGED_SEEDS = 16  # So many more where lines always fail.
REMOTENESS = 0.5  # A seed's promise is this power of the empty volume round it, over its rank.
FIRST_SEEDS = 16  # Until there is a leader, any good point is worth having.
SCOUT_RADIUS, SCOUT_RADIUS_RANGE = 0.076, 2.0  # The first radius is drawn, as hills vary in width.
CAPTURED = 0.4  # A scout with this share left of its way to a known summit is bound for it.
RING_CAPTURED = 0.53  # Rings are dearer, so they give up sooner.
ARRIVED = 0.0018  # The radius of a scout that has found a summit: about a third of a usual shift.
SCOUT_MOVES = 15.0  # For each variable: a scout that takes more is on a ridge, and stops.
SCOUT_STALLS = 3.0  # One that sees only noise so often has arrived too: 10% on noisy GMPB.

# Hints: x0, a warm start, a point told with `at`, or a best point that no climber explains.
HINT_RADIUS = 0.004  # In diagonals. It starts narrow, as a radius grows quickly on a slope,
HINT_ARRIVED = 1e-4  # and it ends narrower still, as its hill may be a needle.
FAR_MOVED = 0.02  # In diagonals. A point measured farther from its plan was not merely rounded.
EARLIER_APART = 0.1  # In diagonals. Nearer points of a warm start are taken for one hill.
UNEXPLAINED, UNEXPLAINED_GAINS = 0.05, 2.0  # Its lead, in volatilities plus gains: 1% over all.

# Restarts of CMA-ES.
LEAST_RESTART_SHARE = 0.06  # Of all evaluations: the price of noticing a ridge.
RESTART_REWARD, RESTART_PENALTY = 0.3, 0.1  # Success is rare, and then worth following up.
RESTART_RADIUS, RESTART_RADIUS_RANGE = 0.07, 300.0  # In shifts: from a ridge's width to a ripple's.
ASIDE_SHARE, ASIDE_WIDTH = 0.5, 0.3  # Runs that start one width aside, and how much narrower.
RUNS_BEHIND, RUNS_KEPT = 0.4, 0.5  # Runs that a summit waits for each volatility; kept at a change.
HOPELESS = 7.0  # A run ends when it trails by this many spreads of its values.
# These three are in volatilities.
SETTLED = 0.02  # A leader with more left to gain is still climbing, more cheaply: 9% on 2-D GMPB.
NOTABLE = 0.01  # A smaller lead is mere polish, and earns no reward.
NEGLIGIBLE = 1e-3  # A run ends when its values spread less.

# Detecting changes. Gaps are in proposals.
TOLERANCE = 3.3  # In jitters, which makes 3 deviations. Two readings in a row beyond it are a jump.
CALIBRATION = 4  # Repeats that give a first jitter.
STEADY_STREAK = 6  # Equal repeats that show the noise to be gone.
JITTERY_GAP = 24  # Probes then take 4% of the evaluations.
PROBES_PER_POST = 8  # Under jitter, moving the sentinel costs a reading, so it moves this seldom.
CALM_GAP = 12.0  # The longest gap is this, plus the root of the time between jumps.
PROBE_COST = 0.12  # Scales the gaps about a likely jump: a probe's cost against a delay's.
INTERVALS_TO_TRUST = 3  # With fewer, their deviation says nothing,
FIRST_DEVIATION = 0.1  # and is taken to be this share of the interval.
# A schedule is punctual if it deviates by less than PUNCTUAL plus the lag, and that is under
# PUNCTUAL_SHARE of its period. Within ON_TIME deviations of a jump, every point is then a probe,
# so that the first trial after it is a good one: 225% on one peak that moves every 500.
PUNCTUAL, PUNCTUAL_SHARE, ON_TIME = 2.0, 0.02, 4.0

# Many points in flight.
LAGGING_GAP = 1.5  # In lags. Probes are this far apart, so that few repeat one that is out,
CLOSING_GAP = 0.5  # but they close in on a likely jump, by this share of the time left.
# A stale summit's move goes out with its look, which saves a round trip and may waste the move.
LEADER_HASTE, RIVAL_HASTE = 0.5, 2.0  # The lag, for each variable, beyond which that pays.
FLANKING_LAG = 3.0  # Beyond this lag, an urgent line tries three distances at once,
FLANK = 1.5  # in this ratio.
# A point is sent again once later ones have overtaken it by so many times the usual number.
PATIENCE, SCOUT_PATIENCE = 8.0, 32.0  # With log-normal run times, under 1% are sent twice.
RARE_LOSSES = 0.05  # Of the rounds. Late points that are taken for lost make fewer.
MOST_REPEATS = 2  # A point that is lost a third time probably brings its worker down.
