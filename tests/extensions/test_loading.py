import json
import textwrap

import pytest
from typer.testing import CliRunner

from tests.extensions.configs import policy_with, scheduler_with
from trimtab.cli.app import app
from trimtab.extensions.loading import load_plugins
from trimtab.extensions.sources import LoadError
from trimtab.testing import node, pod, workload

HEADER = "import numpy as np\nfrom trimtab import *\n"
FILTER = "class Mine(SchedulerPlugin):\n    def filter_node(self, pod, node, cluster): return None\n"
BOTH = """
    MARK = Kind("Mark", "example.com/v1", "marks", namespaced=False)

    class Mine(SchedulerPlugin):
        kinds = (MARK,)

        def filter_node(self, pod, node, cluster):
            return "node(s) were marked" if cluster.get(MARK.id, node.name) else None

    class Leave(Strategy):
        kinds = (MARK,)

        def deschedule(self, planner):
            for mark in planner.cluster.all(MARK.id).values():
                for pod in planner.pods_on(mark.name):
                    planner.try_move(pod, Goal("its node is marked"))
"""
TAINTS = {"RemovePodsViolatingNodeTaints": {}}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        text = HEADER + textwrap.dedent(content) if name.endswith(".py") else json.dumps(content)
        (tmp_path / name).write_text(text)
        return name

    marks = [{"apiVersion": "example.com/v1", "kind": "Mark", "metadata": {"name": name}} for name in "ab"]
    nodes = node("a", taints=["old=true:NoSchedule"]), node("b", cpu=64), node("c")
    items = [*nodes, *marks, *workload("web", ["a"], cpu=1), pod("new", cpu=1)]
    write("dump.json", {"apiVersion": "v1", "kind": "List", "items": items})
    write("scheduler.json", scheduler_with("Mine"))
    write("policy.json", policy_with(deschedule=TAINTS))
    return write


def run(line):
    return CliRunner().invoke(app, line.split())


def foreign(*plugins):
    origins = load_plugins(plugins).origins
    return {each.name: origins[each] for each in origins if not each.__module__.startswith("trimtab.")}


def test_a_file_offers_the_public_plugins_that_it_defines(write):
    more = "class _Base(Mine): pass\nclass Empty(Strategy): pass\nclass Renamed(Mine): name = 'other'\nAlias = Mine\n"
    assert foreign(write("json.py", FILTER + more), "./json.py") == {"Mine": "json.py", "other": "json.py"}
    assert foreign(write("some.py", f"{FILTER}{more}__all__ = ['Renamed']")) == {"other": "some.py"}


def test_a_file_may_be_saved_on_windows_and_postpone_its_annotations(write, tmp_path):
    source = f"from __future__ import annotations\n{HEADER}class Inner(Spec):\n    size: int = 1\n{FILTER}"
    source += "    class Args(Spec):\n        inner: Inner | None = None\n"
    (tmp_path / "my plugin.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
    assert foreign("my plugin.py") == {"Mine": "my plugin.py"}


@pytest.mark.parametrize("value", ["their_plugins", "their_plugins:Mine"])
def test_an_entry_point_names_a_module_or_a_class(value, site, install):
    (site / "their_plugins.py").write_text(HEADER + FILTER)
    install("theirs", "2.0", {"trimtab.plugins": {"mine": value}})
    assert foreign() == {"Mine": "theirs 2.0"}


def test_a_broken_entry_point_is_named(install):
    install("theirs", "2.0", {"trimtab.plugins": {"mine": "their_missing_module"}})
    with pytest.raises(LoadError, match=r"plugin mine \(from theirs 2.0\): cannot be imported: ModuleNotFoundError"):
        load_plugins()


def test_a_configuration_never_loads_code(write, site):
    (site / "Mine.py").write_text("raise SystemExit('imported')")
    write("Mine.py", "raise SystemExit('imported')")
    result = run("check scheduler.json")
    assert (result.exit_code, "unknown plugin 'Mine'" in result.stdout, "imported" in result.output) == (1, True, False)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("class (", "SyntaxError"),
        ("import no_such_module", "No module named 'no_such_module' (bad.py, line 3)"),
        ("raise SystemExit(0)", "SystemExit"),
        ("print('noise')", "offers no plugin"),
        (FILTER.replace("filter_node", "filter_nodes"), "override at least one extension point"),
        (FILTER.replace("Mine", "NodeName"), "the name is taken by another plugin (built in)"),
        (FILTER + "    name = 'a b'", "its name must be"),
        (FILTER + "    Args = dict", "subclass of trimtab.Spec"),
        (FILTER + "    class Args(Spec):\n        size: 'Missing' = 0", "types of its Args"),
        (FILTER + "    kinds = (Kind('A', 'b/v1', 'as'))", "needs its comma"),
        (FILTER.replace("def", "async def"), "filter_node must not be an async method"),
        (FILTER + "    def permit(self, pod, node, cluster): pass", "permit must be an async method"),
    ],
)
def test_a_plugin_that_cannot_be_loaded(write, source, cause):
    result = run(f"plan -f dump.json -o json --plugin {write('bad.py', source)}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "bad.py" in result.stderr and cause in result.stderr


@pytest.mark.parametrize("path", ["missing.py", "."])
def test_a_file_that_cannot_be_read(write, path):
    assert f"plugin {path}: cannot be read" in run(f"plugins --plugin {path}").stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"size": "big"}, "expected a whole number"),
        ({"sise": 1}, "did you mean size"),
        ({"size": -1}, "too small"),
        ({"size": 0}, "ZeroDivisionError"),
        (None, "size"),
    ],
)
def test_a_bad_argument(write, args, cause):
    spec = "    class Args(Spec):\n        size: int\n"
    write("mine.py", FILTER + spec + "        def problems(self): return [('size', 'too small')] * (1 / self.size < 0)")
    write("scheduler.json", scheduler_with("Mine", args=args))
    for line, code in (("explain -f dump.json --scheduler-config", 2), ("check", 1)):
        result = run(f"{line} scheduler.json --plugin mine.py")
        assert (result.exit_code, cause in result.output, "Mine" in result.output) == (code, True, True), result.output


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ("filter_node(self, pod, node, cluster): return 1 / 0", "ZeroDivisionError"),
        ("filter_node(self, pod, node, cluster): return True", "say why in words"),
        ("filter(self, pod, cluster, mask): yield Rejection(mask[:1], 'no')", "length 1"),
        ("score(self, pod, cluster, rows): return np.zeros(7, int)", "7 scores for 2 nodes"),
        ("score_node(self, pod, node, cluster): return 101", "outside 0 to 100"),
        ("score_node(self, pod, node, cluster): return 0.5", "not integers"),
        ("score_node(self, pod, node, cluster): pass", "not integers"),
    ],
)
def test_a_faulty_scheduler_plugin_leaves_no_plan(write, method, cause):
    write("mine.py", f"class Mine(SchedulerPlugin):\n    def {method}")
    result = run(
        "plan -f dump.json --policy-config-file policy.json --scheduler-config scheduler.json --plugin mine.py"
    )
    assert (result.exit_code, result.stdout) == (1, "")
    assert "plugin Mine: " in result.stderr and cause in result.stderr


