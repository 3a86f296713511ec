"""Forecasts by a peer, in that peer's own environment.

python with_forecasters.py NAME HISTORY OUTPUT FREQUENCY SEASON HORIZON SECONDS
"""

import sys
import tempfile

import pandas as pd


def by_statsforecast(name: str, history: pd.DataFrame, frequency: str, season: int, horizon: int) -> pd.DataFrame:
    from statsforecast import StatsForecast, models

    forecaster = StatsForecast([getattr(models, name)(season_length=season)], frequency)
    found = forecaster.forecast(horizon, history, level=[80], id_col="series", time_col="date", target_col="value")
    return found[["series", "date", name, f"{name}-lo-80", f"{name}-hi-80"]]


def by_autogluon(history: pd.DataFrame, frequency: str, season: int, horizon: int, seconds: float) -> pd.DataFrame:
    """Its default models, less those that are pre-trained."""
    from autogluon.timeseries import TimeSeriesDataFrame, TimeSeriesPredictor

    frame = TimeSeriesDataFrame.from_data_frame(history, "series", "date")
    with tempfile.TemporaryDirectory() as folder:
        predictor = TimeSeriesPredictor(
            "value", prediction_length=horizon, freq=frequency, eval_metric="MASE", path=folder,
            eval_metric_seasonal_period=season,
        )  # fmt: skip
        predictor.fit(frame, time_limit=seconds, excluded_model_types=["Chronos", "Chronos2", "Toto", "Toto2"])
        return pd.DataFrame(predictor.predict(frame)[["0.5", "0.1", "0.9"]]).reset_index()


if __name__ == "__main__":
    name, source, output, frequency, season, horizon, seconds = sys.argv[1:]
    given = pd.read_csv(source, parse_dates=["date"]), frequency, int(season), int(horizon)
    forecasts = by_autogluon(*given, float(seconds)) if name == "AutoGluon" else by_statsforecast(name, *given)
    forecasts.to_csv(output, index=False)
