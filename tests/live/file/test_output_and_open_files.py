"""What ptop writes and holds open: nothing is lost, leaked or waited for."""
import gzip
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import perf_data as made
from harness import CLOCK, FOREVER, PERF_RECORD, SOURCE, wait_for
from needs import needs

pytestmark = pytest.mark.built_with("Jansson", "protobuf-c")
NO_LINK_ORDER = "ASAN_OPTIONS=verify_asan_link_order=0"


@pytest.mark.parallel
@pytest.mark.parametrize("hiding", [("--symbols", "ten"), ("--dsos", "libc.so.6"), ("--comms", "other"), ("-U",)])
def test_saving_keeps_the_samples_that_filters_hide(t, hiding):
    t.output(*CLOCK, *hiding, "-o", "all.pb.gz", "--", t.build("split"), 0.4)
    t.snapshot("-i", "all.pb.gz").assert_split()


@pytest.mark.parallel
def test_the_name_gives_the_format_unless_one_is_asked_for(t):
    t.output(*CLOCK, "-g", "-o", "run.pb.gz", "--", t.build("split"), 0.05)
    for name, start in ("a.PPROF", b"\x1f\x8b"), ("a.svg", b"<"), ("a.json", b"{"), ("a.csv", b"symbol,"), ("a.folded", b"split;"), ("a.txt", b"#"):
        t.output("-i", "run.pb.gz", "--comms", "split", "-o", name)
        assert (t.dir / name).read_bytes().startswith(start), name
    t.output("-i", "run.pb.gz", "--format", "text", "-o", "b.json")
    assert (t.dir / "b.json").read_text().startswith("#")


@pytest.mark.parallel
def test_a_saved_profile_is_its_owners_alone(t, open_screen):
    t.output(*CLOCK, "-o", "batch.pb.gz", "--", "true", under=("sh", "-c", 'umask 0; exec "$@"', "sh"))
    ui = open_screen(*CLOCK, "--", t.build("split"), FOREVER)
    ui.shows("sixty")
    ui.press("w")
    saved = wait_for(lambda: list(t.dir.glob("ptop*.pb.gz")), "nothing is saved")
    assert [path.stat().st_mode & 0o777 for path in (t.dir / "batch.pb.gz", *saved)] == [0o600] * 2


def test_the_output_never_takes_the_place_of_an_input(bench):
    attr = made.Attr()
    data = made.file([attr], attr.sample(1, 0x1010))
    for name in "only.data", "other.data":
        (bench.dir / name).write_bytes(data)
    (bench.dir / "link").symlink_to("only.data")
    os.link(bench.dir / "only.data", bench.dir / "same")
    for name in "./only.data", "link", "same":
        bench.refuses(2, "which -i reads", "-i", "only.data", "-o", name)
        bench.refuses(2, "which --baseline reads", "-i", "other.data", "--baseline", "only.data", "-o", name)
    assert (bench.dir / "only.data").read_bytes() == data


@pytest.mark.parallel
def test_w_on_a_recording_keeps_its_lines(t, open_screen):
    needs("perf", "perf record")
    program = t.copy(t.build("split"))
    t.sh(*PERF_RECORD, "-q", "-o", "perf.data", *CLOCK, program, 0.1)
    ui = open_screen("-i", "perf.data")
    ui.shows("sixty")
    ui.press("w", "q")
    ui.ends_cleanly(0)
    program.unlink()
    [saved] = t.dir.glob("ptop*.pb.gz")
    assert t.snapshot("-i", saved, "-s", "symbol,line").rows(symbol="sixty")[0]["line"]


def test_a_second_save_waits_behind_a_slow_one_and_the_screen_does_not(t, open_screen):
    shim = t.build("slow_disk", "-shared", "-fPIC", "-ldl", "-DWRITING")
    ui = open_screen(*CLOCK, "-d", 0.1, "--", t.build("split"), FOREVER, env=[f"LD_PRELOAD={shim}", NO_LINK_ORDER])
    ui.shows("sixty")
    for count in 1, 2:
        ui.press("w")
        wait_for((t.dir / "waiting").exists, "it does not save")
        before = ui.text()
        ui.shows(such_that=lambda text: text.splitlines()[2:-2] != before.splitlines()[2:-2])
        ui.press("?")
        ui.shows(without=["sixty"])
        ui.press("Escape")
        ui.shows("sixty")
    (t.dir / "go").touch()
    ui.press("q")
    ui.ends_cleanly(0)
    assert [bool(gzip.decompress(path.read_bytes())) for path in t.dir.glob("ptop*.pb.gz")] == [True] * count


