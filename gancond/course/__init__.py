"""Handing out and grading the assignments. Students need only :func:`expect`, which does not need nbgrader."""

from gancond.course.checks import expect

__all__ = ["expect"]
