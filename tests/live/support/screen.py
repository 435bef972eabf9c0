"""ptop in tmux. When it ends, the pane shows EXIT, its status, and whether the terminal's modes are as they were."""
import shlex
import tempfile
from pathlib import Path

from harness import wait_for, words


class Screen:
    def __init__(self, bench, *arguments, size=(80, 24), env=(), in_shell=False):
        socket = tempfile.mkdtemp(dir=bench.dir) + "/tmux"
        self.tmux = lambda *command: bench.sh("tmux", "-u", "-S", socket, "-f", "/dev/null", *command)
        self.pid_file = Path(socket + ".pid")
        ptop = shlex.join(words(["sh", "-c", f'echo $$ >{self.pid_file}; exec "$@"', "sh", "env", *env, *bench.user, *bench.command(*arguments)]))
        script = (f'ulimit -c 0; trap : INT; modes=$(stty -g); {ptop}; echo EXIT $?; '
                  '[ "$(stty -g)" = "$modes" ] && echo MODES KEPT; sleep 60')
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", *(["-i"] if in_shell else ["-c", script]))
        bench.cleanup.callback(self.close)
        if in_shell:
            self.press(ptop, "Enter")

    def close(self):
        if self.tmux:
            self.tmux("kill-server")
        self.tmux = None

    @property
    def pid(self):
        return int(self.pid_file.read_text())

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags).decode()

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", "--", key)

    def click(self, label):
        y, line = next((y, line) for y, line in enumerate(self.text().splitlines()) if label in line)
        self.drag(y, line.index(label), line.index(label))

    def drag(self, y, from_x, to_x):
        y, from_x, to_x = y + 1, from_x + 1, to_x + 1
        if self.tmux("display", "-p", "#{mouse_sgr_flag}").strip() == b"1":
            report = f"\x1b[<0;{from_x};{y}M\x1b[<0;{to_x};{y}m"
        else:
            report = "".join("\x1b[M" + "".join(chr(32 + value) for value in (button, x, y)) for button, x in ((0, from_x), (3, to_x)))
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in report.encode()))

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def shows(self, *present, without=(), such_that=lambda text: True):
        def look():
            text = self.text()
            assert "EXIT " not in text or any("EXIT" in part for part in present), text
            return all(part in text for part in present) and not any(part in text for part in without) \
                and such_that(text) and text
        return wait_for(look, lambda: f"the screen does not show {present} without {without}:\n{self.text()}")

    def is_taken(self):
        """Whether the alternate screen, a hidden cursor or mouse reporting is in force."""
        return self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{mouse_any_flag}").strip() != b"010"

    def ends_cleanly(self, status):
        self.shows(f"EXIT {status}", "MODES KEPT")
        assert not self.is_taken()
