"""ptop as root, on another user's process that points it at files: they neither block it nor show through it."""
import os
import re
import shutil
import threading
from pathlib import Path

import pytest
from harness import AS_NOBODY, CLOCK, FOREVER, WORKLOADS, wait_for
from needs import needs

pytestmark = pytest.mark.parallel

SECRET = "not for nobody"


@pytest.fixture
def suspect(root):
    """Starts a program as nobody. ptop stays root."""
    needs("setpriv")
    return lambda *command, groups=(): root.start(*(AS_NOBODY[:-1] + (f"--groups={groups[0]}",) if groups else AS_NOBODY), *command)


def write_secret(path, mode=0o600):
    path.write_text(f"{SECRET}\n" * 100)
    path.chmod(mode)
    return path


def claiming_source(t, path, *flags):
    """The workload "lines", with debug information that says that this is its source."""
    (t.dir / "claim.c").write_text(f'#line 1 "{path}"\n' + (WORKLOADS / "lines.c").read_text())
    t.sh("cc", "-O2", "-g", f"-I{WORKLOADS}", "claim.c", *flags, "-o", "claim")
    return t.dir / "claim"


def source_of(t, target, *options):
    lines = t.snapshot(*CLOCK, "-d", 0.2, "--annotate", "outer", *options, "-p", target.pid)["annotation"]["lines"]
    assert lines
    return " ".join(line["text"] or "" for line in lines)


@pytest.mark.parametrize("way", ["its mode", "its folder", "a link", "a relative path", "a way up from --source-dir"])
def test_source_that_the_target_may_not_read_is_not_shown(root, suspect, way):
    (root.dir / "closed").mkdir(0o700)
    (root.dir / "src").mkdir()
    secret = write_secret(root.dir / "closed/secret", 0o644) if way == "its folder" else write_secret(root.dir / "secret")
    (root.dir / "link").symlink_to(secret)
    path = {"a link": root.dir / "link", "a relative path": "secret", "a way up from --source-dir": "/x/../secret"}.get(way, secret)
    program = claiming_source(root, path, *(["-fdebug-prefix-map=" + f"{root.dir}=."] if way == "a relative path" else []))
    options = ("--source-dir", "src") if "--source-dir" in way else ()
    target = suspect(program, FOREVER)
    assert SECRET not in source_of(root, target, *options)
    secret.chmod(0o644)
    (root.dir / "closed").chmod(0o755)
    assert SECRET in source_of(root, target, *options)


def test_source_is_shown_by_the_targets_groups_to_root_and_from_source_dir(root, suspect):
    secret = write_secret(root.dir / "secret", 0o640)
    os.chown(secret, 0, 4242)
    program = claiming_source(root, secret)
    assert SECRET in source_of(root, suspect(program, FOREVER, groups=[4242]))
    assert SECRET in source_of(root, root.start(program, FOREVER))
    assert SECRET in source_of(root, suspect(program, FOREVER), "--source-dir", ".")


@pytest.mark.parametrize("path", ["/dev/zero", "/proc/self/environ", "pipe"])
def test_a_source_path_that_is_no_file_is_not_read(root, path):
    os.mkfifo(root.dir / "pipe")
    assert not source_of(root, root.start(claiming_source(root, root.dir / path), FOREVER)).strip()


@pytest.mark.parametrize("old_kernel", [False, True])
@pytest.mark.parametrize("way", ["an absolute link", "a link upwards", "a relative path"])
def test_no_source_path_leads_out_of_the_targets_root(root, way, old_kernel):
    needs("chroot", "cc -static")
    jail = root.dir / "jail"
    jail.mkdir()
    write_secret(root.dir / "secret", 0o644)
    (jail / "link").symlink_to(root.dir / "secret" if way == "an absolute link" else "../secret")
    flags = [f"-fdebug-prefix-map={root.dir}=."] if way == "a relative path" else []
    shutil.copy(claiming_source(root, "secret" if flags else "/link", "-static", *flags), jail)
    if old_kernel:
        root.pretend_old_kernel()
    target = root.start("chroot", jail, "/claim", FOREVER)
    assert SECRET not in source_of(root, target)
    (jail / "link").unlink()
    write_secret(jail / ("secret" if flags else "link"))
    assert SECRET in source_of(root, target)


