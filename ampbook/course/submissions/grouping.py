"""Group a batch's files into submissions, by their names and the instructor's `--owner` options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from ampbook.course.errors import UsageError
from ampbook.course.submissions.archive import FileEntry, is_notebook_name, may_contain_notebook
from ampbook.course.submissions.containers import ContainerExpander, Item
from ampbook.course.submissions.known_students import KnownStudents
from ampbook.course.submissions.layout import Layout
from ampbook.course.submissions.layout_detection import LayoutDecision, format_names
from ampbook.course.submissions.plain_names import NameParser
from ampbook.course.submissions.platform_students import PlatformStudents
from ampbook.course.submissions.platforms import Owner

# Files that a student may submit instead of a notebook. Others only accompany one.
SUBMITTED_FILE_PATTERN = re.compile(
    r"\.(pdf|py|html|docx|tex|zip|rar|7z|gz|png|jpe?g|heic)$", re.IGNORECASE
)
BRIGHTSPACE_INDEX_FILE = "index.html"

type OwnerOption = tuple[str, str]  # a file or directory of the batch, and its student


@dataclass
class FileGroup:
    """The files of one submission."""

    owner: Owner
    # By path in the batch. Each entry's own path omits the containers.
    files: dict[str, FileEntry] = field(default_factory=dict)
    alternatives: list[Owner] = field(default_factory=list)  # if its name has several owners
    is_ignored: bool = False  # not a student's work
    is_explicit: bool = False  # its student is from --owner

    @property
    def path(self) -> str:
        """The path in the batch by which `--owner` can refer to it."""
        notebooks = (path for path in self.files if may_contain_notebook(path))
        return next(notebooks, next(iter(self.files))).rstrip("/")


def is_submitted_item(item: Item) -> bool:
    if item.is_directory or is_notebook_name(item.name):
        return True
    return item.name != BRIGHTSPACE_INDEX_FILE and bool(SUBMITTED_FILE_PATTERN.search(item.name))


@dataclass(frozen=True)
class FileGrouper:
    decision: LayoutDecision
    known: KnownStudents
    name_parser: NameParser
    expander: ContainerExpander
    platform_students: PlatformStudents

    def group_files(self, items: list[Item], batch_path: Path) -> list[FileGroup]:
        """Return a group for each student and attempt, and for each name without a student."""
        plain_students = self._find_plain_students(items, batch_path)
        groups: dict[tuple[str, str], FileGroup] = {}
        for index, item in enumerate(items):
            owners = self.decision.owners.get(item.name) or [Owner(plain_students[index])]
            owners = [self.platform_students.assign_student(owner) for owner in owners]
            alternatives = []
            if self.decision.layout is Layout.CANVAS and len(owners) > 1:
                alternatives, owners = owners, [replace(owners[0], student="", account=None)]
            for owner in owners:
                key = (owner.student.casefold(), owner.attempt if owner.student else str(index))
                group = groups.setdefault(key, FileGroup(owner, {}, alternatives, is_ignored=True))
                group.owner = max(group.owner, owner, key=_get_precedence)
                group.files |= _remove_containers(item, owner)
                if owner.student:
                    is_submitted = item.name in self.decision.owners or is_submitted_item(item)
                else:
                    is_submitted = item.has_notebook
                group.is_ignored &= not is_submitted
        return [groups[key] for key in sorted(groups)]

    def _find_plain_students(self, items: list[Item], batch_path: Path) -> list[str]:
        """Return the student that each item's name identifies as a plain name, or ""."""
        plain_items = [
            item for item in items if item.name not in self.decision.owners and item.has_notebook
        ]
        conventional_names = self.name_parser.find_conventional_names(
            [*(item.stem for item in plain_items), *self.known.in_assignment]
        )
        students = [
            item.stem
            if self._is_student(item.stem, item.stem.casefold() in conventional_names)
            and not self.expander.is_undecidable(item, items)
            else ""
            for item in items
        ]
        # The batch may be one student's directory or archive, such as ada.zip with ps1.ipynb.
        batch_name = batch_path.name if batch_path.is_dir() else batch_path.stem
        has_student = any(
            student and item.has_notebook for item, student in zip(items, students, strict=True)
        )
        is_named_for_student = batch_name in self.known and self._is_student(batch_name, False)
        if is_named_for_student and not (has_student or self.decision.owners):
            return [batch_name] * len(items)
        return students

    def _is_student(self, name: str, is_conventional: bool) -> bool:
        parser = self.name_parser
        if parser.is_assignment_name(name):
            return False
        if self.decision.is_explicit and self.decision.layout is Layout.PLAIN:
            return True
        if not parser.has_title(name) or parser.has_student_number(name):
            return True
        if name in self.known and not parser.compute_key(name).words:
            return True  # a login such as hw45, which the instructor has confirmed
        if name in self.known and parser.may_identify_student(name):
            return True
        return is_conventional and parser.may_identify_student(name)


