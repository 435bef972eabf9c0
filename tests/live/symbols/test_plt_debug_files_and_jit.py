"""Names that do not come from a file's own symbol table: stubs, debug files from elsewhere, and generated code."""
import http.server
import os
import re
import shutil
import socket
import threading
from pathlib import Path

import pytest
from harness import CLOCK, FOREVER
from needs import needs

LINKS = {
    "lazy": (),
    "bound at once": ("-Wl,-z,now",),
    "branch tracking": ("-fcf-protection", "-Wl,-z,ibtplt"),
    "fixed address": ("-fno-PIE", "-no-pie"),
    "lld": ("-fuse-ld=lld",),
    "gold": ("-fuse-ld=gold",),
    "static": ("-static",),
}


@pytest.mark.parallel
@pytest.mark.parametrize("link", LINKS)
def test_each_kind_of_stub(t, link):
    snapshot = t.snapshot(*CLOCK, "--annotate", "caller", "--", t.build("stubs", "-fno-builtin", *LINKS[link]), 0.2)
    called = set(re.findall(r"<(\S+)>", " ".join(instruction["text"] for instruction in snapshot["annotation"]["instructions"])))
    assert called >= {"strlen@plt", "own_ifunc@plt"} | (set() if link == "static" else {"ffs@plt", "getpagesize@plt"})
    assert not [row for row in snapshot.rows(dso="stubs") if row["symbol"].startswith("[") and row["percent"] > 1]


@pytest.mark.parallel
@pytest.mark.needs("x86-64")  # only x86 calls through the table in one instruction
def test_calls_without_stubs_are_named_too(t):
    snapshot = t.snapshot(*CLOCK, "--annotate", "caller", "--", t.build("stubs", "-fno-plt"), 0.1)
    assert any("<getpagesize>" in instruction["text"] for instruction in snapshot["annotation"]["instructions"])


def build_id(t, program):
    return re.search(r"Build ID: (\w+)", t.sh("readelf", "-n", program).decode())[1]


@pytest.mark.parallel
@pytest.mark.built_with("liblzma")
def test_mini_debug_info(t):
    needs("xz")
    split = t.copy(t.build("split"))
    t.sh("sh", "-c", "objcopy --only-keep-debug split mini && objcopy -S -K sixty -K thirty -K ten mini && xz mini && "
                     "objcopy --strip-all --add-section .gnu_debugdata=mini.xz split")
    t.snapshot(*CLOCK, "--", split, 0.4).assert_split()


@pytest.mark.parallel
@pytest.mark.parametrize("place", ["{path}", "/split", "/.build-id/{id}.debug", "/usr/lib/debug/.build-id/{id}.debug"])
def test_symfs_gives_only_the_matching_file(t, place):
    whole = t.build("split")
    t.sh("objcopy", "--strip-all", whole, "split")
    digits = build_id(t, whole)
    copy = Path(f"{t.dir}/fs" + place.format(path=t.dir / "split", id=f"{digits[:2]}/{digits[2:]}"))
    copy.parent.mkdir(parents=True)
    shutil.copy(whole, copy)
    t.snapshot(*CLOCK, "--symfs", "fs", "--", "./split", 0.4).assert_split()
    shutil.copy(t.build("split", "-O1"), copy)
    assert t.snapshot(*CLOCK, "--symfs", "fs", "--", "./split", 0.1)["rows"][0]["symbol"].startswith("[split+0x")


@pytest.fixture
def stripped(t):
    needs("libdebuginfod")
    t.env = {name: value for name, value in t.env.items() if "proxy" not in name.lower()}
    t.env["DEBUGINFOD_CACHE_PATH"] = str(t.dir / "cache")
    t.sh("objcopy", "--strip-all", t.build("split"), "split")
    return t.dir / "split"