@pytest.mark.parametrize(
    ("point", "source", "cause"),
    [
        ("balance", "(Strategy):\n    def balance(self, planner): raise KeyError('late')", "KeyError"),
        ("balance", "(Strategy):\n    def balance(self, planner): yield", "balance must not be a generator"),
        ("filter", "(EvictionFilter):\n    def filter(self, pod, context): return False", "a reason or None"),
    ],
)
def test_a_faulty_descheduler_plugin_leaves_no_plan(write, point, source, cause):
    write("mine.py", f"class Mine{source}")
    write("policy.json", policy_with(deschedule=TAINTS, **{point: {"Mine": {}}}))
    result = run("plan -f dump.json --policy-config-file policy.json --plugin mine.py")
    assert result.exit_code and not result.stdout
    assert "plugin Mine" in result.stderr and cause in result.stderr


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("explain", lambda out: out["pods"][0]["node"]),
        ("place", lambda out: out["placements"][0]["node"]),
        ("plan --allow-outage --policy-config-file policy.json", lambda out: out["moves"][0]["to"]),
    ],
)
def test_plugins_and_their_kinds_steer_the_commands(write, line, found):
    write("policy.json", policy_with(deschedule={"Leave": {}}))
    result = run(f"{line} -f dump.json --scheduler-config scheduler.json --plugin {write('mine.py', BOTH)} -o json")
    assert found(json.loads(result.stdout)) == "c"


def test_a_live_cycle_with_a_faulty_plugin_evicts_nothing(write, plane, tmp_path):
    write("mine.py", "class Mine(Strategy):\n    def balance(self, planner): raise KeyError('late')")
    write("policy.json", policy_with(deschedule=TAINTS, balance={"Mine": {}}))
    plane.load([node("a", taints=["old=true:NoSchedule"]), node("b"), *workload("web", ["a"])])
    files = f"--policy-config-file={tmp_path / 'policy.json'}", f"--plugin={tmp_path / 'mine.py'}"
    process = plane.trimtab("descheduler", *files, f"--kubeconfig={plane.kubeconfig}", "--secure-port=0")
    assert (process.wait(), "plugin Mine: KeyError" in process.log()) == (1, True), process.log()
    assert "deletionTimestamp" not in plane.api.get("Pod", "default/web-0")["metadata"]


CONFIGURED = "--policy-config-file policy.json --scheduler-config scheduler.json"


@pytest.mark.parametrize(
    "line",
    [
        "check policy.json scheduler.json",
        f"simulate -f dump.json {CONFIGURED}",
        f"ui -f dump.json {CONFIGURED}",
        f"sentinel audit -f dump.json {CONFIGURED}",
        f"sentinel watch -f dump.json {CONFIGURED}",
        f"snapshot --kubeconfig none {CONFIGURED}",
        f"descheduler --kubeconfig none {CONFIGURED}",
        "scheduler --kubeconfig none --config scheduler.json",
    ],
)
def test_every_other_command_loads_them_too(write, line, monkeypatch):
    monkeypatch.setattr("trimtab.live.logs.configure_logging", lambda *_: None)
    result = run(f"{line} --plugin {write('bad.py', '1 / 0')}")
    assert (result.exit_code, "plugin bad.py: cannot be imported" in result.stderr) == (2, True), result.output


def test_the_list_has_every_argument_and_keeps_text_as_text(write):
    source = """
        from datetime import timedelta

        class Mine(Strategy):
            "Says [bold]hello\\x1b."

            class Args(Spec):
                node_name: str
                every: timedelta = timedelta(minutes=90)

            def balance(self, planner): pass
    """
    write("mine.py", source)
    listed = {each["name"]: each for each in json.loads(run("plugins --plugin mine.py -o json").stdout)["plugins"]}
    assert [tuple(each.values()) for each in listed["Mine"]["args"]] == [
        ("nodeName", "text", True, None),
        ("every", "duration", False, "1h30m"),
    ]
    assert "scoringStrategy.resources[].weight" in [each["name"] for each in listed["NodeResourcesFit"]["args"]]
    assert all(each["summary"] for each in listed.values())
    shown = run("plugins --plugin mine.py").stdout
    assert "Says [bold]hello\\x1b." in shown and "maxMoves" in shown
    assert "did you mean MakeRoom?" in run("plugins makeroom").stderr
