"""The stages of `ampbook grade`, in order."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, as_completed
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ampbook.course.console import print_message
from ampbook.course.errors import UnreadableSubmissionError, UsageError, describe_os_error
from ampbook.course.execution.limits import Limits
from ampbook.course.execution.pool import open_pool
from ampbook.course.execution.sandbox import PACKAGE_DIRECTORY, Sandbox
from ampbook.course.execution.scoring import score_submission
from ampbook.course.execution.temporary_directories import (
    create_temporary_directory,
    remove_abandoned_directories,
)
from ampbook.course.execution.validation import validate_assignment
from ampbook.course.execution.workspace import Workspace
from ampbook.course.grades import Grade, load_grades
from ampbook.course.hashing import (
    DIGEST_LENGTH,
    SHORT_DIGEST_LENGTH,
    compute_answer_version,
    compute_digest,
)
from ampbook.course.notebooks.assignment import Assignment, load_assignment
from ampbook.course.notebooks.cell_matching import MatchedCell, get_question_section, match_cells
from ampbook.course.reasons import Reason, ReasonCode
from ampbook.course.reports.publishing import publish_grades
from ampbook.course.schema import AUTO_QUESTION, AssignmentSettings, Role, StudentRecord, Submission
from ampbook.course.storage.gradebook import Gradebook
from ampbook.course.storage.migrations import format1
from ampbook.course.submissions.batch import BatchOptions, collect_submissions
from ampbook.course.submissions.grouping import OwnerOption
from ampbook.course.submissions.known_students import KnownStudents
from ampbook.course.submissions.layout import Layout
from ampbook.course.submissions.merged_records import remove_submission
from ampbook.course.submissions.reader import get_accompanying_files, get_document_digests
from ampbook.course.submissions.selection import (
    add_submission,
    assign_answer_versions,
    dismiss_ungradable_submissions,
    find_identified_duplicates,
    find_stored_submission,
)
from ampbook.course.submissions.student_resolution import ReceivedSubmission


@dataclass(frozen=True)
class GradeOptions:
    batch_path: Path
    source_path: Path  # the solved notebook
    limits: Limits
    use_sandbox: bool = True
    job_count: int | None = None  # None selects it from the cores and the memory
    force: bool = False  # score submissions whose stored result is current, too
    layout: Layout | None = None  # None detects it
    owners: Sequence[OwnerOption] = ()


@dataclass(frozen=True)
class GradingRun:
    """The state that the stages share."""

    gradebook: Gradebook
    assignment: Assignment
    options: GradeOptions
    fingerprint: str
    sandbox: Sandbox
    staging_directory: Path  # holds the batch's files until they are stored


@dataclass(frozen=True)
class ScoringJob:
    record: StudentRecord
    submission: Submission
    matched_cells: list[MatchedCell]
    matching_reasons: list[Reason]


def grade(gradebook: Gradebook, options: GradeOptions) -> list[Grade]:
    """Add a batch to the gradebook, score every submission without a current result, and publish.

    Nothing is written until the batch and the assignment have been validated. Every submission is
    stored before any is run, so an interrupted run can be repeated.
    """
    with start_run(gradebook, options) as run:
        batch = read_batch(run)
        if needs_scoring(run, batch):
            validate_assignment(run.assignment, run.sandbox, options.job_count)
        migrate_gradebook(run)
        save_settings(run)
        add_batch(run, batch)
        jobs = match_answers(run)
        save_records(run, batch)
        try:
            score_jobs(run, jobs)
        finally:
            grades = publish_grades(gradebook, run.assignment)
    return grades


@contextlib.contextmanager
def start_run(gradebook: Gradebook, options: GradeOptions) -> Iterator[GradingRun]:
    """Load the assignment, and create the sandbox and the temporary directories."""
    output_directory = gradebook.output_directory
    if output_directory.resolve() == options.batch_path.resolve():
        raise UsageError(f"--out must not be the directory of submissions: {output_directory}")
    assignment = load_assignment(options.source_path)
    fingerprint = compute_grading_fingerprint(assignment, options)
    remove_abandoned_directories()
    with create_temporary_directory() as staging, create_temporary_directory() as cache:
        private_paths = [options.batch_path, output_directory, staging, Path.home()]
        private_paths += options.source_path.parent.glob("*.ipynb")
        sandbox = Sandbox(options.use_sandbox, options.limits, private_paths, cache)
        yield GradingRun(gradebook, assignment, options, fingerprint, sandbox, staging)


def compute_grading_fingerprint(assignment: Assignment, options: GradeOptions) -> str:
    """Return the digest of the assignment, followed by that of the package and the limits."""
    cells = [(cell.role, cell.name, cell.solved_text, cell.points) for cell in assignment.cells]
    package = [path.read_bytes() for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))]
    seconds, megabytes = float(options.limits.cell_seconds), options.limits.memory_megabytes
    return compute_digest(cells) + compute_digest(package, seconds, megabytes, options.use_sandbox)


def read_batch(run: GradingRun) -> list[ReceivedSubmission]:
    """Read the batch's files, and resolve the student of each submission."""
    gradebook, options = run.gradebook, run.options
    owners = list(options.owners)
    if options.batch_path.resolve() == options.source_path.resolve() and not owners:
        owners = [(options.batch_path.name, run.assignment.name)]  # a trial of the solutions
    batch_options = BatchOptions(
        options.batch_path,
        gradebook.output_directory,
        run.staging_directory,
        options.layout,
        owners,
    )
    known = KnownStudents(gradebook.records, gradebook.get_rows_of_other_assignments())
    return collect_submissions(batch_options, run.assignment, known, print_message)


