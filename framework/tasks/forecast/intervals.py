"""An interval round a forecast, from the errors on validation data (split conformal prediction)."""

from typing import Any

import numpy as np

COVERAGE = 0.8
_NORMAL = 1.28  # So many deviations either way hold that share of a normal distribution.


class Interval:
    """Half the interval's width, in units of a window's scale: `width * step ** growth` for each target.

    Until it is calibrated, it is as wide as the window's own values.
    """

    def __init__(self, targets: int) -> None:
        self.restore({"width": [_NORMAL] * targets, "growth": [0.0] * targets})

    def fit(self, examples: Any) -> None:
        """The training data says nothing about it."""

    def calibrate(self, errors: np.ndarray, windows: int) -> None:
        """Fit absolute errors (window, step, target), a sample of so many windows. NaN is unknown.

        A short series has too few windows for a quantile at each step, so the steps share one curve. The model
        was also chosen on these windows, so the fewer horizons they span, the more the interval is widened.
        """
        steps = np.arange(1, errors.shape[1] + 1)
        horizons = (windows + len(steps) - 1) / len(steps)
        for target, own in enumerate(np.ma.masked_invalid(errors).transpose(2, 0, 1)):
            typical = np.ma.log(np.ma.median(own, 0))
            if typical.count() > 1:
                slope = np.ma.polyfit(np.log(steps), typical, 1)[0]
                self.growth[target] = np.clip(slope, 0, 1) * horizons / (horizons + 1)
            if count := own.count():
                share = min(1, COVERAGE * (count + 1) / count)
                scores = (own / steps ** self.growth[target]).compressed()
                self.width[target] = np.quantile(scores, share, method="higher") * (1 + 1 / horizons) ** 0.5

    def half_widths(self, horizon: int) -> np.ndarray:
        """(step, target)."""
        return self.width * np.arange(1, horizon + 1)[:, None] ** self.growth

    def state(self) -> Any:
        """The curve of each target."""
        return {"width": self.width.tolist(), "growth": self.growth.tolist()}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.width, self.growth = np.array(state["width"], float), np.array(state["growth"], float)
