import json

from lab.bench_plugins import main


def test_it_reports_each_plugin(capsys):
    main(["--nodes=10", "--pods=2", "--rounds=1"])
    report = json.loads(capsys.readouterr().out)
    assert (report["nodes"], len(report["addedMs"])) == (10, 4)