def needs_scoring(run: GradingRun, batch: list[ReceivedSubmission]) -> bool:
    """Return whether the batch has a new submission, or a stored result is stale."""
    records = run.gradebook.records.values()
    stored = [submission for record in records for submission in record.submissions]
    stored_ids = {submission.id for submission in stored}
    has_new = any(received.submission.id not in stored_ids for received in batch)
    return has_new or any(_is_stale(run, submission) for submission in stored)


def _is_stale(run: GradingRun, submission: Submission) -> bool:
    has_failed = any(
        reason.code is ReasonCode.GRADER_FAILED for reason in submission.review_reasons
    )
    return run.options.force or has_failed or submission.grading_fingerprint != run.fingerprint


def migrate_gradebook(run: GradingRun) -> None:
    """Back up and convert the assignment's files, if they are in format 1."""
    gradebook = run.gradebook
    if gradebook.needs_migration:
        format1.migrate_files(gradebook.output_directory, gradebook.assignment_name)
        gradebook.notes.append(
            f"{gradebook.assignment_name} is migrated from format 1, and its points are unchanged "
            "(--force runs the submissions again). If it was graded with a --source or limits "
            "that you omitted now, run again with them"
        )


def save_settings(run: GradingRun) -> None:
    """Save the source and the limits as the defaults of later runs."""
    gradebook, source_path, limits = run.gradebook, run.options.source_path, run.options.limits
    if gradebook.settings and source_path == gradebook.source_copy_path:
        original_path = gradebook.settings.source_path
    else:
        original_path = str(source_path.resolve())
    settings = AssignmentSettings(
        original_path, limits.cell_seconds, limits.memory_megabytes, run.fingerprint
    )
    gradebook.save_gitignore()
    gradebook.save_settings(settings, source_path)


def add_batch(run: GradingRun, batch: list[ReceivedSubmission]) -> None:
    """Store the batch's files, and add its submissions to the records in memory."""
    gradebook = run.gradebook
    load_grades(gradebook, run.assignment)  # binds marks without a key to the previous answers
    gradebook.store_files(run.staging_directory)
    for received in batch:
        key = received.student.casefold()
        record = gradebook.records.setdefault(key, StudentRecord(received.student))
        record.account = received.account or record.account
        record.is_unidentified = received.is_unidentified
        add_submission(record, received.parsed)
        for student in received.previous_students:
            _remove_from_record(run, student, received)
    for record in find_identified_duplicates(list(gradebook.records.values())):
        gradebook.delete_record(record)


def _remove_from_record(run: GradingRun, student: str, received: ReceivedSubmission) -> None:
    """Remove a submission from the record of `student`, to whom it does not belong."""
    record = run.gradebook.records.get(student.casefold())
    stored = find_stored_submission(record, received.parsed) if record else None
    if record and stored:
        remove_submission(record, stored, run.assignment)
        if record.account == received.account:
            record.account = None
        if not record.submissions:
            run.gradebook.delete_record(record)


def match_answers(run: GradingRun) -> list[ScoringJob]:
    """Find the answers in each stale submission, and return a job for each gradable one."""
    jobs = []
    for record in run.gradebook.records.values():
        for submission in record.submissions:
            if format1.is_result_valid(submission, run.assignment.test_points):
                submission.grading_fingerprint = run.fingerprint  # a migration changes no grade
        if any(_is_stale(run, submission) for submission in record.submissions):
            jobs += _match_record(run, record)
    return jobs


