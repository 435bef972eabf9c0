"""build-aux/check-layers, on a made-up tree that has one empty module in each layer."""
import runpy
import subprocess
import sys

import pytest

from harness import SOURCE

SCRIPT = SOURCE / "build-aux/check-layers"
FOLDERS = [layer for layer in runpy.run_path(str(SCRIPT))["LAYERS"] if not layer.endswith(".c")]


def check(folder):
    done = subprocess.run([sys.executable, SCRIPT, folder], capture_output=True, text=True)
    return done.returncode, done.stderr


def include(*paths):
    return "".join(f'#include "{path}"\n' for path in paths)


def function(name, body=""):
    return f"void {name}(void)\n{{\n\t{body}\n}}\n"


@pytest.fixture
def check_with(tmp_path):
    """Adds files to the tree, given as {path: text}, and returns the status and the messages of the check."""
    def run(files):
        for path, text in {"src/main.c": function("main"), **{f"{folder}/empty.h": "" for folder in FOLDERS}, **files}.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        return check(tmp_path)
    return run


def test_dependencies_that_point_one_way_pass(check_with):
    assert check_with({
        "ui/views/a.c": include("ui/views/a.h", "ui/views/b.h", "ui/term/c.h", "src/base/empty.h") + function("a", "c();"),
        "ui/views/a.h": "void a(void);\n",
        "ui/views/b.h": include("ui/term/c.h"),
        "ui/term/c.c": "#include <curses.h>\n" + include("ui/term/c.h", "config.h") + function("c", "/* a(); */"),
        "ui/term/c.h": "void c(void);\n",
    }) == (0, "")


@pytest.mark.parametrize("user", ["events/a.c", "events/ring/a.c", "events/ring/deeper/a.h"])
@pytest.mark.parametrize("line", ['#include "ui/views/b.h"', "#  include <ui/views/b.h>"])
def test_an_include_upwards_fails_at_any_depth(check_with, user, line):
    status, told = check_with({user: line, "ui/views/b.h": ""})
    assert status == 1 and f"{user} includes ui/views/b.h, but events may not depend on ui" in told


def test_an_include_of_a_layer_beside_its_own_fails(check_with):
    status, told = check_with({"events/ring/a.c": include("symbols/empty.h")})
    assert status == 1 and "events may not depend on symbols" in told


def test_a_call_upwards_fails_without_an_include(check_with):
    status, told = check_with({"events/ring/a.c": "void b(void);\n" + function("a", "b();"), "ui/b.c": function("b")})
    assert status == 1 and "events/ring/a.c uses b, but events may not depend on ui" in told


@pytest.mark.parametrize("text, library, owner, other", [
    ("#include <ncursesw/curses.h>", "curses", "ui", "src/report"),
    ("long number = SYS_perf_event_open;", "perf_event_open", "events", "src/live"),
    ("#include <perfmon/pfmlib.h>", "libpfm4", "events", "src/cli"),
    ("#include <bpf/libbpf.h>", "libbpf", "events/bpf", "events"),
    ("#include <elfutils/libdw.h>", "libelf and libdw", "symbols", "src/profile"),
])
def test_a_restricted_library_fails_in_a_sub_folder_of_any_but_its_owner(check_with, text, library, owner, other):
    assert check_with({f"{owner}/sub/a.c": text}) == (0, "")
    status, told = check_with({f"{other}/sub/a.c": text})
    assert status == 1 and f"{other}/sub/a.c uses {library}, which only {owner}/ may" in told


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_a_circle_of_modules_fails(check_with, names):
    files = {}
    for name, used in zip(names, names[1:] + names[0]):
        files.update({f"ui/views/{name}.c": include(f"ui/views/{used}.h"), f"ui/views/{name}.h": ""})
    status, told = check_with(files)
    assert status == 1 and told.count("a circle") == 1 and all(f"ui/views/{name}.c includes" in told for name in names)


def test_a_circle_through_a_function_that_another_header_declares_fails(check_with):
    files = {"ui/a.h": "void a(void);\nvoid b(void);\n", "ui/b.c": include("ui/a.h") + function("b")}
    assert check_with({**files, "ui/a.c": include("ui/a.h") + function("a")}) == (0, "")
    status, told = check_with({**files, "ui/a.c": include("ui/a.h") + function("a", "b();")})
    assert status == 1 and "a circle" in told and "ui/a.c uses b" in told


@pytest.mark.parametrize("one, other", [("ui/views", "ui/term"), ("ui", "ui/term"), ("ui/views/deeper", "ui/term")])
def test_a_circle_of_folders_fails_though_their_modules_have_none(check_with, one, other):
    files = {f"{one}/a.c": include(f"{other}/b.h"), f"{other}/b.h": "", f"{one}/d.h": ""}
    assert check_with(files) == (0, "")
    status, told = check_with({**files, f"{other}/c.c": include(f"{one}/d.h")})
    assert status == 1 and "a circle" in told and "ui/term/ -> " in told


def test_a_missing_or_empty_directory_cannot_be_checked(tmp_path):
    for folder in tmp_path / "missing", tmp_path:
        status, told = check(folder)
        assert status == 2 and "cannot check" in told


@pytest.mark.parametrize("files, cause", [
    ({"extra/a.c": ""}, "extra/a.c is in no layer"),
    ({"src/extra/sub/a.h": ""}, "src/extra/sub/a.h is in no layer"),
    ({"events/a.c": include("../ui/empty.h")}, "includes ../ui/empty.h"),
    ({"events/a.c": "#include <../ui/empty.h>"}, "includes ../ui/empty.h"),
    ({"events/a.c": include("empty.h")}, "includes empty.h"),
    ({"src/main.c": ""}, "no definition of main"),
], ids=["a folder in no layer", "a sub-folder in no layer", "a relative include", "in angle brackets", "a bare name", "no main"])
def test_a_tree_that_the_rules_do_not_cover_cannot_be_checked(check_with, files, cause):
    status, told = check_with(files)
    assert status == 2 and cause in told


@pytest.mark.parametrize("use", [
    "static const struct {\n\tvoid (*run)(void);\n} table[] = { { b } };",
    "static void (*const table[])(void) = { b };",
    "static const struct ops table[ARRAY_SIZE(other)] = {\n\t{ .run = b },\n};",
    "#define RUN() b()",
])
def test_a_function_that_only_a_table_or_a_macro_names_counts_as_used(check_with, use):
    status, told = check_with({"events/a.c": f"void b(void);\n{use}\n", "ui/b.c": "__attribute__((cold)) " + function("b")})
    assert status == 1 and "events/a.c uses b" in told


def test_a_variable_counts_without_an_initialiser_and_with_its_extern_in_a_function(check_with):
    status, told = check_with({"events/a.c": function("a", "extern int b;\n\tb++;"), "ui/b.c": "int b;\n"})
    assert status == 1 and "events/a.c uses b" in told


def test_an_include_upwards_of_a_generated_header_fails(check_with):
    status, told = check_with({"events/a.c": include("src/report/pprof.pb-c.h")})
    assert status == 1 and "events may not depend on src/report" in told


@pytest.mark.parametrize("files", [{"events/a.c": "#include <./ui/empty.h>"}, {"events/a.c": "#include HEADER"}, {"stray.c": ""}])
def test_what_it_cannot_follow_is_no_pass(check_with, files):
    assert check_with(files)[0] == 2
