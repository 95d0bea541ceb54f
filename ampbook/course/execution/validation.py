"""Check an assignment against its own solution and its blank handout."""

import re

from msgspec.structs import replace

from ampbook.course.errors import AssignmentError
from ampbook.course.execution.limits import Limits, describe_limit
from ampbook.course.execution.plans import plan_assignment_order
from ampbook.course.execution.pool import open_pool
from ampbook.course.execution.runner import RunResult, preload_unconfined, run_plan
from ampbook.course.execution.sandbox import Sandbox
from ampbook.course.execution.workspace import Workspace
from ampbook.course.notebooks.assignment import Assignment
from ampbook.course.notebooks.cell_matching import MatchedCell
from ampbook.course.notebooks.source import PARTIAL_CREDIT_MESSAGE
from ampbook.course.schema import Role

# The `repr` of a number or a Boolean, which nbgrader reads as partial credit.
SCORE_PATTERN = re.compile(r"(np\.\w+\()?-?[\d.]+\)?|(np\.)?(True|False)_?")


def validate_assignment(
    assignment: Assignment, sandbox: Sandbox, job_count: int | None = None
) -> None:
    """Raise AssignmentError unless the solution earns every point, and the handout none."""
    sandbox.check_available()
    preload_unconfined(assignment, sandbox)

    def run(cells: list[MatchedCell]) -> RunResult:
        return run_plan(assignment, cells, plan_assignment_order(cells), sandbox, Workspace())

    handout = [MatchedCell.from_cell(cell, cell.released) for cell in assignment.cells]
    solution = [
        replace(cell, text=cell.assignment_cell.solved_text) if cell.role is Role.ANSWER else cell
        for cell in handout
    ]
    with open_pool(sandbox, job_count) as pool:
        solution_run, handout_run = pool.map(run, [solution, handout])
    problem = _find_solution_problem(assignment, solution_run, sandbox.limits)
    problem = problem or _find_handout_problem(assignment, handout_run)
    if problem:
        raise AssignmentError(f"{assignment.name} cannot be graded, because {problem}")


def _find_solution_problem(assignment: Assignment, run: RunResult, limits: Limits) -> str | None:
    notebook_outcomes = [
        (index, run.step_outcomes[position])
        for index, (position,) in run.plan.step_positions.items()
    ]
    for index, outcome in [*notebook_outcomes, *run.test_outcomes.items()]:
        cell = assignment.cells[index]
        if not outcome.is_success:
            cause = f"{outcome.error_name}: {outcome.error_message.strip()}"
            if outcome.limit:
                cause = f"{describe_limit('it', outcome.limit, limits)}; "
                cause += "see --time-limit and --memory-limit"
            name = cell.name or cell.released.id
            return f"the model solution fails here, in the cell {name}: {cause}"
        if cell.role is Role.TEST and SCORE_PATTERN.fullmatch(outcome.result):
            return f"in {cell.name} {PARTIAL_CREDIT_MESSAGE}"
    return None


def _find_handout_problem(assignment: Assignment, run: RunResult) -> str | None:
    passed_names = [
        assignment.cells[index].name
        for index, outcome in run.test_outcomes.items()
        if outcome.is_success and assignment.cells[index].points
    ]
    if not passed_names:
        return None
    return (
        f"the blank handout earns the points of {', '.join(passed_names)}; "
        "a test must `assert` something that an unanswered question fails"
    )