def _match_record(run: GradingRun, record: StudentRecord) -> list[ScoringJob]:
    """Match all of a student's submissions, since their answer versions are compared."""
    jobs, computed_versions = [], []
    for submission in record.submissions:
        try:
            if submission.read_error:
                raise UnreadableSubmissionError(submission.read_error)
            matched_cells, reasons = match_cells(run.assignment, submission.cells)
        except UnreadableSubmissionError as error:
            if _is_stale(run, submission):
                _mark_ungradable(run, submission, error.reason)
            continue
        versions = _compute_answer_versions(run.assignment, submission, matched_cells)
        computed_versions.append((submission, versions))
        if _is_stale(run, submission):
            submission.is_gradable = True
            jobs.append(ScoringJob(record, submission, matched_cells, reasons))
    assign_answer_versions(computed_versions)
    return jobs


def _mark_ungradable(run: GradingRun, submission: Submission, reason: Reason) -> None:
    submission.is_gradable = False
    submission.grading_fingerprint = run.fingerprint
    submission.graded_cells = []
    submission.review_reasons = [reason]
    if not submission.answer_versions:
        questions = [AUTO_QUESTION, *(cell.name for cell in run.assignment.manual_questions)]
        submission.answer_versions = dict.fromkeys(questions, submission.id[:SHORT_DIGEST_LENGTH])


def _compute_answer_versions(
    assignment: Assignment, submission: Submission, matched_cells: list[MatchedCell]
) -> dict[str, str]:
    """Return, for each question, a digest of everything that its marker sees of the answer."""
    code = [cell.text for cell in submission.cells if cell.is_code]
    versions = {AUTO_QUESTION: compute_answer_version(code)}
    documents = get_document_digests(submission)
    for question in assignment.manual_questions:
        section = get_question_section(question.name, matched_cells)
        cells = [cell for cell in section if cell.role in (Role.ANSWER, Role.EXTRA)]
        texts = [cell.text for cell in cells]
        images = [image for cell in cells for image in cell.images]
        versions[question.name] = compute_answer_version(texts + images + documents)
    return versions


def save_records(run: GradingRun, batch: list[ReceivedSubmission]) -> None:
    """Save every record. Regrading the selected submission dismisses later ungradable ones."""
    for key, record in run.gradebook.records.items():
        batch_ids = {
            received.submission.id for received in batch if received.student.casefold() == key
        }
        dismiss_ungradable_submissions(record, batch_ids)
        run.gradebook.save_record(record)


def score_jobs(run: GradingRun, jobs: list[ScoringJob]) -> None:
    """Score the jobs in parallel, and save each result when it completes."""
    with open_pool(run.sandbox, run.options.job_count) as pool:
        futures = {pool.submit(_score_job, run, job): job for job in jobs}
        label = run.gradebook.assignment_name
        for future in tqdm(
            as_completed(futures), label, len(jobs), unit="notebook", disable=not jobs
        ):
            _save_result(run, futures[future], future)


def _score_job(run: GradingRun, job: ScoringJob) -> tuple[list[MatchedCell], list[Reason]]:
    files = {
        path: run.gradebook.files_directory / stored_name
        for path, stored_name in get_accompanying_files(job.submission).items()
    }
    return score_submission(
        run.assignment, job.matched_cells, run.sandbox, job.submission.cells, Workspace(files)
    )


def _save_result(
    run: GradingRun, job: ScoringJob, future: Future[tuple[list[MatchedCell], list[Reason]]]
) -> None:
    submission = job.submission
    previous_points = submission.auto_points or 0
    try:
        scored_cells, scoring_reasons = future.result()
    except Exception as error:  # the previous points are kept, and the next run retries
        cause = describe_os_error(error) if isinstance(error, OSError) else repr(error)
        submission.review_reasons = [Reason(ReasonCode.GRADER_FAILED, error=cause)]
    else:
        submission.graded_cells = [cell.to_graded_cell() for cell in scored_cells]
        submission.review_reasons = job.matching_reasons + scoring_reasons
    _report_decreased_score(run, job, previous_points)
    submission.grading_fingerprint = run.fingerprint
    run.gradebook.save_record(job.record)


def _report_decreased_score(run: GradingRun, job: ScoringJob, previous_points: float) -> None:
    """Request a review if the score decreased, or only add a note if the assignment changed."""
    submission = job.submission
    points = submission.auto_points or 0
    assignment_digest = run.fingerprint[:DIGEST_LENGTH]
    if submission.grading_fingerprint.startswith(assignment_digest):
        submission.best_points = max(submission.best_points, previous_points)
    else:
        submission.best_points = 0
    if points < submission.best_points:
        reason = Reason(ReasonCode.SCORE_DECREASED, points=points, best=submission.best_points)
        submission.review_reasons.append(reason)
    elif points < previous_points:
        run.gradebook.notes.append(
            f"the assignment changed: {job.record.student} falls "
            f"from {previous_points:g} to {points:g}"
        )
