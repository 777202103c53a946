"""Whether a forecaster can answer what it was asked."""

import numpy as np

from kineme.errors import KinemeError, require_count


def horizons_within(horizon: int | None, max_horizon: int) -> np.ndarray:
    """1 to `horizon`, or to the longest that was trained."""
    require_count("horizon", horizon)
    if horizon is not None and horizon > max_horizon:
        raise KinemeError(
            f"horizon is {horizon}, but the model was trained with max_horizon {max_horizon}"
        )
    return np.arange(1, (horizon or max_horizon) + 1)
