"""Tab in a real bash and a real zsh. The program has another name, and the `ptop` on the path is a stranger."""
import os
import pwd
import re
import shlex
from pathlib import Path

import pytest

from harness import FOREVER, SOURCE, wait_for
from needs import BASH_COMPLETION, cgroup_root, needs

pytestmark = pytest.mark.parallel

COMPLETIONS = SOURCE / "build-aux" / "completion"

# Ctrl-T writes the line into a file, and Ctrl-L lists what could come next.
START = {
    "bash": f"""
        PS1='> ' HISTFILE=
        . {BASH_COMPLETION}
        . {shlex.quote(str(COMPLETIONS))}/ptop.bash
        complete -F _ptop other
        bind -x '"\\C-t": printf "%s\\n" "$READLINE_LINE" >line'
        bind '"\\C-l": possible-completions'
        bind 'set completion-query-items 1000'
    """,
    "zsh": f"""
        PS1='> ' LISTMAX=1000
        ln -s {shlex.quote(str(COMPLETIONS))}/ptop.zsh _ptop
        fpath=($PWD $fpath)
        autoload -U compinit && compinit -u -D
        compdef _ptop other
        zstyle ':completion:*' rehash true
        write-line() {{ print -r -- $BUFFER >line }}
        zle -N write-line
        bindkey -e
        bindkey '^T' write-line '^L' list-choices
    """,
}


class Shell:
    def __init__(self, bench, name):
        self.bench, self.name = bench, name
        self.install("ptop", "touch stranger-was-run")
        (bench.dir / "bin" / "other").symlink_to(bench.ptop)
        (bench.dir / f".{name}rc").write_text(f'PATH=$PWD/bin:$PATH\n{START[name]}\ntouch started\n')
        self.tmux("new-session", "-d", "-x", 200, "-y", 200, "env", "-u", "ZDOTDIR", "INPUTRC=/dev/null", name, "-i")
        bench.cleanup.callback(self.tmux, "kill-server")
        wait_for(lambda: (bench.dir / "started").exists() and self.text().strip().endswith(">"), self.text)

    def install(self, name, script):
        path = self.bench.dir / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def tmux(self, *command):
        return self.bench.sh("tmux", "-u", "-S", self.bench.dir / "tmux", "-f", "/dev/null", *command).decode()

    def text(self):
        return self.tmux("capture-pane", "-p")

    def line_after(self, typed, key):
        line = self.bench.dir / "line"
        line.unlink(missing_ok=True)
        self.tmux("send-keys", "C-u", ";", "send-keys", "-l", typed, ";", "send-keys", key, "C-t")
        wait_for(lambda: line.exists() and line.read_text().endswith("\n"), self.text)
        assert not (self.bench.dir / "stranger-was-run").exists()
        return line.read_text().rstrip(" ,\n")

    def completes(self, typed, added):
        assert self.line_after(typed, "Tab") == typed + added, self.text()

    def listing(self, typed):
        """The words on the screen."""
        self.tmux("send-keys", "C-u", "clear", "Enter")
        wait_for(lambda: self.text().strip() == ">", self.text)
        self.line_after(typed, "C-l")
        return set(self.text().split())

    def offers(self, typed, added):
        """Alone or among others."""
        last = re.split("[ ,]", typed + added)[-1]
        return self.line_after(typed, "Tab") == typed + added or any(word.split(",")[-1] == last for word in self.listing(typed))


@pytest.fixture(params=["bash", "zsh"])
def shell(bench, request):
    needs("tmux", request.param)
    if request.param == "bash":
        needs("bash-completion")
    return Shell(bench, request.param)


def in_source(path, pattern):
    found = re.findall(pattern, (SOURCE / path).read_text())
    assert found
    return set(found)


def test_every_option_of_the_table_is_offered_and_no_other(shell):
    table = "src/cli/option_table.c"
    names = (in_source(table, r'\t(?:ROW|DEFAULT)\([^,]+, "([^"]+)"') | in_source(table, r'\.name = "([^"]+)"')
             | in_source(table, r'\tROW\([^,]+, "[^"]+", [^,]+, "([^"]+)"'))
    offered = {word for word in shell.listing("other --") if word.startswith("--") and word != "--"}
    assert offered == {f"--{name}" for name in names}


def test_every_key_format_and_branch_filter_is_offered(shell):
    assert in_source("src/profile/keys/keys.c", r'\[KEY_\w+\] = \{ "(\w+)"') <= shell.listing("other -s ")
    assert in_source("src/report/output_format.c", r'\.name = "(\w+)"') <= shell.listing("other --format ")
    assert in_source("events/parse/branch_filter.c", r'\{ "(\w+)", PERF') <= shell.listing("other -j ")


