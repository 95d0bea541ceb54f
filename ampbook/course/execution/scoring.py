"""Score a submission: its points, its outputs and its hints."""

from collections.abc import Sequence

from msgspec.structs import replace

from ampbook.course.execution.hints import describe_hidden_failure
from ampbook.course.execution.limits import LimitKind, Limits
from ampbook.course.execution.outputs import CellOutcome
from ampbook.course.execution.plans import (
    RunPlan,
    find_interfering_cells,
    plan_assignment_order,
    plan_submitted_order,
)
from ampbook.course.execution.review import find_review_reasons
from ampbook.course.execution.runner import RunResult, run_plan
from ampbook.course.execution.sandbox import Sandbox
from ampbook.course.execution.workspace import Workspace
from ampbook.course.notebooks.assignment import Assignment
from ampbook.course.notebooks.cell_matching import MatchedCell
from ampbook.course.reasons import Reason
from ampbook.course.schema import Cell, Role


def score_submission(
    assignment: Assignment,
    matched_cells: list[MatchedCell],
    sandbox: Sandbox,
    submitted_cells: Sequence[Cell],
    workspace: Workspace,
) -> tuple[list[MatchedCell], list[Reason]]:
    """Run a submission, and return its cells with their results, and any reasons to review it.

    The notebook runs as submitted. If a test fails, it also runs with each applicable repair, and
    a test that passes in any run earns its points.
    """

    def run(plan: RunPlan) -> RunResult:
        return run_plan(assignment, matched_cells, plan, sandbox, workspace)

    submitted_run = run(plan_submitted_order(matched_cells, submitted_cells))
    runs = [submitted_run]
    for plan in _plan_repairs(assignment, matched_cells, submitted_run):
        test_outcomes = _select_test_outcomes(matched_cells, runs)
        failures = {i: outcome for i, outcome in test_outcomes.items() if not outcome.is_success}
        if not failures:
            break
        if all(_may_change_outcomes(plan, previous.plan, failures) for previous in runs):
            runs.append(run(plan))
    test_outcomes = _select_test_outcomes(matched_cells, runs)

    # Only the first run's outputs are shown, since a later run could have saved hidden inputs.
    scored_cells = [
        _add_outputs(cell, index, submitted_run, sandbox.limits)
        for index, cell in enumerate(matched_cells)
    ]
    for index, outcome in test_outcomes.items():
        _add_verdict(scored_cells[index], outcome, assignment, sandbox.limits)
    reasons = find_review_reasons(assignment, matched_cells, runs, test_outcomes, sandbox.limits)
    return scored_cells, reasons


def _plan_repairs(
    assignment: Assignment, matched_cells: list[MatchedCell], submitted_run: RunResult
) -> list[RunPlan]:
    """Return plans for a notebook that worked interactively, but fails from top to bottom."""
    out_of_memory = {
        index
        for index in range(len(matched_cells))
        if (submitted_run.get_notebook_outcome(index) or CellOutcome()).limit is LimitKind.MEMORY
    }
    interfering = find_interfering_cells(assignment, matched_cells, out_of_memory)
    return [plan_assignment_order(matched_cells, interfering), plan_assignment_order(matched_cells)]


def _may_change_outcomes(
    plan: RunPlan, previous_plan: RunPlan, failures: dict[int, CellOutcome]
) -> bool:
    """Return whether the plans differ in code that could affect one of the failed tests."""
    # A later cell can define a missing name, or exhaust a limit.
    if any(outcome.error_name == "NameError" or outcome.limit for outcome in failures.values()):
        return plan.get_signature() != previous_plan.get_signature()
    return plan.get_state_signature(failures) != previous_plan.get_state_signature(failures)


def _select_test_outcomes(
    matched_cells: list[MatchedCell], runs: list[RunResult]
) -> dict[int, CellOutcome]:
    """Return for each test a success, or else its failure in the run that passed most tests."""
    indices = [index for index, cell in enumerate(matched_cells) if cell.role is Role.TEST]
    best_run = max(runs, key=lambda run: sum(run.test_outcomes[i].is_success for i in indices))
    return {
        index: max(
            (run.test_outcomes[index] for run in [best_run, *runs]),
            key=lambda outcome: outcome.is_success,
        )
        for index in indices
    }


def _add_outputs(cell: MatchedCell, index: int, run: RunResult, limits: Limits) -> MatchedCell:
    """Return a copy of `cell` with what it displayed in the notebook, and any error."""
    position = run.get_position(index)
    if position is None:
        return replace(cell)
    outcome = run.step_outcomes[position]
    return replace(
        cell,
        # The student may have added lines to a given cell.
        text=run.plan.steps[position].text if cell.role is Role.GIVEN else cell.text,
        output=outcome.output,
        note=outcome.describe_failure(limits),
        rich_outputs=outcome.rich_outputs,
        images=outcome.images,
        stored_images=[] if outcome.images else cell.images,
        ran_without_error=outcome.is_success,
    )


def _add_verdict(
    test: MatchedCell, outcome: CellOutcome, assignment: Assignment, limits: Limits
) -> None:
    if outcome.is_success:
        test.earned_points, test.note = test.assignment_cell.points, ""
    else:
        test.earned_points = 0
        test.note = test.note or describe_hidden_failure(outcome, assignment, limits)
