"""The feedback on a hidden test holds only its hint."""

import pytest

from ampbook.course.execution.hints import describe_hidden_failure
from ampbook.course.execution.limits import Limits
from ampbook.course.execution.outputs import CellOutcome
from ampbook.course.notebooks.assignment import Assignment, AssignmentCell
from ampbook.course.schema import Cell, Role

SETUP = """
from numpy.testing import assert_equal
from ampbook.course import checks
LABELS = ["the secret phase of a long expected value"]
def compare(actual, expected, hint):
    assert actual == expected, f"{hint} ({actual!r} is not {expected!r})"
"""


@pytest.mark.parametrize(
    ("test", "expected_hint"),
    [
        ("assert_equal('x', 'a secret answer')", ""),
        ("assert_equal('x', 'a secret answer, longer than it', err_msg='A hint.')", "A hint."),
        ("assert_equal('x', LABELS[0], err_msg='A hint.')", "A hint."),
        ("expected = 'a secret answer'\nassert 'x' == expected, expected", ""),
        ("assert False, f'Expected {\"a secret answer\"}.'", "Expected …."),
        ("assert False, 'Expected ' + repr('a secret answer')", "Expected"),
        ("compare('x', 'a secret answer', 'Name the phase.')", "Name the phase."),
        ("checks.close(1, 2, 0, 'A hint.', 'the secret input')", "A hint."),
        (
            "for x, hint in [('a secret', 'A much longer hint.')]: compare(1, x, hint)",
            "A much longer hint.",
        ),
        ("raise AssertionError('A hint.')", "A hint."),
        ("checks.close(None, 2, 0, 'A hint.')", "Your function returned None."),
        ("checks.close('secret', 2, 0, 'A hint.')", "It should be a number or an array."),
        ("checks.close([1, 2], 2, 0, 'A hint.')", "The return value should be one number."),
        ("checks.close(1, [1, 2], 0, 'A hint.')", "The return value should be an array."),
    ],
)
def test_only_a_literal_used_as_a_message_is_shown(test, expected_hint):
    with pytest.raises(AssertionError) as error:
        exec(SETUP + test, {})
    cells = [
        AssignmentCell(role, code, Cell(is_code=True, text=""))
        for role, code in [(Role.GIVEN, SETUP), (Role.TEST, test)]
    ]
    outcome = CellOutcome("AssertionError", str(error.value))
    description = describe_hidden_failure(outcome, Assignment("ps1", cells), Limits())
    assert description == f"A hidden test failed. {expected_hint}".strip()
