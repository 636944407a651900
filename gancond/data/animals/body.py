"""An articulated quadruped made of ellipsoids. Its keypoints and parts are annotated here, once, for every species.

It faces along x, with y up and its left side towards z.
"""

from dataclasses import astuple, dataclass

import numpy as np

from gancond.data.raycast import Ellipsoid, unit

LEGS = ("left_front", "right_front", "left_back", "right_back")
KEYPOINTS = (
    *("left_eye", "right_eye", "nose", "withers", "tail_base"),
    *(f"{leg}_{joint}" for leg in LEGS for joint in ("elbow", "knee", "paw")),
)
PARTS = ("background", "head", "torso", "legs", "tail")
PIECES = ("torso", "neck", "head", "eye", "tail", *LEGS)
PART_OF_PIECE = np.array([2, 2, 1, 1, 4, 3, 3, 3, 3])


@dataclass(frozen=True)
class Build:
    """Proportions, in units of about half a torso."""

    length: float
    girth: float
    leg: float
    thickness: float
    neck: float
    neck_rise: float
    head: float
    muzzle: float
    ear: float
    tail: float

    def varied(self, rng: np.random.Generator, spread: float) -> "Build":
        """Another individual: each proportion differs by up to the share ``spread``."""
        return Build(*(value * rng.uniform(1 - spread, 1 + spread) for value in astuple(self)))


SPECIES = {
    "horse": Build(0.85, 0.42, 1.15, 0.10, 0.85, 0.75, 0.21, 0.62, 0.10, 0.95),
    "tiger": Build(1.00, 0.38, 0.80, 0.13, 0.45, 0.30, 0.28, 0.36, 0.09, 1.15),
    "giraffe": Build(0.65, 0.40, 1.60, 0.08, 1.70, 1.10, 0.17, 0.52, 0.11, 0.70),
    "elephant": Build(0.80, 0.68, 0.90, 0.23, 0.35, 0.30, 0.44, 1.00, 0.40, 0.70),
    "pig": Build(0.75, 0.52, 0.48, 0.11, 0.25, 0.10, 0.36, 0.52, 0.16, 0.25),
}


@dataclass(frozen=True)
class Pose:
    """Angles in radians. ``swing`` and ``bend`` have one for each of ``LEGS``."""

    swing: np.ndarray
    bend: np.ndarray
    nod: float
    turn: float
    tail: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Pose":
        return cls(rng.uniform(-0.55, 0.55, 4), rng.uniform(0, 1, 4), *rng.uniform((-0.8, -0.5, 0), (0.3, 0.5, 1)))

    def walking(self, phase: float, stride: float) -> "Pose":
        """This pose's head and tail, on legs at ``phase`` of a four-beat walk."""
        beats = 2 * np.pi * (phase + np.array([0.25, 0.75, 0, 0.5]))
        return Pose(stride * np.sin(beats), 2 * stride * np.cos(beats).clip(0), self.nod, self.turn, self.tail)


@dataclass(frozen=True)
class Body:
    solids: list[Ellipsoid]
    pieces: np.ndarray  #: For each solid, an index into ``PIECES``.
    keypoints: np.ndarray  #: (keypoints, 3), in the order of ``KEYPOINTS``.
    depths: np.ndarray  #: How far inside the skin each keypoint may lie and still count as visible.


def _heading(rise: float, turn: float = 0.0) -> np.ndarray:
    return np.array([np.cos(rise) * np.cos(turn), np.sin(rise), np.cos(rise) * np.sin(turn)])


def _limb(start: np.ndarray, end: np.ndarray, radius: float) -> Ellipsoid:
    """It overshoots both ends, so that limbs meet without a waist."""
    along = unit(end - start)
    across = unit(np.array([-along[1], along[0], 0.0]))
    reach = 0.56 * np.linalg.norm(end - start) + 0.6 * radius
    return Ellipsoid((start + end) / 2, (reach, radius, radius), np.stack([along, across, np.cross(along, across)]))


def assemble(b: Build, pose: Pose) -> Body:
    """The solids and keypoints of one animal in one pose."""
    chest, rump = np.array([0.62 * b.length, 0.03, 0]), np.array([-0.62 * b.length, 0.03, 0])
    collar, up = chest + (0.1, 0.3 * b.girth, 0), np.array([0, 1.0, 0])
    skull = collar + (b.neck + 0.2 * b.girth) * _heading(b.neck_rise + pose.nod, pose.turn)
    nose = skull + b.muzzle * _heading(0.5 * pose.nod - 0.55, pose.turn)
    left = np.array([-np.sin(pose.turn), 0, np.cos(pose.turn)])
    eyes = [skull + 0.92 * b.head * unit(side * left + 0.7 * unit(nose - skull) + 0.6 * up) for side in (1, -1)]
    ears = [skull + (b.head + 0.3 * b.ear) * unit(side * left + 0.2 / b.ear * up) for side in (1, -1)]
    dock = rump + 0.92 * b.girth * _heading(2.5)
    bow = dock + b.tail / 2 * _heading(4.1 - pose.tail)
    pieces = {
        "torso": [_limb(rump, chest, b.girth), *(Ellipsoid(end, [0.92 * b.girth] * 3) for end in (chest, rump))],
        "neck": [_limb(collar, skull, 0.85 * min(b.head * 1.2, b.girth))],
        "head": [
            Ellipsoid(skull, [b.head] * 3),
            _limb(skull, skull + 0.85 * (nose - skull), 0.62 * b.head),
            *(Ellipsoid(ear, (0.7 * b.ear, 1.3 * b.ear, 0.5 * b.ear)) for ear in ears),
        ],
        "eye": [Ellipsoid(eye, [0.05] * 3) for eye in eyes],
        "tail": [_limb(dock, bow, 0.06), _limb(bow, bow + b.tail / 2 * _heading(4.5 - 1.3 * pose.tail), 0.07)],
    }
    joints = []
    for index, (leg, swing, bend) in enumerate(zip(LEGS, pose.swing, pose.bend, strict=True)):
        front = index < 2
        top = (chest if front else rump) + (0, -0.1 * b.girth, (-1) ** index * 0.58 * b.girth)
        elbow = top + 0.8 * b.girth * _heading(0.6 * swing - np.pi / 2)
        # A front leg folds backwards at its knee, and a back leg forwards at its hock.
        knee = elbow + b.leg / 2 * _heading(swing + (0.4 * bend if front else -0.3 - 0.3 * bend) - np.pi / 2)
        paw = knee + b.leg / 2 * _heading(swing + (-bend if front else 0.4 * bend) - np.pi / 2)
        pieces[leg] = [
            _limb(top, elbow, 1.7 * b.thickness),
            _limb(elbow, knee, 1.15 * b.thickness),
            _limb(knee, paw, 0.85 * b.thickness),
            Ellipsoid(paw, np.array([1.2, 0.8, 1.0]) * b.thickness),
        ]
        joints += [elbow, knee, paw]
    return Body(
        [solid for name in PIECES for solid in pieces[name]],
        np.array([index for index, name in enumerate(PIECES) for _ in pieces[name]]),
        np.array([*eyes, nose, chest + 0.9 * b.girth * up, dock, *joints]),
        np.array([0.1, 0.1, 0.3, 0.35, 0.3, *np.tile([2.6, 2.2, 2.2], 4) * b.thickness]),
    )
