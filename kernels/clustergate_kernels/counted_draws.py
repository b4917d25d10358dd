"""T* in single precision, from counts of how often each resample draws each cluster."""

import numpy as np
from numpy.typing import NDArray

from clustergate_kernels.compiling import Floats, rough_kernel

CLUSTERS_AT_ONCE = 4
Singles = NDArray[np.float32]


@rough_kernel
def studentize_counts(counts: NDArray[np.uint8], e: Singles, n: Singles, found: Floats) -> None:
    """Put Σe / √Σ(e − shift·n)² in `found` (T, B), or NaN where rounding could spoil it.

    `counts` is (T, G, B), for T tiles of B resamples, and G is a multiple of `CLUSTERS_AT_ONCE`.
    No residual `e` (G,) or size `n` (G,) is beyond ±1.
    """
    width = counts.shape[2]
    sums = np.empty((5, width), np.float32)
    sum_e, sum_n, sum_ee, sum_en, sum_nn = sums[0], sums[1], sums[2], sums[3], sums[4]
    for tile in range(len(counts)):
        sums[:] = 0
        for g in range(0, len(e), CLUSTERS_AT_ONCE):
            e0, e1, e2, e3 = e[g], e[g + 1], e[g + 2], e[g + 3]
            n0, n1, n2, n3 = n[g], n[g + 1], n[g + 2], n[g + 3]
            ee0, ee1, ee2, ee3 = e0 * e0, e1 * e1, e2 * e2, e3 * e3
            en0, en1, en2, en3 = e0 * n0, e1 * n1, e2 * n2, e3 * n3
            nn0, nn1, nn2, nn3 = n0 * n0, n1 * n1, n2 * n2, n3 * n3
            c0, c1 = counts[tile, g], counts[tile, g + 1]
            c2, c3 = counts[tile, g + 2], counts[tile, g + 3]
            # The processor takes several resamples at a time.
            for r in range(width):
                w0, w1 = np.float32(c0[r]), np.float32(c1[r])
                w2, w3 = np.float32(c2[r]), np.float32(c3[r])
                sum_e[r] += w0 * e0 + w1 * e1 + w2 * e2 + w3 * e3
                sum_n[r] += w0 * n0 + w1 * n1 + w2 * n2 + w3 * n3
                sum_ee[r] += w0 * ee0 + w1 * ee1 + w2 * ee2 + w3 * ee3
                sum_en[r] += w0 * en0 + w1 * en1 + w2 * en2 + w3 * en3
                sum_nn[r] += w0 * nn0 + w1 * nn1 + w2 * nn2 + w3 * nn3
        row = found[tile]
        for r in range(width):
            shift = np.float64(sum_e[r]) / sum_n[r]
            added = sum_ee[r] + shift * shift * sum_nn[r]
            squares = added - 2 * shift * sum_en[r]
            is_sound = (squares > 0.1 * added) & (sum_ee[r] > 1e-20) & (sum_nn[r] > 1e-20)
            row[r] = sum_e[r] / np.sqrt(squares) if is_sound else np.nan
