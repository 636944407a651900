"""The ``gancond-course`` command."""

import argparse
from collections import Counter
from importlib.util import find_spec
from pathlib import Path


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gancond-course", description="Hand out and grade gancond's assignments.")
    commands = parser.add_subparsers(dest="command", required=True)
    handout = commands.add_parser("handout", help="write the students' versions")
    handout.add_argument("masters", type=Path, help="a master, or a folder of them such as notebooks/assignments")
    handout.add_argument("out", type=Path, help="the folder to write into")
    grading = commands.add_parser("grade", help="run the students' code, and write grades.csv and feedback pages")
    grading.add_argument("master", type=Path, help="the assignment's master")
    grading.add_argument("submissions", type=Path, help="a folder with NAME.ipynb, or a subfolder, for each student")
    grading.add_argument("out", type=Path, help="an empty or new folder")
    grading.add_argument("--roster", type=Path, help="a text file with one name a line, to find who is missing")
    grading.add_argument("--seconds", type=int, default=30, help="the limit for one cell (default %(default)s)")
    args = parser.parse_args(argv)
    if not (find_spec("nbgrader") and find_spec("jupytext")):
        parser.exit(1, 'gancond-course needs its extra: in the clone, run pip install ".[course]"\n')

    from gancond.course.grading import grade
    from gancond.course.handouts import write_handouts

    try:
        if args.command == "handout":
            print(*write_handouts(args.masters, args.out), sep="\n")
        else:
            results = grade(args.master, args.submissions, args.out, args.roster, args.seconds)
            counts = Counter(result.submission.status for result in results)
            print(f"{args.out / 'grades.csv'}: {', '.join(f'{count} {status}' for status, count in counts.items())}")
    except (OSError, ValueError) as error:
        parser.exit(1, f"gancond-course: {error}\n")
    return 0