def _get_precedence(owner: Owner) -> tuple[str, bool]:
    return owner.sort_key, owner.account is not None


def _remove_containers(item: Item, owner: Owner) -> dict[str, FileEntry]:
    files = {}
    for entry in item.entries:
        parts = entry.parts[len(item.parts) - 1 :]
        original_parts = parts[1:] or (owner.original_name or item.name,)
        path = entry.name
        while path in files:  # an archive can have two entries with one name
            path += "'"
        files[path] = replace(entry, parts=parts, original_parts=original_parts)
    return files


def apply_owner_options(
    groups: list[FileGroup], options: Sequence[OwnerOption], batch_path: Path
) -> list[FileGroup]:
    """Return `groups`, with each option's files given to its student."""
    explicit: dict[tuple[str, str], FileGroup] = {}
    claimed_paths: set[str] = set()
    for name, student in options:
        if not student.strip():
            raise UsageError(f"--owner needs a student's name for {name!r}, got {student!r}")
        selections = [(group, _select_files(group, name, batch_path)) for group in groups]
        if not any(files for _, files in selections):
            paths = format_names([group.path for group in groups])
            raise UsageError(f"--owner must name a file of the batch ({paths}), got {name!r}")
        for group, files in selections:
            if not files:
                continue
            matching = (owner for owner in group.alternatives if owner.student == student)
            owner = replace(next(matching, group.owner), student=student.strip())
            key = (owner.student.casefold(), owner.attempt)
            explicit.setdefault(key, FileGroup(owner, is_explicit=True)).files.update(files)
            claimed_paths.update(files)

    remaining = []
    for group in groups:
        files = {path: entry for path, entry in group.files.items() if path not in claimed_paths}
        if len(files) == len(group.files) or not all(e.is_directory for e in files.values()):
            remaining.append(replace(group, files=files))
    for group in explicit.values():
        if not any(map(may_contain_notebook, group.files)) and _join_student_group(
            group, remaining
        ):
            continue
        remaining.append(group)
    return remaining


def _join_student_group(accompanying: FileGroup, groups: list[FileGroup]) -> bool:
    """Add files such as a scan to their student's newest group. Return False if there is none."""
    for group in reversed(groups):
        if group.owner.student.casefold() == accompanying.owner.student.casefold():
            group.files |= accompanying.files
            return True
    return False


def _select_files(group: FileGroup, name: str, batch_path: Path) -> dict[str, FileEntry]:
    """Return the files at or under `name`, or the whole group if that leaves it no notebook."""
    if name == batch_path.name or Path(name).resolve() == batch_path.resolve():
        return group.files
    path_in_batch = PurePosixPath(name)
    if Path(name).resolve().is_relative_to(batch_path.resolve()) and Path(name).exists():
        path_in_batch = PurePosixPath(Path(name).resolve().relative_to(batch_path.resolve()))
    selected = {
        path: entry
        for path, entry in group.files.items()
        if any(PurePosixPath(each).is_relative_to(path_in_batch) for each in (path, entry.name))
    }
    notebooks = set(filter(may_contain_notebook, group.files))
    return group.files if notebooks and notebooks <= selected.keys() else selected
