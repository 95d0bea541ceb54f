"""A notebook runs a second time only if a repair could change a failed test."""

from unittest import mock

import pytest

from ampbook.course.execution import scoring
from ampbook.course.execution.workspace import Workspace
from ampbook.course.notebooks.assignment import load_assignment
from ampbook.course.notebooks.cell_matching import match_cells
from ampbook.course.notebooks.parser import convert_cell
from tests.course.builders import (
    build_solved_notebook,
    build_submission,
    get_cell,
    insert_cells,
    save_file,
)

WRONG_SQUARE = "def square(x):\n    return x * abs(x)"
CHECK = "@lambda check: check()\ndef check_square():\n    assert square({x}) == {x} ** 2"


@pytest.fixture
def score(tmp_path, sandbox):
    def score_notebook(solved, notebook):
        """Return the points of each test, and whether the notebook ran again."""
        assignment = load_assignment(save_file(solved, tmp_path / "ps1.ipynb"))
        cells = list(map(convert_cell, notebook.cells))
        matched, _ = match_cells(assignment, cells)
        with mock.patch.object(scoring, "run_plan", wraps=scoring.run_plan) as run_plan:
            scored, _ = scoring.score_submission(assignment, matched, sandbox, cells, Workspace())
        points = [cell.earned_points for cell in scored if cell.name in assignment.test_points]
        return points, run_plan.call_count > 1

    return score_notebook


@pytest.mark.parametrize(
    ("preceding_cell", "runs_again"), [("square-test", True), ("norm-test", False)]
)
def test_a_cell_after_every_failed_test_causes_no_second_run(score, preceding_cell, runs_again):
    notebook = insert_cells(build_submission(square=WRONG_SQUARE), preceding_cell, "sum = 0")
    assert score(build_solved_notebook(), notebook) == ([0, 3, 1], runs_again)


@pytest.mark.parametrize(("added_line", "runs_again"), [("", False), ("sum = 0", True)])
def test_an_edit_inside_a_check_s_function_causes_no_second_run(score, added_line, runs_again):
    solved = build_solved_notebook()
    get_cell(solved, "square-test").source = CHECK.format(x=3)
    notebook = build_submission(square_test=f"{CHECK.format(x=4)}\n{added_line}", root="root = 1")
    assert score(solved, notebook) == ([2, 3, 0], runs_again)
