"""How often does a forecast's 95% interval hold the run that it predicts? By simulation.

    python benchmarks/forecast_coverage.py [--trials 200]

Each trial draws a true curve, makes 3 to 6 runs on it that double in size, with a scatter of 0.05% to 0.5% of the loss,
and predicts one more. The runs gain 1% to 15%. Only the first curve is the one that is fitted.
"""

import argparse

import numpy as np

from domainlm.forecasting.law import NoFit, Posterior

REACHES = (3, 10, 30)


def log_uniform(random, low, high):
    return np.exp(random.uniform(np.log(low), np.log(high)))


def fall(kind, random):
    """How far the loss has fallen by x tokens, in any unit. The largest run has x = 1."""
    onset, exponent = log_uniform(random, 0.003, 1), random.uniform(0.1, 0.7)
    bend, late = random.uniform(0.5, 1), log_uniform(random, 0.3, 3)
    return {
        "power law": lambda x: 1 - (1 + x / onset) ** -exponent,
        "logarithm": lambda x: np.log1p(x / onset),
        "slow bend": lambda x: 1 - 1 / (1 + (x / late) ** bend),
        "plateau": lambda x: 1 - np.exp(-x / late),
    }[kind]


def trial(kind, random):
    """Tokens, sizes and losses to fit, and the target and true loss at each reach."""
    steps, scatter = 2.0 ** -np.arange(random.integers(3, 7)), log_uniform(random, 0.0005, 0.005)
    gain, share, exponent = log_uniform(random, 0.01, 0.15), random.uniform(0.2, 0.6), random.uniform(0.15, 0.5)
    fallen, ones = fall("power law" if "size" in kind else kind, random), np.ones_like(steps)

    def loss(tokens, size):
        trained = 1 - gain * fallen(tokens) / fallen(1)
        luck = scatter * random.standard_normal(np.shape(tokens)) * (np.asarray(tokens) > 0)
        return (1 - share + share * size**-exponent) * trained * (1 + luck)

    if kind == "sizes":
        tokens, sizes, targets = ones, steps, [(1, reach) for reach in REACHES]
    elif kind == "sizes and tokens":
        tokens, sizes, targets = np.r_[steps, 0 * steps], np.r_[steps, steps], [(reach, reach) for reach in REACHES]
    else:
        tokens, sizes, targets = np.r_[steps, 0], np.r_[ones, 1], [(reach, 1) for reach in REACHES]
    return (tokens, sizes, loss(tokens, sizes)), [(target, loss(*target)) for target in targets]


def coverage(kind, trials):
    """For each reach, the share of intervals that held, and their median half-width as a share of the loss."""
    random, held, widths = np.random.default_rng(1), [], []
    while len(held) < trials:
        points, targets = trial(kind, random)
        try:
            posterior = Posterior(*points)
        except NoFit:
            continue
        pairs = [(posterior.predict(*target), true) for target, true in targets]
        held.append([interval.low <= true <= interval.high for interval, true in pairs])
        widths.append([(interval.high - interval.low) / 2 / true for interval, true in pairs])
    return np.mean(held, axis=0), np.median(widths, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials
    print(f"| True curve | {' | '.join(f'{reach}x' for reach in REACHES)} |\n|{' --- |' * (1 + len(REACHES))}")
    for kind in ("power law", "logarithm", "slow bend", "plateau", "sizes", "sizes and tokens"):
        cells = [f"{held:.0%} (±{width:.1%})" for held, width in zip(*coverage(kind, trials), strict=True)]
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
