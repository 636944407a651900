"""The physics of linear polarisation. Tensors hold a pixel's intensities or Stokes vector on their last axis."""

from gancond.optics.constraints import calibration_loss, cone_loss, project, project_cone, proximal_loss, violations
from gancond.optics.mosaic import demosaic, parse_layout
from gancond.optics.rounding import quantise
from gancond.optics.stokes import ANGLES, angle, angle_gap, calibration, degree, to_intensities, to_stokes
from gancond.optics.symmetry import mirror, turn

__all__ = [
    "ANGLES",
    "angle",
    "angle_gap",
    "calibration",
    "calibration_loss",
    "cone_loss",
    "degree",
    "demosaic",
    "mirror",
    "parse_layout",
    "project",
    "project_cone",
    "proximal_loss",
    "quantise",
    "to_intensities",
    "to_stokes",
    "turn",
    "violations",
]
