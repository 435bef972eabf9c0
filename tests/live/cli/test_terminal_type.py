"""The screen on a terminal whose type is not known."""
import pytest

pytestmark = pytest.mark.parallel


@pytest.mark.parametrize("setting", [["TERM=no-such-terminal"], ["TERM="], ["-u", "TERM"]])
def test_an_unknown_terminal_is_taken_for_an_xterm(t, open_screen, setting):
    open_screen("--", t.build("phases"), 0.2, 0, env=setting).shows("calm")
