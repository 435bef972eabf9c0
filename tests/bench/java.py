"""Compares ptop's profile of javac with Java Flight Recorder's of the same run, and measures what -g costs a JVM."""
import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from slowdown import AS_NOBODY, measure, ptop_runs
from terminal import started

CLASSES, METHODS = 150, 20
TOP = 15

METHOD = """
    static <T extends Comparable<T>> Map<String, List<T>> group{n}(Collection<? extends T> items, int limit) throws Exception {{
        Map<String, List<T>> groups = new TreeMap<>();
        for (T item : items) {{
            switch (item.hashCode() % {n}) {{
            case 0: groups.computeIfAbsent("k" + item + limit, key -> new ArrayList<>()).add(item); break;
            default: try (Scanner scanner = new Scanner(item.toString())) {{ limit += scanner.nextInt() * {n}; }}
            }}
        }}
        groups.put("all", items.stream().filter(Objects::nonNull).sorted().collect(Collectors.toList()));
        return groups;
    }}
"""

JOB = """
public class Job {
    static long work(int depth, long x) {
        if (depth > 0)
            return work(depth - 1, x) + 1;
        for (int i = 0; i < 20000; i++)
            x *= x + 3;
        return x;
    }

    static long sink;

    static double job() {
        long start = System.nanoTime();
        for (int i = 0; i < 3000; i++)
            sink = work(28, sink | 1);
        return (System.nanoTime() - start) / 1e9;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 10; i++)
            job();
        System.out.println("ready");
        while (System.in.read() >= 0)
            System.out.println(job());
    }
}
"""


def execute(folder: Path, *command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(word) for word in command], cwd=folder, check=True, capture_output=True, text=True)


def write_sources(folder: Path) -> list[Path]:
    body = "".join(METHOD.format(n=n + 1) for n in range(METHODS))
    sources = [folder / f"Source{number}.java" for number in range(CLASSES)]
    for source in sources:
        source.write_text(f"import java.util.*;\nimport java.util.stream.*;\n\nclass {source.stem} {{{body}}}\n")
    return sources


def without_number(name: str) -> str:
    """The two tools differ in what they keep of the name of a class that the JVM has made up."""
    return re.sub(r"(\$\$Lambda|\$[DB]?MH).*\.", r"\1.", name)


def overlap(first: Counter[str], second: Counter[str]) -> float:
    return sum(min(first[name] / first.total(), second[name] / second.total()) for name in first)


def recorded_methods(folder: Path) -> list[str]:
    text = execute(folder, "jfr", "print", "--events", "jdk.ExecutionSample", "--stack-depth", 1, "--json", "run.jfr").stdout
    tops = [event["values"]["stackTrace"]["frames"][0]["method"] for event in json.loads(text)["recording"]["events"]
            if event["values"]["stackTrace"] and event["values"]["sampledThread"]["javaName"] == "main"]
    return [without_number(f"{top['type']['name'].replace('/', '.')}.{top['name']}") for top in tops]


def compare(ptop: str, folder: Path) -> None:
    recorder = "-J-XX:StartFlightRecording=filename=run.jfr,settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms"
    execute(folder, ptop, "-g", "-e", "cpu-clock", "-o", "run.pb.gz", "--format", "pprof", "--", "javac", recorder, "-d", "out", *write_sources(folder))
    rows = json.loads(execute(folder, ptop, "-i", "run.pb.gz", "--format", "json", "-E", 0).stdout)["rows"]
    generated = [row for row in rows if row["dso"] in ("[java]", "[jit]")]
    ours: Counter[str] = Counter()
    for row in generated:
        if not row["symbol"].startswith("["):
            ours[without_number(row["symbol"])] += row["samples"]["cpu-clock"]
    lines = execute(folder, ptop, "-i", "run.pb.gz", "--format", "folded").stdout.splitlines()
    stacks = [(stack, int(weight)) for stack, weight in (line.rsplit(" ", 1) for line in lines if line.startswith("javac;"))]
    whole = sum(weight for stack, weight in stacks if "[incomplete]" not in stack) / sum(weight for _, weight in stacks)
    recorded = recorded_methods(folder)
    theirs = Counter(recorded)

    print(f"javac on {CLASSES * METHODS * METHOD.count(chr(10))} lines: {ours.total()} samples of ptop, {theirs.total()} of JFR")
    print(f"  named, of the samples in generated code: {ours.total() / sum(row['samples']['cpu-clock'] for row in generated):.1%}")
    print(f"  whole, of the main thread's stacks:      {whole:.1%}")
    print(f"  overlap of all methods' shares:          {overlap(ours, theirs):.1%}")
    print(f"  that of JFR's even and odd samples:      {overlap(Counter(recorded[::2]), Counter(recorded[1::2])):.1%}")
    print("   ptop    JFR  method")
    for name in dict.fromkeys(name for counts in (ours, theirs) for name, _ in counts.most_common(TOP)):
        print(f"  {ours[name] / ours.total():5.1%}  {theirs[name] / theirs.total():5.1%}  {name}")


def measure_slowdown(ptop: str, folder: Path) -> None:
    (folder / "Job.java").write_text(JOB)
    execute(folder, "javac", "Job.java")
    folder.chmod(0o755)
    with started(*AS_NOBODY, "java", "-XX:-UsePerfData", "-cp", folder, "Job") as job:
        measure("Java, 30 frames deep", job, ptop_runs(shutil.copy(ptop, folder), job.pid))


def run(ptop: str) -> None:
    if not all(map(shutil.which, ("java", "javac", "jfr"))):
        print("Java: left out, as it needs a JDK of version 17 or later")
        return
    ptop = str(Path(ptop).resolve())
    with tempfile.TemporaryDirectory() as name:
        compare(ptop, Path(name))
        measure_slowdown(ptop, Path(name))
