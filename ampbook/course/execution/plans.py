"""Which cells a run executes, in which order, and where it takes snapshots for the tests."""

import builtins
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from ampbook.course.notebooks.assignment import Assignment
from ampbook.course.notebooks.cell_matching import MatchedCell, is_install_cell
from ampbook.course.notebooks.static_analysis import (
    defines_only_functions,
    find_defined_names,
    find_required_names,
    has_assertion_or_call,
    normalize_code,
)
from ampbook.course.schema import Cell, Role

MAX_CHECK_COPIES = 3  # of one check, whose last copies get snapshots; each is a process
# Statements that change the state without binding a name.
SIDE_EFFECT_PATTERN = re.compile(
    r"\bdel\b|%reset|%xdel|seterr|simplefilter|filterwarnings|setrecursionlimit|chdir|import \*"
    r"|\.(sort|pop|clear|append|fill|reverse)\(|\][ \t]*[-+*/]?=(?!=)"
)


@dataclass
class RunPlan:
    """A position is an index into `steps`. The keys are indices into the matched cells."""

    steps: list[Cell] = field(default_factory=list)
    step_positions: dict[int, list[int]] = field(default_factory=dict)  # where a cell is executed
    # For a test or a given cell, the positions before which the student's state is saved for it.
    # A test passes if it passes in any of them.
    snapshot_positions: dict[int, list[int]] = field(default_factory=dict)
    check_positions: set[int] = field(default_factory=set)  # of the visible checks

    def append_cell(self, index: int, cell: MatchedCell) -> None:
        position = len(self.steps)
        self.steps.append(Cell(is_code=True, text=cell.text))
        self.step_positions[index] = [position]
        if cell.role in (Role.GIVEN, Role.TEST):
            self.snapshot_positions.setdefault(index, []).append(position)
        if cell.role is Role.TEST:
            self.check_positions.add(position)

    def get_signature(self) -> list[str]:
        """Return a value that is equal for plans that execute the same code."""
        return _normalize_steps(self.steps)

    def get_state_signature(self, test_indices: Iterable[int]) -> list[str]:
        """Return a value that is equal for plans that give these tests the same snapshots."""
        end = max(p + 1 for index in test_indices for p in self.snapshot_positions[index])
        steps = self.steps[:end]
        for position, step in enumerate(steps):
            # The body of a check in the form of `checks.run` binds no name that others read.
            if position in self.check_positions and defines_only_functions(step.text):
                steps[position] = Cell(
                    is_code=True, text=str(sorted(find_defined_names(step.text)))
                )
        return _normalize_steps(steps)


def _normalize_steps(steps: Sequence[Cell]) -> list[str]:
    codes = (normalize_code(step.text) for step in steps if not is_install_cell(step))
    return [code for code in codes if code]


def plan_submitted_order(
    matched_cells: Sequence[MatchedCell], submitted_cells: Sequence[Cell]
) -> RunPlan:
    """Return the plan of Restart and Run All, followed by any given cell or check that it lacks."""
    code_indices = [index for index, cell in enumerate(submitted_cells) if cell.is_code]
    plan = RunPlan([submitted_cells[index] for index in code_indices])
    position_by_index = {index: position for position, index in enumerate(code_indices)}
    for index, cell in enumerate(matched_cells):
        if not cell.is_code:
            continue
        positions = [position_by_index[i] for i in cell.source_indices if i in position_by_index]
        if cell.role is Role.TEST:
            positions = positions[-MAX_CHECK_COPIES:]
            plan.check_positions.update(positions)
            plan.snapshot_positions[index] = _get_test_snapshots(plan, cell, positions)
            if has_assertion_or_call(cell.text):  # a copy that is commented out is no check
                positions = [p for p in positions if has_assertion_or_call(plan.steps[p].text)]
        elif cell.role is Role.GIVEN:
            plan.snapshot_positions[index] = positions[:1]
        if positions:
            plan.step_positions[index] = positions
        elif cell.role in (Role.GIVEN, Role.TEST):
            plan.append_cell(index, cell)
    return plan


def _get_test_snapshots(plan: RunPlan, test: MatchedCell, positions: list[int]) -> list[int]:
    """Return the positions of the checks, and those after any that define additional names."""
    own_names = find_defined_names(test.text)
    following = [p + 1 for p in positions if find_defined_names(plan.steps[p].text) - own_names]
    return sorted({*positions, *following})


def plan_assignment_order(
    matched_cells: Sequence[MatchedCell], excluded_indices: Container[int] = ()
) -> RunPlan:
    """Return the plan that executes the assignment's own cells, with the student's among them."""
    plan = RunPlan()
    for index, cell in enumerate(matched_cells):
        if cell.is_code and index not in excluded_indices:
            plan.append_cell(index, cell)
    return plan


def find_interfering_cells(
    assignment: Assignment, matched_cells: Sequence[MatchedCell], out_of_memory: Container[int]
) -> set[int]:
    """Return the indices of added cells that may break an answer, and that no answer needs."""
    answers = [cell.text for cell in matched_cells if cell.is_code and cell.role is Role.ANSWER]
    provided_names = set(dir(builtins)) | find_defined_names(*assignment.get_code(Role.GIVEN))
    existing_names = provided_names | find_defined_names(*answers)
    answer_inputs = find_required_names(*answers)
    test_inputs = find_required_names(*assignment.get_code(Role.TEST)) - provided_names
    indices = set()
    for index, cell in enumerate(matched_cells):
        if cell.is_code and cell.role is Role.EXTRA:
            defined_names = find_defined_names(cell.text)
            rebinds_input = defined_names & existing_names & (answer_inputs | test_inputs)
            is_harmful = rebinds_input or SIDE_EFFECT_PATTERN.search(cell.text)
            is_helper = (defined_names & answer_inputs) - existing_names
            if (is_harmful or index in out_of_memory) and not is_helper:
                indices.add(index)
            existing_names |= defined_names
    return indices
