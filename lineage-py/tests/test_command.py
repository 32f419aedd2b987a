import os
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "sql_lineage"]
ANALYZE = ["analyze", "-d", "postgres"]


def run(*args, text=""):
    return subprocess.run([*COMMAND, *args], input=text, text=True, capture_output=True)


def test_it_prints_lineage():
    done = run(*ANALYZE, "-", text="SELECT a FROM t")
    assert (done.returncode, done.stderr) == (0, "")
    assert "public.t.a" in done.stdout


def test_its_help_names_the_command():
    done = run("--help")
    assert done.returncode == 0
    assert "Usage: lineage " in done.stdout


@pytest.mark.parametrize(
    ("args", "status"),
    [([*ANALYZE, "-"], 1), ([*ANALYZE, "missing.sql"], 2), ([*ANALYZE, b"\xff.sql"], 2), (["--unknown"], 2)],
)
def test_a_failure_has_its_exit_status(args, status):
    done = run(*args, text="SELECT FROM WHERE")
    assert done.returncode == status
    assert "Traceback" not in done.stderr


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *ANALYZE, "-"], input=b"SELECT a FROM t", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_ctrl_c_ends_it_while_it_waits_for_input():
    def heed_ctrl_c():
        """A shell has its background jobs ignore Ctrl-C, and these tests may be one."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipe = subprocess.PIPE
    with subprocess.Popen([*COMMAND, "batch"], stdin=pipe, stdout=pipe, stderr=pipe, preexec_fn=heed_ctrl_c) as child:
        child.stdin.write(b'{"dialect": "postgres", "sql": "SELECT 1"}\n')
        child.stdin.flush()
        assert child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=60) == -signal.SIGINT
        assert child.stderr.read() == b""
