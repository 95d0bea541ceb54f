"""Which student a file goes to, and how the instructor answers when that is unclear."""

import shlex

import pytest

from ampbook.course.accounts import Account, Platform
from ampbook.course.errors import AmbiguousBatchError, UsageError
from ampbook.course.reasons import ReasonCode
from ampbook.course.storage.gradebook import Gradebook
from tests.course.builders import build_handout, build_solved_notebook, build_zip, save_file
from tests.course.submissions.authors import build_work, list_unidentified, read_authors

CLASS = {"ada.ipynb": build_work("ada"), "bob.ipynb": build_work("bob")}
CLASS_AUTHORS = {"ada": {"ada"}, "bob": {"bob"}}
MOODLE_FILE = "{}_assignsubmission_file/a.ipynb"


def grade_ambiguous_batch(course, files, *options, name="ps1"):
    """Assert that the batch is rejected, and that nothing changes. Return the message."""
    before = course.take_snapshot()
    course.grade_batch(files, *options, name=name, status=1)
    assert isinstance(course.error, AmbiguousBatchError)
    assert course.take_snapshot() == before
    return str(course.error)


def get_account(course, student, name="ps1"):
    return Gradebook(course.output_directory, name).records[student.casefold()].account


@pytest.mark.parametrize(
    "suffix", ["2027_01_15", "2027_11_15", "15_11_2027", "20270115_1030_a", "6431_2027_a"]
)
@pytest.mark.parametrize("batches", [[["alice"], ["carol"]], [["alice", "carol"]]])
def test_a_date_is_not_a_canvas_id(course, suffix, batches):
    for names in batches:
        files = {f"{name}_{suffix}.ipynb": build_work(name, proof_seed="same") for name in names}
        course.grade_batch(files)
        assert "Layout: plain" in course.output
    assert read_authors(course) == {f"alice_{suffix}": {"alice"}, f"carol_{suffix}": {"carol"}}


def test_a_course_number_that_several_names_share_is_not_a_canvas_id(course):
    for names in [["alice", "carol"], ["dan"]]:
        course.grade_batch({f"{name}_18_650_ps1.ipynb": build_work(name) for name in names})
    assert set(course.read_rows()) == {f"{name}_18_650_ps1" for name in ("alice", "carol", "dan")}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("alice_18_650_a.ipynb", "carol_18_650_a.ipynb"),
        ("math_18_650_alice.ipynb", "math_18_650_carol.ipynb"),
    ],
)
def test_a_single_canvas_id_does_not_join_two_names(course, first, second):
    (student,) = course.grade_batch({first: build_work("alice", proof_seed="same")})
    late = {second: build_work("carol", proof_seed="same")}
    assert f"--owner {second} {student}" in grade_ambiguous_batch(course, late)
    course.grade_batch(late, "--owner", second, "carol")
    course.grade_batch(late)
    assert read_authors(course) == {student: {"alice"}, "carol": {"carol"}}
    assert get_account(course, "carol") is None


def test_a_renamed_student_keeps_their_canvas_id(course):
    for revision, name in enumerate(["kingada", "lovelaceada"]):
        files = {f"{name}_12_90{revision}_a.ipynb": build_work("ada", revision)}
        course.grade_batch(files | {"libo_13_800_a.ipynb": build_work("bo")})
    assert read_authors(course) == {"kingada_12": {"ada"}, "libo_13": {"bo"}}


@pytest.mark.parametrize("ending", ["", "_v2"])
def test_a_timestamp_in_a_canvas_name_is_not_blackboard_s(course, ending):
    files = {f"kingada_12_901_ps1_final_2027-01-02-10-00-00{ending}.ipynb": build_work("ada")}
    assert list(course.grade_batch(files)) == ["kingada_12"]
    assert "Layout: canvas" in course.output


@pytest.mark.parametrize(
    ("other", "student"), [("libo_13_902", "group_16"), ("libo_910_2031", "group_16_905")]
)
def test_a_canvas_name_is_read_to_fit_the_rest_of_the_batch(course, other, student):
    files = {"group_16_905_2027_ps1.ipynb": build_work("g"), f"{other}_a.ipynb": build_work("bo")}
    files |= {"nucy_14_903_a.ipynb": build_work("cy")} if student == "group_16" else {}
    files |= {"nucy_911_2051_a.ipynb": build_work("cy")} if student != "group_16" else {}
    course.grade_batch(files)
    assert read_authors(course)[student] == {"g"}


