"""What every notebook shares: checked parameters, a folder of its own, and ``metrics.json``."""

from gancond.runs.parameters import Checked, Count, ParameterError, Parameters, Preset, resolve_preset
from gancond.runs.run import Run

__all__ = ["Checked", "Count", "ParameterError", "Parameters", "Preset", "Run", "resolve_preset"]