@pytest.mark.parametrize("fault", ["closed", "a link to a closed one", "a pipe", "a device"])
def test_a_debug_file_that_the_target_may_not_read_gives_no_names(root, suspect, fault):
    needs("objcopy")
    program, debug = root.copy(root.build("split")), root.dir / "split.debug"
    root.sh("objcopy", "--only-keep-debug", program, debug)
    root.sh("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    target = suspect(program, FOREVER)
    assert root.snapshot(*CLOCK, "-d", 0.2, "-p", target.pid).rows(symbol="sixty")
    debug.chmod(0o600)
    if fault != "closed":
        kept = debug.rename(root.dir / "kept")
        os.mkfifo(debug) if fault == "a pipe" else debug.symlink_to("/dev/zero" if fault == "a device" else kept)
    snapshot = root.snapshot(*CLOCK, "-d", 0.2, "-p", target.pid)
    assert snapshot.share(dso="split") > 50 and not snapshot.rows(symbol="sixty")


@pytest.mark.parametrize("fault", ["closed", "a link to a closed one", "a device", "the kernel's"])
def test_a_map_that_the_target_may_not_read_gives_no_names(root, suspect, fault):
    target = suspect(root.build("runtime"), "nothing", FOREVER)
    path = Path(f"/tmp/perf-{target.pid}.map")
    root.cleanup.callback(path.unlink, missing_ok=True)
    start = re.search(r"^(\w+)-\S+ rwx", Path(f"/proc/{target.pid}/maps").read_text(), re.M)[1]
    path.write_text(f"{start} 100 planted\n")
    path.chmod(0o644)
    assert root.snapshot(*CLOCK, "-d", 0.2, "-p", target.pid).rows(symbol="planted")
    path.chmod(0o600)
    if fault != "closed":
        kept = shutil.move(path, root.dir / "kept")
        path.symlink_to({"a device": "/dev/zero", "the kernel's": "/proc/self/pagemap"}.get(fault, kept))
    snapshot = root.snapshot(*CLOCK, "-d", 0.2, "-p", target.pid)
    assert snapshot["rows"][0]["symbol"] == "[generated code]" and "sudo" not in snapshot.notice("no-symbols")


@pytest.mark.alone
def test_a_file_that_is_cut_again_and_again_while_it_is_read(t):
    """The program keeps its code: only the symbols and the debug information behind that come and go."""
    plugin = t.copy(t.build("plugin", "-shared", "-fPIC"))
    whole = plugin.read_bytes()
    target = t.spawn(t.build("host", "-ldl"), 1, plugin, FOREVER)
    wait_for(lambda: t.snapshot(*CLOCK, "-d", 0.1, "-p", target.pid).rows(symbol="NAME"), "the library never runs")
    stop = threading.Event()

    def cut():
        with open(plugin, "r+b", buffering=0) as file:
            while not stop.is_set():
                file.truncate(whole.index(b"GCC: ") if b"GCC: " in whole else len(whole) - 2000)
                os.pwrite(file.fileno(), whole, 0)

    cutter = threading.Thread(target=cut)
    cutter.start()
    try:
        for _ in range(8):
            assert t.snapshot(*CLOCK, "-g", "-s", "dso,line", "-d", 0.1, "-p", target.pid).share(dso="plugin") > 20
    finally:
        stop.set()
        cutter.join()


@pytest.mark.parametrize("fault", ["closed", "a pipe"])
def test_a_split_debug_file_that_the_target_may_not_read_is_not_used(root, suspect, fault):
    def inlined():
        return root.snapshot(*CLOCK, "-d", 0.2, "-s", "inline", "-p", target.pid).rows(inline="tucked_in")

    target = suspect(claiming_source(root, "lines.c", "-gsplit-dwarf"), FOREVER)
    assert inlined()
    [split] = root.dir.glob("*.dwo")
    split.chmod(0o600)
    if fault == "a pipe":
        split.unlink()
        os.mkfifo(split)
    assert not inlined()