@pytest.mark.parametrize(("student", "user_id"), [("group_16", "16"), ("group_16_905", "905")])
def test_a_canvas_name_with_two_interpretations_is_asked_about(course, student, user_id):
    name = "group_16_905_2027_ps1.ipynb"
    files = {name: build_work("g")}
    assert f"--owner {name} {student}" in grade_ambiguous_batch(course, files)
    course.grade_batch(files, "--owner", name, student)
    assert list(course.grade_batch(files)) == [student]
    assert get_account(course, student) == Account(Platform.CANVAS, user_id)


def test_a_batch_that_fits_two_layouts_is_asked_about(course):
    name = "set_1_345_ada_attempt_2027-01-02-10-00-00_a.ipynb"
    message = grade_ambiguous_batch(course, {name: build_work("ada")})
    assert f"--layout canvas fits {name}" in message
    assert f"--layout blackboard fits {name}" in message
    assert list(course.grade_batch({name: build_work("ada")}, "--layout", "blackboard")) == ["ada"]


def test_an_explicit_layout_corrects_the_detected_one_and_is_remembered(course):
    files = {"ada_1_7_a.ipynb": build_work("ada")}
    assert list(course.grade_batch(files)) == ["ada_1_7_a"]
    assert "--layout canvas" in course.output
    assert list(course.grade_batch(files, "--layout", "canvas")) == ["ada_1"]
    assert list(course.grade_batch(files)) == ["ada_1"]


@pytest.mark.parametrize(
    "name",
    [
        *("ps1", "PS 1", "Copie de ps1", "Kopie von ps1", "Copia_di_ps1", "ps1 - Kopie"),
        *(
            "Копия ps1",
            "ps1のコピー",
            "ps1 的副本",
            "ps1_ipynb의_사본",
            "ps1-kopia",
            "ps1_2027_01_15",
        ),
    ],
)
def test_a_name_derived_from_the_assignment_s_has_no_owner(course, name):
    course.grade_batch(CLASS)
    for author in "cy", "di":
        work = build_work(author, proof_seed="same")
        course.grade_batch(save_file(work, course.directory / f"mail/{name}.ipynb"))
    assert read_authors(course) == CLASS_AUTHORS
    reasons = [course.get_reason_codes(student) for student in list_unidentified(course)]
    assert reasons == [[ReasonCode.UNKNOWN_STUDENT]] * 2


def test_copies_in_several_languages_are_not_a_naming_convention(course):
    names = ["Copie de ps1", "Kopie von ps1", "Copy_of_ps1", "Copia_de_ps1", "ps1 - kopia"]
    course.grade_batch({f"{name}.ipynb": build_work(str(i)) for i, name in enumerate(names)})
    assert len(list_unidentified(course)) == len(names)


def test_a_copy_of_the_solved_notebook_is_not_a_trial(course):
    course.grade_batch(save_file(build_solved_notebook(), course.directory / "mail/ps1.ipynb"))
    assert list(course.read_rows()) == list_unidentified(course) != []


@pytest.mark.parametrize("template", ["{}_ps1", "PS1-{}", "{} Ng ps1"])
def test_a_class_may_put_the_title_in_every_name(course, template):
    for names in [["Ada", "Bob"], ["Cy"]]:
        course.grade_batch({f"{template.format(name)}.ipynb": build_work(name) for name in names})
    assert read_authors(course) == {template.format(name): {name} for name in ("Ada", "Bob", "Cy")}


