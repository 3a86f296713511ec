"""ETS and Theta, which statsmodels fits to one series at a time.

Each is fitted on the steps before the first forecast, and then follows the later ones with the same parameters. Its
state after each step is enough to forecast from there.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from framework.data.fields.series import carried_forward

STATE = ("level", "slope", "damping", "seasonal", "multiplies")
_FEWEST_STEPS = 10


def fitted_steps(season: int) -> int:
    """The most steps that a method is fitted on."""
    return max(300, 12 * season)


def states(method: str, values: np.ndarray, first: int, season: int) -> np.ndarray:
    """(step, state) from one season before step `first` on, with the parameters that suit the steps before it.

    A history that is too short or too regular to fit is continued with its last value.
    """
    start = max(min(int(np.argmax(~np.isnan(values))), first), first - fitted_steps(season))
    return _states(method, carried_forward(values[None, :, None])[0, start:, 0].tobytes(), first - start, season)


@lru_cache(2048)  # A refit, and each trial of a sweep, scores the same steps again.
def _states(method: str, content: bytes, first: int, season: int) -> np.ndarray:
    values = np.frombuffer(content)
    found = _stacked(np.append(np.zeros(season), values)[first:], 0, 1, 0, False)
    history = values[:first]
    if first < _FEWEST_STEPS or not np.ptp(history):
        return found
    unit, positive = abs(history).mean(), bool(history.min() > 0)
    values = (np.maximum(values, 0.1 * history.min()) if positive else values) / unit
    period = season if first >= max(2 * season, _FEWEST_STEPS + season) else 1
    with warnings.catch_warnings(), suppress(ValueError, np.linalg.LinAlgError):
        fitted = METHODS[method](values, first, period, positive)
        fitted[:, :2] *= unit
        fitted[:, 3] *= np.where(fitted[:, 4], 1, unit)
        fitted = np.pad(fitted, ((season - period, 0), (0, 0)), "edge")
        found = np.where(np.isfinite(fitted).all(1, keepdims=True), fitted, found)
    return found


def _stacked(*state: np.ndarray | float) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*state)).astype(float)


def _ets(values: np.ndarray, first: int, period: int, positive: bool) -> np.ndarray:
    """A damped trend. The errors and the season multiply it if all values are positive."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    warnings.simplefilter("ignore")  # Only now, because the import adds filters of its own.
    kind = "mul" if positive else "add"
    form = {"error": kind, "trend": "add", "damped_trend": True}
    form |= {"seasonal": kind, "seasonal_periods": period} if period > 1 else {}
    bounds = {"smoothing_trend": (1e-4, 0.1)}  # A quicker trend chases the season, and ruins all but the next step.
    model = ETSModel(values[:first], initialization_method="heuristic", bounds=bounds, **form)
    parameters = model.fit(disp=False, return_params=True)
    start = {"initial_level": model.initial_level, "initial_trend": model.initial_trend}
    start |= {"initial_seasonal": model.initial_seasonal} if period > 1 else {}
    path = ETSModel(values, initialization_method="known", **start, **form).smooth(parameters, return_raw=True)[1]
    seasonal = path[:, 2] if period > 1 else 0
    damping = parameters[model.param_names.index("damping_trend")]
    return _stacked(path[:, 0], path[:, 1], damping, seasonal, positive and period > 1)[first - period :]


def _theta(values: np.ndarray, first: int, period: int, positive: bool) -> np.ndarray:
    """Simple exponential smoothing with half the linear trend, less any season (Hyndman and Billah, 2003)."""
    from scipy.signal import lfilter
    from statsmodels.tsa.forecasting.theta import ThetaModel

    warnings.simplefilter("ignore")
    model = ThetaModel(values[:first], period=period, deseasonalize=period > 1, method="mul" if positive else "add")
    fitted = model.fit()
    parts, alpha = fitted.forecast_components(period), fitted.params["alpha"]
    slope, level = fitted.params["b0"] / 2, parts["ses"].iloc[0]
    seasonal, later = np.resize(parts["seasonal"].to_numpy(), period + len(values) - first), values[first:]
    adjusted = later / seasonal[period:] if positive else later - seasonal[period:]
    followed = lfilter([alpha], [1, alpha - 1], adjusted, zi=[(1 - alpha) * level])[0] if len(later) else later
    levels = np.append(np.full(period, level), followed) + parts["trend"].iloc[0] / 2 - slope
    return _stacked(levels, slope, 1, seasonal, positive)


METHODS: dict[str, Callable[[np.ndarray, int, int, bool], np.ndarray]] = {"ets": _ets, "theta": _theta}


def extrapolated(recent: np.ndarray, horizon: int) -> np.ndarray:
    """Forecasts (window, step, target) from the last season's states, (window, step, target, state)."""
    level, slope, damping, _, multiplies = np.moveaxis(recent[:, -1:], -1, 0)
    seasonal = recent[..., STATE.index("seasonal")][:, np.arange(horizon) % recent.shape[1]]
    trend = level + slope * damping.repeat(horizon, 1).cumprod(1).cumsum(1)
    return np.where(multiplies, trend * seasonal, trend + seasonal)
