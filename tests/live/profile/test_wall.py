"""Each row's share of the elapsed time. The workload is causes.c."""
import json
import math

import pytest

from harness import Snapshot
from needs import needs_library


def figure(snapshot, event, symbol):
    return sum(row["counts"][event] for row in snapshot.rows(symbol=symbol)) / 1e9


@pytest.mark.parametrize("more", [(), ("--off-cpu",)], ids=["alone", "with waits"])
def test_a_moment_is_divided_among_the_threads_that_run_in_it(any_way, more):
    """Serial and parallel phases take turns every few milliseconds. On two idle CPUs, the bounds for the parallel ones meet."""
    done = any_way.run("--format", "json", "--wall", *more, "--", any_way.build("causes"), "requests", 150)
    snapshot, parallel_seconds = Snapshot(json.loads(done.stdout)), float(done.stderr)
    error = 5 * math.sqrt(snapshot.row(symbol="together")["samples"]["cpu-clock"]) / 997
    assert figure(snapshot, "wall", "alone") == pytest.approx(figure(snapshot, "cpu-clock", "alone"), rel=0.05)
    assert 0.499 * figure(snapshot, "cpu-clock", "together") <= figure(snapshot, "wall", "together") <= parallel_seconds + error / 2
    row = snapshot.row(symbol="alone")
    assert row["wall"] == pytest.approx(100 * figure(snapshot, "wall", "alone") / snapshot["window"]["seconds"], rel=1e-3)
    assert [row["wall"] for row in snapshot["rows"]] == sorted((row["wall"] for row in snapshot["rows"]), reverse=True)


@pytest.mark.parallel
def test_it_is_saved_and_weighs_stacks(t):
    needs_library("protobuf-c")
    t.output("--wall", "-g", "-o", "saved.pb.gz", "--", t.build("causes"), "requests", 60)
    snapshot, stacks = t.snapshot("-i", "saved.pb.gz", "--wall"), t.folded("-i", "saved.pb.gz", "--wall")
    assert stacks.weight() == snapshot["events"][snapshot.event_names().index("wall")]["total"] and stacks.weight("together") > 0
    t.output("-o", "plain.pb.gz", "--", "true")
    t.refuses(2, "taken with --wall", "-b", "-i", "plain.pb.gz", "--wall")


@pytest.mark.parallel
def test_the_screen_is_sorted_by_it(open_screen, t):
    open_screen("--wall", "-d", 0.3, "--", t.build("causes"), "requests", 10000).shows("Wall%▼", "alone", "together", "of the time")
