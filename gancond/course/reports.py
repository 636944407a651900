"""The table of grades, and a page of feedback for each student. Neither holds a test or a solution."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Template

from gancond.course.marking import Mark
from gancond.course.submissions import Submission

_PAGE = Template(
    """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>{{ assignment }}: {{ r.submission.student }}</title>
<style>body { font-family: sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em }
td, th { padding: .4em .8em; text-align: left; vertical-align: top; border-top: 1px solid grey }
table { border-collapse: collapse } td:last-child { white-space: pre-wrap; overflow-wrap: anywhere }</style>
<h1>{{ assignment }}: {{ r.submission.student }}</h1>
<p>Status: <b>{{ r.submission.status }}</b>. {{ r.submission.notes | join(" ") }}</p>
{% if r.marks %}<p>Marked so far: <b>{{ "%g" % r.points }}</b> of {{ "%g" % (r.most - r.to_read) }}.
{% if r.to_read %}Written answers worth {{ "%g" % r.to_read }} more wait for a reader.{% endif %}</p>
<table><tr><th>Task<th>Marks<th>Comment, or your answer
{% for m in r.marks %}<tr><td>{{ m.task }}<td>{{ "?" if m.points is none else "%g" % m.points }}&nbsp;/&nbsp;{{
"%g" % m.most }}<td>{{ m.message or "Right." }}</td>
{% endfor %}</table>{% endif %}</html>
""",
    autoescape=True,
)


@dataclass(frozen=True)
class Result:
    submission: Submission
    marks: list[Mark]  #: Empty if there was nothing to grade.

    @property
    def points(self) -> float:
        return sum(mark.points or 0 for mark in self.marks)

    @property
    def most(self) -> float:
        return sum(mark.most for mark in self.marks)

    @property
    def to_read(self) -> float:
        return sum(mark.most for mark in self.marks if mark.points is None)


def _text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if re.match(r"\s*[=+\-@]", value) else value


def write_reports(results: list[Result], assignment: str, tasks: list[str], folder: Path) -> None:
    (folder / "feedback").mkdir(parents=True, exist_ok=True)
    with (folder / "grades.csv").open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(["student", "status", "points", "left to read", "out of", *tasks, "notes", "feedback"])
        for number, r in enumerate(results, 1):
            s, safe = r.submission, re.sub(r"\W+", "-", r.submission.student).strip("-")[:50]
            page = f"feedback/{number:03}-{safe}.html"
            (folder / page).write_text(_PAGE.render(r=r, assignment=assignment), "utf-8", "replace")
            numbers = (
                [r.points, r.to_read, r.most, *(m.points for m in r.marks)] if r.marks else [None] * (3 + len(tasks))
            )
            table.writerow([_text(s.student), s.status, *numbers, _text(" ".join(s.notes)), page])
