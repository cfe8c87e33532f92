import json

import pytest
from typer.testing import CliRunner

from tests.descheduling.plans import DATA
from trimtab.analysis.prices import load_prices
from trimtab.cli.app import app
from trimtab.descheduling.price_list import PriceList
from trimtab.errors import InputError
from trimtab.testing import cluster, node

TYPE = "node.kubernetes.io/instance-type"
SPOT = {"eks.amazonaws.com/capacityType": "SPOT"}


def made(name="a", **fields):
    return cluster(node(name, **fields)).nodes[name]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "prices").write_bytes(text.encode(encoding))
        return load_prices(str(tmp_path / "prices"))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "instance type,price\nm5.large,0.096\np3.2xlarge,3.06\n",
        "m5.large,0.096\np3.2xlarge,3.06",
        "\ufeffsep=;\r\nOur prices;\r\n;\r\nInstance Type;Price (EUR/h)\r\nm5.large;0,096 €\r\np3.2xlarge;3,060\r\n",
        'Name\tAPI Name\tvCPUs\tOn Demand\nM5\tM5.large\t2\t$0.0960 hourly\nP3\tp3.2xlarge\t8\t"$3.06"\nX\tx\t1\tN/A\n',
        'type,cost per month\nm5.large,70.08\np3.2xlarge,"2,233.80"\n',
    ],
)
def test_a_table_gives_the_same_prices_however_it_was_saved(read, text):
    assert read(text).by_type == pytest.approx({"m5.large": 0.096, "p3.2xlarge": 3.06})


def test_a_spot_node_takes_the_spot_column(read):
    prices = read("type,price,spot price\nm5.large,0.096,0.03\n", "utf-16")
    assert [prices.price(made(labels={TYPE: "m5.large", **more})) for more in ({}, SPOT)] == [0.096, 0.03]


def test_a_scrape_prices_each_node_and_a_newer_one_by_its_type(read):
    lines = (f'node_total_hourly_cost{{instance_type="big",node="{name}"}} {n}' for name, n in (("a", 1), ("b", 2)))
    prices = read("# TYPE up gauge\nup 1\n" + "\n".join(lines))
    assert [prices.price(made(name, labels={TYPE: "big"})) for name in "abc"] == [1, 2, 1.5]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *((f"type,price\nx,{bad}", "line 2: the price of x.*not a finite") for bad in ("nan", "inf", "1e999", "-1")),
        ('node_total_hourly_cost{node="a"} NaN', "line 1: the price of a.*not a finite"),
        ('node_total_hourly_cost{node="a', "cut short"),
        ("# TYPE up gauge\nup 1\n", "no node_total_hourly_cost"),
        ("type;price\nx;1,234", "two readings"),
        ("type,price\nx,0,096", "more cells than the header"),
        ("type,price\nx,1\nX,2", "line 3: X is listed again"),
        ("type,list price,our price\nx,1,2", "cannot tell which"),
        ("type,price\n", "lists no price"),
        ("hello", "found no column"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_the_estimate_goes_by_size_and_is_lower_for_spot():
    size = {"cpu": 4, "memory": "16Gi"}
    assert PriceList().price(made(**size)) == pytest.approx(4 * 0.031611 + 16 * 0.004237)
    assert PriceList().price(made(**size, labels=SPOT)) == pytest.approx(4 * 0.006655 + 16 * 0.000892)


def test_a_node_that_the_file_lacks_is_named_and_estimated(read):
    prices, other = read("type,price\nx,1"), made("b", labels={TYPE: "y"})
    assert prices.price(other) == PriceList().price(other)
    assert "has no price for the node b (y)" in prices.gaps([made(labels={TYPE: "x"}), other])[0]


def test_consolidate_takes_the_prices_of_the_flag(tmp_path):
    from trimtab.cluster.loading import load_dumps

    dump, file = str(DATA / "fleet/spare.json.gz"), tmp_path / "prices.csv"
    file.write_text("node,price\n" + "".join(f"{name},7\n" for name in load_dumps([dump]).nodes))
    policy = f"--policy-config-file={DATA / 'fleet/consolidate.yaml'}"
    result = CliRunner().invoke(app, ["plan", "-f", dump, policy, f"--prices={file}", "--first-round", "-o", "json"])
    freed = json.loads(result.stdout)["freed"]
    assert freed["price"] == 7 * len(freed["nodes"]) > 0