@pytest.mark.parametrize(
    ("template", "copy_name"), [("{}_ps1", "ps1_kopie"), ("ps1_{}", "copia-ps1")]
)
def test_a_title_on_the_other_side_from_the_class_s_has_no_owner(course, template, copy_name):
    students = [template.format(name) for name in ("ada", "bob")]
    course.grade_batch({f"{name}.ipynb": build_work(name) for name in [*students, copy_name]})
    rows = course.grade_batch({f"{copy_name}.ipynb": build_work("cy")})
    unidentified = list_unidentified(course)
    assert len(unidentified) == 2
    assert rows.keys() - unidentified == set(students)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ps1_ivy", "ivy_ps1"),
        ("ivy_2027_01_15", "ivy_2027_01_20"),
        ("Ivy Nuñez", "nunez_ivy"),
        ("ivy", "ivy_2"),
    ],
)
def test_a_second_name_for_a_student_needs_review(course, first, second):
    classmate = first.lower().replace("ivy", "jo")
    course.grade_batch(
        {f"{first}.ipynb": build_work("ivy"), f"{classmate}.ipynb": build_work("jo")}
    )
    late = {f"{second}.ipynb": build_work("ivy", 1)}
    course.grade_batch(late)
    (unidentified,) = list_unidentified(course)
    (reason,) = course.get_reasons(unidentified)
    assert (reason.code, reason.values["students"]) == (ReasonCode.POSSIBLE_ALIAS, first)
    course.grade_batch(late, "--owner", f"{second}.ipynb", first)
    assert unidentified not in course.grade_batch(late)
    assert "Version 1" in course.read_page(first)


def test_two_versions_in_one_batch_are_not_two_students(course):
    course.grade_batch(CLASS | {"bob_v2.ipynb": build_work("bob", 1)})
    assert (read_authors(course), len(list_unidentified(course))) == (CLASS_AUTHORS, 1)


def test_numbered_names_are_different_students(course):
    names = ["student_1", "student_2", "s100", "s101", "4001", "4002"]
    for name in names:
        course.grade_batch({f"{name}.ipynb": build_work(name, proof_seed="same")})
    assert read_authors(course) == {name: {name} for name in names}


@pytest.mark.parametrize(
    ("directory", "proof_seed"), [("Section A", "same"), ("TD 2", "same"), ("mardi", None)]
)
def test_a_directory_of_students_beside_other_students_is_a_container(
    course, directory, proof_seed
):
    files = {
        f"{directory}/{name}.ipynb": build_work(name, proof_seed=proof_seed)
        for name in ("eve", "fay")
    }
    course.grade_batch(CLASS | files)
    assert read_authors(course) == CLASS_AUTHORS | {"eve": {"eve"}, "fay": {"fay"}}


def test_a_student_s_versions_are_not_students(course):
    files = {"cy/brouillon.ipynb": build_work("cy"), "cy/rendu.ipynb": build_work("cy", 1)}
    assert list(course.grade_batch(CLASS | files)) == ["ada", "bob", "cy"]
    assert course.get_reason_codes("cy") == [ReasonCode.MULTIPLE_NOTEBOOKS]


def test_namesakes_in_two_containers_are_separated_by_their_paths(course):
    files = {"Section A/eve.ipynb": build_work("e1"), "Section B/eve.ipynb": build_work("e2")}
    course.grade_batch(files, "--owner", "Section B/eve.ipynb", "eve b")
    assert read_authors(course) == {"eve": {"e1"}, "eve b": {"e2"}}


@pytest.mark.parametrize("path", ["hw45.ipynb", "hw45/ps1.ipynb"])
def test_the_plain_layout_accepts_a_login_that_resembles_a_title(course, path):
    files = CLASS | {path: build_work("hw")}
    course.grade_batch(files)
    assert len(list_unidentified(course)) == 1
    assert list(course.grade_batch(files, "--layout", "plain")) == ["ada", "bob", "hw45"]
    assert list(course.grade_batch({path: build_work("hw", 1)})) == ["ada", "bob", "hw45"]
    assert "Version 1" in course.read_page("hw45")


@pytest.mark.parametrize("options", [[], ["--layout", "plain"]])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [("ada", {"ada": {"ada", "other"}}), ("ada 2", {"ada": {"ada"}, "ada 2": {"other"}})],
)
def test_a_later_file_with_low_similarity_requires_an_owner(course, options, answer, expected):
    course.grade_batch(CLASS)
    late = {"ada.ipynb": build_work("other")}
    assert "--owner ada.ipynb ada" in grade_ambiguous_batch(course, late, *options)
    course.grade_batch(late, *options, "--owner", "ada.ipynb", answer)
    course.grade_batch(late, *options)
    course.grade_batch(CLASS, *options)
    assert read_authors(course) == CLASS_AUTHORS | expected