def serve(t, content):
    """Answers every request with that file. Returns the paths that are asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(content.stat().st_size))
            self.end_headers()
            self.wfile.write(content.read_bytes())

        def log_message(self, *_):
            pass

    server = t.cleanup.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    t.cleanup.callback(server.shutdown)
    t.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
    return asked


@pytest.mark.parallel
def test_debuginfod_gives_names_and_lines(t, stripped):
    asked = serve(t, t.build("split"))
    snapshot = t.snapshot(*CLOCK, "--annotate", "sixty", "--", stripped, 0.4)
    snapshot.assert_split()
    assert snapshot["annotation"]["lines"] and f"/buildid/{build_id(t, stripped)}/debuginfo" in asked


@pytest.mark.parallel
def test_a_server_that_sends_another_file_names_nothing(t, stripped):
    serve(t, t.build("split", "-O1"))
    snapshot = t.snapshot(*CLOCK, "--", stripped, 0.2)
    assert snapshot["rows"][0]["symbol"].startswith("[split+0x") and "another build id" in snapshot.notice("no-symbols")


@pytest.mark.built_with("a disassembler")
def test_a_silent_server_holds_up_neither_the_screen_nor_the_exit(t, stripped, open_screen):
    silent = t.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    t.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
    ui = open_screen("-e", "cpu-clock", "--", stripped, FOREVER)
    ui.shows("[split+0x")
    ui.press("a")
    ui.shows("assembly")
    ui.press("!")
    ui.shows("debuginfod is being asked")
    ui.press("q")
    ui.ends_cleanly(0)


def test_text_on_anonymous_memory_keeps_its_names(any_way):
    remapped = any_way.build("remapped")
    assert any_way.snapshot(*CLOCK, "--", remapped, 0.5).share(symbol="moved", dso="remapped") > 80
    assert any_way.snapshot(*CLOCK, "-d", 0.3, "-p", any_way.start(remapped, FOREVER).pid).share(symbol="moved") > 80


@pytest.mark.parallel
def test_other_code_in_its_place_does_not_get_them(root):
    snapshot = root.snapshot(*CLOCK, "--", root.build("remapped"), 0.5, "other")
    assert snapshot.share(dso="[jit]") > 80 and not snapshot.rows(symbol="moved")


def forget_map(t, pid):
    t.cleanup.callback(Path(f"/tmp/perf-{pid}.map").unlink, missing_ok=True)


def profile_runtime(t, *arguments, how, seconds=0.6):
    snapshot = t.snapshot(*CLOCK, "-s", "symbol,process", *arguments, "--", t.build("runtime"), how, seconds)
    forget_map(t, snapshot["rows"][0]["pid"])
    return snapshot


@pytest.mark.parametrize("how", ["map", "memfd", "jitdump"])
def test_a_later_name_wins_from_then_on(any_way, how):
    snapshot = profile_runtime(any_way, how=how)
    assert [snapshot.share(symbol=name, dso="[jit]") for name in ("first", "second")] == pytest.approx([50, 50], abs=12)
    assert not snapshot.rows(symbol="sec")


def test_a_map_that_is_written_last_names_what_ran_before(t):
    assert profile_runtime(t, how="late", seconds=0.2).share(symbol="first") > 85


def test_a_runtime_that_tells_nothing_gets_the_remedy(t):
    snapshot = profile_runtime(t, how="nothing", seconds=0.1)
    assert f"/tmp/perf-{snapshot['rows'][0]['pid']}.map" in snapshot.notice("no-symbols")


@pytest.mark.parallel
@pytest.mark.parametrize("fault", ["older", "another user's", "a pipe", "too big"])
def test_a_map_that_is_too_big_or_not_the_processes_own_is_not_used(root, fault):
    target = root.start(root.build("runtime"), "nothing", FOREVER)
    path = Path(f"/tmp/perf-{target.pid}.map")
    forget_map(root, target.pid)
    start = next(line for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines() if "rwx" in line).split("-")[0]
    path.write_text(f"{start} 100 planted\n")
    assert root.snapshot(*CLOCK, "-d", 0.2, "-p", target.pid).rows(symbol="planted")
    if fault == "older":
        os.utime(path, (1, 1))
    elif fault == "too big":
        os.truncate(path, 1 << 40)
    elif fault == "a pipe":
        path.unlink()
        os.mkfifo(path)
    else:
        os.chown(path, 12345, 12345)
    assert root.snapshot(*CLOCK, "-d", 0.2, "-p", target.pid)["rows"][0]["symbol"] == "[generated code]"


def test_a_map_under_the_pid_and_tmp_of_a_container(root):
    needs("pid namespaces")
    script = f"exec 3<{root.build('runtime')}; mount -t tmpfs none /tmp && cat <&3 >/tmp/runtime && chmod +x /tmp/runtime && exec /tmp/runtime map {FOREVER}"
    root.start("unshare", "-mpf", "--kill-child", "sh", "-c", script)
    assert root.snapshot(*CLOCK, "-d", 0.3, "--comms", "runtime")["rows"][0]["symbol"] == "first"


def test_generated_code_is_annotated_from_the_process_or_its_jitdump(root):
    target = root.start(root.build("runtime"), "map", FOREVER)
    forget_map(root, target.pid)
    live = root.snapshot(*CLOCK, "--annotate", "first", "-d", 0.2, "-p", target.pid)["annotation"]["instructions"]
    dumped = profile_runtime(root, "--annotate", "first", how="jitdump", seconds=0.3)["annotation"]["instructions"]
    assert len(live) == len(dumped) == 3 and live[0]["text"] == dumped[0]["text"] and live[2]["text"].startswith("ret")
    assert "taken its place" in profile_runtime(root, "--annotate", "first", how="map", seconds=0.4).notice("annotation")


FIB = "function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) } console.log('ready'); "


def test_node_started_before_and_after(t):
    needs("node")
    target = t.start("node", "--perf-basic-prof", "-e", FIB + "for (;;) fibonacci(30)")
    forget_map(t, target.pid)
    assert "fibonacci" in t.snapshot(*CLOCK, "--no-runtimes", "-p", target.pid)["rows"][0]["symbol"]
    target.kill()
    for flag in "--perf-basic-prof", "--perf-prof":
        top = t.snapshot(*CLOCK, "--no-runtimes", "-s", "symbol,process", "--", "node", flag, "-e", FIB + "fibonacci(37)")["rows"][0]
        forget_map(t, top["pid"])
        assert "fibonacci" in top["symbol"]
    assert "--perf-basic-prof" in t.snapshot(*CLOCK, "--no-runtimes", "--", "node", "-e", FIB + "fibonacci(35)").notice("no-symbols")


def test_java_is_named_once_jcmd_has_written_its_map(t, open_screen):
    needs("java", "jcmd", "Java 17")
    (t.dir / "Fib.java").write_text("class Fib { static long sum; static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); } "
                                    "public static void main(String[] a) { for (int i = 0; ; i++) { sum += fibonacci(32); "
                                    'if (i == 20) System.out.println("ready"); } } }')
    target = t.start("java", "Fib.java")
    forget_map(t, target.pid)
    ui = open_screen("--no-runtimes", "-e", "cpu-clock", "--window", "all", "-p", target.pid, size=(160, 24))
    ui.shows("[generated code]", f"jcmd {target.pid} Compiler.perfmap")
    t.sh("jcmd", target.pid, "Compiler.perfmap")
    ui.shows(such_that=lambda text: re.search(r"^ +(9\d|100)\.\d%.*fibonacci", text, re.M))
    assert "fibonacci" in t.snapshot(*CLOCK, "--no-runtimes", "-d", 0.3, "-p", target.pid)["rows"][0]["symbol"]


def test_java_that_ptop_starts_and_that_writes_its_map_at_exit(t):
    needs("java", "Java 17")
    flags = "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"
    (t.dir / "Fib.java").write_text("class Fib { static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); } "
                                    "public static void main(String[] a) { fibonacci(42); } }")
    top = t.snapshot(*CLOCK, "--no-runtimes", "-s", "symbol,process", "--dsos", "[jit]", "--", "java", *flags, "Fib.java")["rows"][0]
    forget_map(t, top["pid"])
    assert "fibonacci" in top["symbol"]