@pytest.mark.parallel
def test_running_out_of_memory_is_said_and_gives_the_terminal_back(t, open_screen):
    needs("ptop without a sanitizer")  # which has its own allocator
    target = t.start(t.build("split"), FOREVER)
    ui = open_screen(*CLOCK, "-p", target.pid, env=[f"LD_PRELOAD={t.build('scarce_memory', '-shared', '-fPIC')}"])
    ui.shows("sixty")
    (t.dir / "scarce").touch()
    ui.ends_cleanly(1)
    assert "out of memory" in ui.text()


def open_files(process):
    paths = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        try:
            paths.append(os.readlink(link))
        except FileNotFoundError:
            pass
    return paths


@pytest.mark.built_with("a disassembler")
def test_the_file_of_an_ended_program_is_let_go_and_can_still_be_annotated(t, open_screen):
    program = t.copy(t.build("split"))
    ui = open_screen(*CLOCK, "--window", FOREVER, "--", "sh", "-c", f"{program} 0.5; rm {program}; sleep {FOREVER}")
    ui.shows("sixty")
    wait_for(lambda: not program.exists() and not any(str(program) in path for path in open_files(ui.pid)), "it keeps the file")
    ui.press("Home", "a")
    ui.shows("sixty in split", "mul")


@pytest.fixture
def file_server(root):
    needs("mount namespaces", "FUSE")
    (root.dir / "mount").mkdir()
    server = root.spawn(sys.executable, SOURCE / "tests/live/support/file_server.py", "mount", root.build("split"))
    assert server.stdout.readline() == b"ready\n"
    root.cleanup.callback(subprocess.run, ["umount", "-l", root.dir / "mount"], check=False)
    yield server
    server.kill()


def test_a_dead_file_server_holds_up_no_other_name_and_no_snapshot(root, file_server):
    stuck = [root.start("nice", f"mount/app{number}", FOREVER).pid for number in range(6)]
    file_server.send_signal(signal.SIGSTOP)
    healthy = root.start(root.build("split", "-Dsixty=healthy"), FOREVER).pid
    ptop = root.spawn_ptop(*CLOCK, "--format", "json", "-p", ",".join(map(str, [*stuck, healthy])))
    assert b'"healthy"' in ptop.stdout.readline()
    assert ptop.wait(timeout=20) == 0


def test_q_gives_the_terminal_back_beside_a_dead_file_server(root, file_server, open_screen):
    target = root.start("mount/app", FOREVER)
    healthy = root.start(root.build("split", "-Dsixty=healthy"), FOREVER)
    ui = open_screen(*CLOCK, "-d", 0.1, "--window", 0.3, "-p", f"{target.pid},{healthy.pid}")
    ui.shows("sixty", "healthy")
    file_server.send_signal(signal.SIGSTOP)
    target.kill()
    ui.shows("healthy", without=["sixty"])
    for _ in range(12):
        before = ui.text()
        ui.shows(such_that=lambda text: text != before)
    ui.press("q")
    ui.shows("EXIT 0")


def test_late_names_reach_the_screen_of_an_ended_run_beside_a_dead_file_server(root, file_server, open_screen):
    (root.dir / "slow").mkdir()
    slow_server = root.spawn(sys.executable, SOURCE / "tests/live/support/file_server.py", "slow", root.build("split", "-Dsixty=late"))
    assert slow_server.stdout.readline() == b"ready\n"
    root.cleanup.callback(subprocess.run, ["umount", "-l", root.dir / "slow"], check=False)
    pids = [root.start(f"{folder}/app", FOREVER).pid for folder in ("mount", "slow")]
    for server in file_server, slow_server:
        server.send_signal(signal.SIGSTOP)
    ui = open_screen(*CLOCK, "-p", ",".join(map(str, pids)), "--", "sleep", 0.3)
    ui.shows("ended", "exited", "app", without=["late"])
    slow_server.send_signal(signal.SIGCONT)
    ui.shows("late")
    slow_server.kill()
