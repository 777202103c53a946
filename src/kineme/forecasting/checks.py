"""Whether a forecaster can answer what it was asked."""

import numpy as np

from kineme.errors import KinemeError, require_count


def horizons_within(horizon: int | None, max_horizon: int, pace: float = 1.0) -> np.ndarray:
    """1 to `horizon`, or to the longest that was trained, at `pace` of its frames to one."""
    require_count("horizon", horizon)
    if (horizon or 1) > (longest := int(max_horizon / pace + 1e-9)):
        raise KinemeError(
            f"horizon is {horizon or 1}, but the model was trained with max_horizon {max_horizon}"
            + (f", which is {longest} frames at this rate" if pace != 1 else "")
        )
    return np.arange(1, (horizon or longest) + 1)