def test_work_after_a_blank_handout_is_not_asked_about(course):
    course.grade_batch({"ada.ipynb": build_handout()})
    assert course.grade_batch(CLASS)["ada"]["auto_points"] == "6"


def test_an_owner_option_corrects_an_earlier_one(course):
    path = save_file(build_work("cy"), course.directory / "mail/ps1.ipynb")
    for student in "di", "cy":
        course.grade_batch(path, "--owner", path, student)
    assert read_authors(course) == {"cy": {"cy"}}
    assert len(list((course.output_directory / "feedback").iterdir())) == 1


def test_an_owner_option_can_name_a_whole_batch_or_one_accompanying_file(course):
    archive = build_zip({"ps1.ipynb": build_work("cy"), "helpers.py": b""})
    course.grade_batch(save_file(archive, course.directory / "a.zip"), "--owner", "a.zip", "cy")
    course.grade_batch(CLASS | {"scan.pdf": b"%PDF"}, "--owner", "scan.pdf", "ada")
    records = Gradebook(course.output_directory, "ps1").records
    other_files = {key: record.submissions[0].other_files for key, record in records.items()}
    assert other_files == {"ada": ["scan.pdf"], "bob": [], "cy": ["helpers.py"]}


@pytest.mark.parametrize("option", [("eve.ipynb", "eve"), ("ada.ipynb", " ")])
def test_an_invalid_owner_option_is_rejected(course, option):
    assert course.grade_batch(CLASS, "--owner", *option, status=1) == {}
    assert isinstance(course.error, UsageError)


def grade_moodle(course, participants, *options, name="ps1"):
    files = {
        MOODLE_FILE.format(participant): build_work(author, name=name)
        for participant, author in participants.items()
    }
    return course.grade_batch(files, *options, name=name)


@pytest.mark.parametrize("is_emailed_first", [True, False])
def test_an_emailed_file_goes_to_the_moodle_student_of_its_name(course, is_emailed_first):
    grade_moodle(course, {"Sean O'Brien_74": "sean", "Bo Li_72": "bo"})
    batches = [
        {"Sean O'Brien_74.ipynb": build_work("sean", 1, "ps2")},
        {MOODLE_FILE.format("Sean O'Brien_205"): build_work("sean", 0, "ps2")},
    ]
    for files in batches if is_emailed_first else reversed(batches):
        assert list(course.grade_batch(files, name="ps2")) == ["Sean O'Brien_74"]
    assert get_account(course, "Sean O'Brien_74", "ps2").user_id == "205"


@pytest.mark.parametrize("student", ["Ada King_71", "Ada Lovelace_205"])
def test_a_renamed_moodle_student_needs_review(course, student):
    grade_moodle(course, {"Ada King_71": "ada", "Bo Li_72": "bo"})
    second = {"Ada Lovelace_205": "ada", "Bo Li_206": "bo"}
    grade_moodle(course, second, name="ps2")
    (unidentified,) = list_unidentified(course, "ps2")
    (reason,) = course.get_reasons(unidentified)
    assert (reason.code, reason.values["students"]) == (ReasonCode.POSSIBLE_ALIAS, "Ada King_71")
    grade_moodle(course, second, "--owner", reason.values["file"], student, name="ps2")
    assert list(grade_moodle(course, second, name="ps2")) == [student, "Bo Li_72"]
    assert get_account(course, student, "ps2").user_id == "205"


def test_a_new_moodle_name_is_reported_with_the_option_that_joins_it(course):
    grade_moodle(course, {"Ada King_71": "ada", "Bo Li_72": "bo"})
    second = {"Zed Wu_205": "ada", "Bo Li_206": "bo"}
    assert list(grade_moodle(course, second, name="ps2")) == ["Bo Li_72", "Zed Wu_205"]
    (line,) = [line for line in course.output.splitlines() if "Ada King_71" in line]
    option = shlex.split(line[line.index("--owner") :])[:2]
    rows = grade_moodle(course, second, *option, "Ada King_71", name="ps2")
    assert list(rows) == ["Ada King_71", "Bo Li_72"]
    assert get_account(course, "Ada King_71", "ps2").user_id == "205"
