"""The chance that a weighted sum of independent exponentials is positive, without sampling.

With cumulant function K(s) = −Σ c·log(1 − s·b), the chance is the integral of exp(K(s))/s along a
contour right of zero, over 2πi. The contour used is the path of steepest descent through the
saddle of φ(s) = K(s) − log s. On it φ falls as v²/2 and the integrand never oscillates, so a few
trapezoid steps in v give six digits for one term or millions, however skewed.
"""

import math

from clustergate_kernels.compiling import Floats, helper, kernel

_STEP = 0.75
_MOST_ITERATIONS = 200


@kernel
def log_chance_positive(slopes: Floats, counts: Floats) -> float:
    """log P(Σ b·W > 0), for slopes b (D,) and independent W ~ Gamma(counts) (D,).

    `slopes` is overwritten.
    """
    largest, smallest, mean, variance = 0.0, 0.0, 0.0, 0.0
    for j in range(len(slopes)):
        largest = slopes[j] if slopes[j] > largest else largest
        smallest = slopes[j] if slopes[j] < smallest else smallest
    if largest == 0.0:
        return -math.inf
    if smallest == 0.0:
        return 0.0
    for j in range(len(slopes)):
        slopes[j] /= largest
        mean += counts[j] * slopes[j]
        variance += counts[j] * slopes[j] * slopes[j]

    saddle, curvature = _saddle(slopes, counts, mean, variance)
    log_height = -math.log(saddle)
    for j in range(len(slopes)):
        log_height -= counts[j] * math.log1p(-saddle * slopes[j])
        # From here on φ(saddle + z) − φ(saddle) = −Σ c·log(1 − z·slope) − log(1 + z/saddle).
        slopes[j] /= 1.0 - saddle * slopes[j]
    return log_height + math.log(_path_integral(slopes, counts, saddle, curvature) / math.pi)


@helper
def _saddle(slopes: Floats, counts: Floats, mean: float, variance: float) -> tuple[float, float]:
    """The root of φ′ in (0, 1), for a largest slope of 1, and φ″ there."""
    low, high = 0.0, 1.0
    root = math.sqrt(mean * mean + 4.0 * variance)
    s = (root - mean) / (2.0 * variance) if mean < 0.0 else 2.0 / (root + mean)
    s = s if s < 0.7 else 0.7
    for _ in range(_MOST_ITERATIONS):
        first, second = -1.0 / s, 1.0 / (s * s)
        for j in range(len(slopes)):
            tilted = slopes[j] / (1.0 - s * slopes[j])
            first += counts[j] * tilted
            second += counts[j] * tilted * tilted
        low, high = (s, high) if first < 0.0 else (low, s)
        s -= first / second
        if first * first < 1e-12 * second:
            break
        if not low < s < high:
            s = 0.5 * (low + high)
    return s, second


@helper
def _path_integral(slopes: Floats, counts: Floats, saddle: float, curvature: float) -> float:
    """∫ v·exp(−v²/2)·Im z(v) dv, where φ has fallen by v²/2 at saddle + z(v)."""
    z, velocity = 0j, 1j / math.sqrt(curvature)
    total, v = 0.0, 0.0
    for _ in range(_MOST_ITERATIONS):
        v += _STEP
        step = _STEP * velocity
        for _ in range(_MOST_ITERATIONS):
            while (z + step).imag <= 0.0:
                step *= 0.5
            z += step
            fall, gradient = _fall(slopes, counts, saddle, z)
            residual = fall + 0.5 * v * v
            step = -residual / gradient
            # Points far down the path weigh little, and need less precision.
            if abs(residual) < 2e-4 * v * v * v:
                break
        z += step
        velocity = -v / gradient
        term = _STEP * v * math.exp(-0.5 * v * v) * z.imag
        total += term
        if not term > 2e-5 * total:
            break
    return total


@helper
def _fall(slopes: Floats, counts: Floats, saddle: float, z: complex) -> tuple[complex, complex]:
    """φ(saddle + z) − φ(saddle), and φ′ there."""
    fall, gradient = -_log(1.0 + z / saddle), -1.0 / (saddle + z)
    reach = abs(z)
    product, turned = 1.0 + 0j, 0.0
    for j in range(len(slopes)):
        real, imaginary = 1.0 - z.real * slopes[j], -z.imag * slopes[j]
        share = counts[j] * slopes[j] / (real * real + imaginary * imaginary)
        gradient += complex(share * real, -share * imaginary)
        # A factor within `turn` < 1 of one has an angle under turn·π/2. So while the turns add up
        # to less than two, one logarithm of the product serves them all, on the right branch.
        turn = reach * abs(slopes[j])
        if counts[j] != 1.0 or turn > 0.95:
            fall -= counts[j] * _log(complex(real, imaginary))
            continue
        if turned + turn > 1.9:
            fall -= _log(product)
            product, turned = 1.0 + 0j, 0.0
        product *= complex(real, imaginary)
        turned += turn
    return fall - _log(product), gradient


@helper
def _log(z: complex) -> complex:
    return complex(0.5 * math.log(z.real * z.real + z.imag * z.imag), math.atan2(z.imag, z.real))
