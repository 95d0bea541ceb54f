"""Interpret the names that people, rather than platforms, give to files and directories."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from ampbook.course.submissions.archive import NOTEBOOK_NAME_PATTERN, is_notebook_name

# Browsers, Jupyter and file managers append these to a duplicate of `ada.ipynb`.
COPY_SUFFIX_PATTERN = re.compile(r"( ?\(\d{1,2}\)|-Copy\d+|( -)? [Cc]opy( \d+)?)$")
# Titles that any assignment may be given. A number of three digits makes a login, as in hw345.
GENERIC_TITLE = (
    r"(?:(?:ps|pset|problem[\W_]*set|homework|hw|assignment|untitled|notebook)"
    r"(?:[\W_]*\d\d?(?!\d)|(?![a-z\d]))|(?:re)?submissions?(?:_\d+)?(?![a-z\d]))"
)
VERSION_PATTERN = re.compile(
    r"(?<![^\W_])(?:final|draft|my|new|fixed|late|work|answers?|solutions?|v\d+)(?![^\W_])",
    re.IGNORECASE,
)
MONTH = r"(?:\d\d?|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
DATE_FORMS = [
    r"20\d\d[01]\d[0-3]\d",
    rf"20\d\d[\W_]{MONTH}[\W_]\d\d?",
    rf"\d\d?[\W_]{MONTH}[\W_]20\d\d",
    rf"(?<![a-z]){MONTH}[\W_]\d\d?,?[\W_]20\d\d",
]
DATE_PATTERN = re.compile(rf"(?<!\d)(?:{'|'.join(DATE_FORMS)})(?!\d)", re.IGNORECASE)
WORD_PATTERN = re.compile(r"[^\W_]+")
STUDENT_NUMBER_PATTERN = re.compile(r"\d{7}")  # longer than a course number or a date as YYMMDD
MIN_CONVENTION_NAMES = 2  # one name is no evidence of a convention


def get_stem(name: str, *, is_directory: bool = False) -> str:
    """Return `name` without a file's extension and copy suffix."""
    if is_directory:
        return name.strip()
    if is_notebook_name(name):
        stem = NOTEBOOK_NAME_PATTERN.sub("", name)
    else:
        stem = PurePosixPath(name).stem
    return COPY_SUFFIX_PATTERN.sub("", stem).strip()


def split_words(name: str) -> list[str]:
    """Return the words of `name`, case-folded and without accents."""
    decomposed = unicodedata.normalize("NFKD", name.casefold())
    unaccented = "".join(char for char in decomposed if not unicodedata.combining(char))
    return WORD_PATTERN.findall(unaccented)


@dataclass(frozen=True)
class NameKey:
    """A name without its title, dates and version labels."""

    words: tuple[str, ...]
    numbers: tuple[str, ...]

    def matches(self, other: Self) -> bool:
        """Return whether the two may be one person's: `bob_12` matches `bob`, but not `bob_13`."""
        if not (self.words and other.words):
            return self == other and bool(self.numbers)
        if self.numbers and other.numbers and self.numbers != other.numbers:
            return False
        is_permutation = sorted(self.words) == sorted(other.words)
        return is_permutation or bool(self._join_words() & other._join_words())

    def _join_words(self) -> set[str]:
        """Return the words concatenated in both orders, as in `adaking` and `kingada`."""
        return {"".join(self.words), "".join(reversed(self.words))}


class NameParser:
    """Separates the assignment's title from the rest of a name."""

    def __init__(self, assignment_name: str) -> None:
        runs = re.findall(r"\d+|[^\W\d_]+", assignment_name) or [assignment_name]
        title = r"[\W_]*".join(f"0*{run}" if run.isdigit() else re.escape(run) for run in runs)
        end = r"(?!\d)" if assignment_name[-1:].isdigit() else r"(?![a-z])"
        # Only Latin letters continue a word, since other scripts may not separate their words.
        self._title_pattern = re.compile(
            rf"(?<![a-z\d])(?:{title}{end}|{GENERIC_TITLE})", re.IGNORECASE
        )
        self._own_title_pattern = re.compile(title, re.IGNORECASE)
        self._keys: dict[str, NameKey] = {}  # each name is compared with every other

    def has_title(self, name: str) -> bool:
        """Return whether `name` contains the assignment's name, or a generic title."""
        return bool(self._title_pattern.search(name))

    def is_assignment_name(self, name: str) -> bool:
        return bool(self._own_title_pattern.fullmatch(name))

    def has_student_number(self, name: str) -> bool:
        return bool(STUDENT_NUMBER_PATTERN.search(self._remove_labels(name)))

    def may_identify_student(self, name: str) -> bool:
        """Return whether `name` has no title, or has one beside something like a student's name.

        A copy's default name is a phrase (``Copie de ps1``, ``ps1 - Kopie``, ``Copy_of_ps1``).
        A student's name is capitalised throughout, or is joined to the title without spaces.
        """
        if not self.has_title(name):
            return bool(name)
        if self.has_student_number(name):
            return True
        words = WORD_PATTERN.findall(self._remove_labels(name))
        words = [word for word in words if not word.isdigit()]
        if not words:
            return False
        if len(words) > 1 and words[0][0].isupper():
            return words[-1][0].isupper()
        is_delimited = bool(re.search(r"[_.-]", name))
        return is_delimited and " " not in name

    def find_conventional_names(self, names: Iterable[str]) -> set[str]:
        """If most `names` put the title beside a student's name, return those, case-folded.

        The title must be on the same side as in another name: `ps1_kopie` is not like `ada_ps1`.
        """
        candidates = {name.casefold() for name in names if self.may_identify_student(name)}
        titled = set(filter(self.has_title, candidates))
        if 2 * len(titled) <= len(candidates):
            return set()
        title_first = set(filter(self._title_pattern.match, titled))
        conventions = title_first, titled - title_first
        return set().union(*(each for each in conventions if len(each) >= MIN_CONVENTION_NAMES))

    def compute_key(self, name: str) -> NameKey:
        if name not in self._keys:
            words = split_words(self._remove_labels(name))
            self._keys[name] = NameKey(
                tuple(word for word in words if not word.isdigit()),
                tuple(word for word in words if word.isdigit()),
            )
        return self._keys[name]

    def _remove_labels(self, name: str) -> str:
        """Return `name` with a space for each title, date and version label."""
        for pattern in (self._title_pattern, DATE_PATTERN, VERSION_PATTERN):
            name = pattern.sub(" ", name)
        return name
