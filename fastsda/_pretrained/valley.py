"""Moving the teacher's threshold to suit the target.

The reader learns on the source, and the change of domain pushes all the target's logits one way. A good
teacher parts two classes so well that their logits form two hills, and the threshold belongs midway.
"""

import numpy as np

_FEWEST_ROWS = 200

# In standard deviations. A mixture that is fitted to one class alone finds hills less than 2.5 apart.
_BLURRED, _DISTINCT = 2.7, 3.1


def shift_to_valley(logits: np.ndarray) -> np.ndarray:
    """What to add to the logits. It is zero unless there are two classes, and two distinct hills."""
    from sklearn.mixture import GaussianMixture

    if logits.shape[1] > 1 or len(logits) < _FEWEST_ROWS or not logits.min() < 0 < logits.max():
        return np.zeros(logits.shape[1])
    ends = np.percentile(logits, [10, 90], axis=0)
    mixture = GaussianMixture(2, covariance_type="tied", means_init=ends, random_state=0)
    low, high = np.sort(mixture.fit(logits).means_, axis=0)
    distance = (high - low) / np.sqrt(mixture.covariances_[0])
    return -(low + high) / 2 * np.interp(distance, [_BLURRED, _DISTINCT], [0, 1]) * (low < 0 < high)