def test_a_value_completes_however_its_option_is_written(shell):
    for typed, added in [("--no-inh", "erit"), ("-s thr", "ead"), ("--sort thr", "ead"), ("--sort=thr", "ead"),
                         ("-sthr", "ead"), ("-bgs thr", "ead"), ("-s cpu,dso,thr", "ead"), ("--sort=cpu,thr", "ead"),
                         ("-d 2 -e a:b --window=5 --format fol", "ded"), ("--call-graph dw", "arf"), ("-M in", "tel"),
                         ("--window a", "ll"), ("-F m", "ax"), ("-j any,ind_c", "all"), ("--order del", "ta"),
                         ("--metric faults-per-ms,switches-p", "er-ms"), ("--percent-limit bi", ""),
                         ("--fail-if +5% -s thr", "ead")]:
        shell.completes(f"other {typed}", added)


def test_the_program_is_called_as_it_was_typed(shell):
    shell.install("other", "touch stranger-was-run")
    (shell.bench.dir / "other").symlink_to(shell.bench.ptop)
    shell.completes("./other --sort thr", "ead")
    shell.completes("~/other --sort thr", "ead")


def test_files_and_folders_complete(shell):
    (shell.bench.dir / "old run.pb.gz").touch()
    (shell.bench.dir / "tree").mkdir()
    (shell.bench.dir / "trellis").touch()
    shell.completes("other -i old", r"\ run.pb.gz")
    shell.completes("other --baseline=old", r"\ run.pb.gz")
    shell.completes("other --symfs tr", "ee/")


@pytest.mark.alone
def test_tasks_users_and_cpus_complete(shell):
    bench = shell.bench
    process = bench.spawn(bench.copy(Path("/bin/sleep"), "od$(d) name"), FOREVER)
    pid = str(process.pid)
    for option in "-p", "-t":
        assert shell.offers(f"other {option} 1,{pid[:-1]}", pid[-1])
    assert shell.offers("other -C ", str(max(os.sched_getaffinity(0))))
    shell.completes("other --comms sh,od", r"\$\(d\)\ name")
    shell.completes("other -p 1,od", r"\$\(d\)\ name")
    user = pwd.getpwuid(0).pw_name
    shell.completes(f"other -u {user[:-1]}", user[-1])


def test_cgroups_complete(shell):
    needs("writable cgroups")
    name = f"ptop-completion-{os.getpid()}-end"
    for folder in Path(cgroup_root(), name), Path(cgroup_root(), name, "below"):
        folder.mkdir()
        shell.bench.cleanup.callback(folder.rmdir)
    shell.completes(f"other -G {name[:-2]}", "nd/")
    shell.completes(f"other -G /{name}/be", "low/")
    shell.completes(f"other --cgroup={cgroup_root()}/{name}/be", "low/")


def test_a_command_and_its_arguments_complete(shell):
    shell.install("workload-of-mine", "")
    (shell.bench.dir / "argument").touch()
    shell.completes("other -- workload-of", "-mine")
    shell.completes("other -b workload-of", "-mine")
    shell.completes("other -e a:b --sort=cpu -- workload-of", "-mine")
    shell.completes("other -s cpu -- workload-of-mine -s argu", "ment")
    shell.completes("other -- workload-of-mine --no-inh", "")
    shell.completes("other -e a:b -- other --sort thr", "ead")


def test_events_complete_in_lists_and_groups(shell, t):
    shell.completes("other -e minor-f", "aults")
    shell.completes("other --event=cpu-clock:u,minor-f", "aults")
    shell.completes("other --order minor-f", "aults")
    shell.completes("other -e faults-per", "")
    assert shell.line_after("other -e '{cpu-clock,minor-f", "Tab").rstrip("'") == "other -e '{cpu-clock,minor-faults"


def test_tracepoints_complete_past_their_colon(shell, t):
    needs("scheduler tracepoints")
    shell.completes("other -e sched:sched_swi", "tch")
    shell.completes("other --event=sched:sched_switch,sched:sched_process_fo", "rk")
    assert any(word.endswith("sched_switch") for word in shell.listing("other -e sched:"))


def test_common_names_complete_for_a_user_who_may_not_measure(shell):
    bench = shell.bench
    shell.install("other", f'exec {bench.build("deny")} {bench.ptop} "$@"')
    shell.completes("other --metric branch-mp", "ki")
    offered = shell.listing("other -e ") - {">", "other", "-e"}
    assert {"cycles", "cpu-clock"} <= offered <= in_source("events/generic.c", r'\t\{ "([\w-]+)"')
