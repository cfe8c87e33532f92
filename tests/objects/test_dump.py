import codecs
import gzip
import io
import json
import sys
import tracemalloc

import pytest

from trimtab import testing
from trimtab.errors import InputError
from trimtab.formats import limits, streams, yaml
from trimtab.objects.decoder import Decoder
from trimtab.objects.dump import read_dumps
from trimtab.objects.kinds import Kind

OBJECTS = [
    testing.node("a"),
    testing.node("b", labels={"enabled": "y", "build": "1e3"}),
    *testing.workload("web", ["a", "b", None], cpu="250m", annotations={"note": "caf\xe9 \U0001f600"}),
    testing.budget("web", allowed=1),
]
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List", "metadata": {"resourceVersion": ""}}
JSON, YAML = json.dumps(LIST, indent=4, ensure_ascii=False), yaml.dump([LIST])
FOREIGN = [
    {"apiVersion": "v1", "data": {"kind": "Pod"}, "kind": "ConfigMap", "metadata": {"name": "x"}},
    {"apiVersion": "longhorn.io/v1beta2", "kind": "Node", "metadata": {"name": "a"}, "status": {"conditions": {}}},
    {"apiVersion": "longhorn.io/v1beta2", "kind": "NodeList", "items": [{"metadata": {"name": "a"}}]},
    {"apiVersion": "example.com/v1", "kind": "AllowList", "metadata": {"name": "x"}},
]


def typed_lists():
    """As the API server sends them: the items have no kind."""
    for kind, version in dict.fromkeys((each["kind"], each["apiVersion"]) for each in OBJECTS):
        items = [
            {k: v for k, v in each.items() if k not in ("kind", "apiVersion")}
            for each in OBJECTS
            if each["kind"] == kind
        ]
        yield {"kind": f"{kind}List", "apiVersion": version, "items": items}


LOGS = "\n==== START logs for container c of pod a/b ====\n{ [ text\n==== END logs for container c of pod a/b ====\n"
FORMS = {
    "indented": JSON,
    "compact": json.dumps(LIST, separators=(",", ":")),
    "array": json.dumps(OBJECTS),
    "lines": "\n".join(map(json.dumps, OBJECTS)),
    "lists in a list": json.dumps({"kind": "List", "items": list(typed_lists())}),
    "typed lists": "".join(map(json.dumps, typed_lists())),
    "typed lists with the kind last": "".join(json.dumps(each, sort_keys=True) for each in typed_lists()),
    "cluster-info on stdout": LOGS.join(map(json.dumps, typed_lists())) + LOGS,
    "foreign kinds": json.dumps([*OBJECTS, *FOREIGN]),
    "empty lists too": '{"kind": "List", "items": []}{"kind": "PodList", "items": null}' + JSON,
    "yaml": YAML,
    "yaml documents": "# dump\n---\n" + yaml.dump(OBJECTS) + "---\n",
    "yaml sequence": yaml.dump([OBJECTS]),
    "yaml typed lists": yaml.dump([dict(sorted(each.items())) for each in typed_lists()]),
    "yaml appended": yaml.dump([LIST | {"items": OBJECTS[:2]}]) + yaml.dump([LIST | {"items": OBJECTS[2:]}]),
    "yaml objects appended": "".join(yaml.dump([each]) for each in OBJECTS),
    "yaml in flow style": '---\n{kind: "List", items: ['
    + "".join(json.dumps(each, ensure_ascii=False) + ",\n" for each in OBJECTS)
    + "],}",
}
SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip twice": lambda text: gzip.compress(gzip.compress(text.encode("utf-16"))),
    "gzip in two members": lambda text: gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()),
}
EXPECTED = [Decoder().convert(each) for each in OBJECTS]


@pytest.fixture
def read(tmp_path):
    def read(content, decoder=None):
        path = tmp_path / "dump.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_dumps([str(path)], decoder or Decoder()))

    return read


@pytest.mark.parametrize("chunk_bytes", [300, streams.CHUNK_BYTES])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_objects(read, monkeypatch, form, chunk_bytes):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk_bytes)
    assert read(FORMS[form]) == EXPECTED


@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
@pytest.mark.parametrize("saved", SAVED)
def test_every_encoding_gives_the_same_objects(read, monkeypatch, saved, text):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 301)
    assert read(SAVED[saved](text)) == EXPECTED


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(YAML.encode()))))
    assert list(read_dumps(["-"], Decoder())) == EXPECTED


def test_a_folder_is_read_but_not_its_logs(tmp_path):
    (tmp_path / "default/web-0").mkdir(parents=True)
    for name, content in zip(["a.json", "b", "default/c.yml", "default/d.JSON"], typed_lists(), strict=True):
        (tmp_path / name).write_text(json.dumps(content))
    for name in ("default/web-0/logs.txt", "a.json.bak", ".hidden.json"):
        (tmp_path / name).write_text('{"kind": "Node", broken')
    (tmp_path / "NOTES").write_text("taken on a Monday")
    assert list(read_dumps([str(tmp_path)], Decoder())) == EXPECTED


def test_anchors_reach_across_items(read):
    first, second = read(
        "kind: List\nitems:\n- &a {kind: Node, metadata: {name: a}}\n- {<<: *a, metadata: {name: b}}\n"
    )
    assert (first.key, second.key, second.kind) == ("a", "b", "Node")


def test_the_later_of_two_copies_wins(read):
    objects = read(json.dumps([testing.node("a"), testing.pod("p"), testing.pod("p", on="a")]))
    assert testing.build_cluster(objects).pods["default/p"].node_name == "a"


def test_a_custom_kind_is_read_from_its_typed_list(read):
    (custom,) = read(json.dumps(FOREIGN[2]), Decoder([Kind("Node", "longhorn.io/v1beta2", "nodes")]))
    assert custom.kind == "Node.longhorn.io"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("NAMESPACE   NAME    READY\nshop        web-1   1/1\n", "table output.*-o json"),
        ("NAME   STATUS   ROLES\na      Ready    <none>\n", "table output"),
        ("Name:         web-1\nNamespace:    shop\n", "kubectl describe"),
        ("pod/web-1\npod/web-2\n", "list of names"),
        ('Error from server (Forbidden): pods is forbidden: User "x"\n', "message from kubectl"),
        ("Warning: v1 Endpoints is deprecated\n" + JSON, "warning from kubectl"),
        ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "line 3: .*unrendered template.*helm template"),
        ("kind:\xa0Pod\nmetadata: {}\n", "line 1: holds a no-break space"),
        ("kind: Pod\nspec:\n\xa0\xa0nodeName: a\n", "line 3: holds a no-break space"),
        ("// saved on Monday\n" + JSON, "line 1: .*no such comments"),
        ("kind: Pod\n<<<<<<< HEAD\nspec: {}\n", "line 2: .*merge conflict"),
        ("<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04\0\0", "archive"),
        (bytes(range(256)), "binary"),
        ('{"kind": "Status", "status": "Failure", "message": "Unauthorized"}', "API server: 'Unauthorized'"),
        ('{"kind": "Table", "columnDefinitions": [], "rows": []}', "table output"),
        ("kind: DeschedulerPolicy\n", "no nodes or pods, only 'DeschedulerPolicy'"),
        ('{"kind": "List", "items": [{"metadata": {"name": "a"}}]}', "no `kind`"),
        ('{"kind": "List", "items": 5}', "not a list"),
        ('[{"kind": "Secret"}, 5]', "'5' stands where"),
        ('{"kind": "List",\n"items": [\n{"kind": Node}]}', "line 3: not valid JSON"),
        (b'{"kind": "Node", "metadata": {"name": "caf\xe9"}}', "UTF-8"),
        (JSON[:-300], "cut short"),
        (YAML[: YAML.index("kind: List")], "cut short"),
        (gzip.compress(JSON.encode(), mtime=0)[:-30], "cut short"),
        (gzip.compress(JSON.encode(), mtime=0)[:-8] + bytes(8), "damaged"),
        (
            JSON.replace("250m", "250mb"),
            r"web-0: spec.containers\[0\].resources.requests.cpu: '250mb' is not a quantity",
        ),
        ('{"kind": "Node", "a": ' + "[" * 100_000, "nested too deeply"),
        ('{"kind": "List", "items": [' * 20 + "]}" * 20, "nested deeper"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_bad_input_names_the_file_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"dump.txt: .*{message}"):
        read(content)


def test_a_missing_file_and_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="absent: cannot read it: no such file"):
        list(read_dumps([str(tmp_path / "absent")], Decoder()))
    with pytest.raises(InputError, match="holds no JSON or YAML file"):
        list(read_dumps([str(tmp_path)], Decoder()))


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("FILE_BYTES", JSON, "larger than the limit"),
        ("OBJECTS", JSON, "more than the limit of 3 objects"),
        ("OBJECT_BYTES", "kind: " + "x" * 100_000, "one object is larger"),
        ("FREE_EXPANSION_BYTES", gzip.compress(b'{"a":' + b" " * 9_000_000, mtime=0), "over 500 times its size"),
    ],
    ids=["file", "objects", "object", "gzip"],
)
def test_limits(read, monkeypatch, limit, content, message):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("write", [json.dumps, lambda value: "---\n" + json.dumps(value)], ids=["json", "yaml"])
def test_the_file_is_never_held_whole(tmp_path, write):
    padded = testing.node("a") | {"padding": "x" * 50_000}
    (path := tmp_path / "large").write_text(write({"items": [padded] * 400, "kind": "List"}))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_dumps([str(path)], Decoder())) == 400
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("layout", [{"indent": 4}, {"separators": (",", ":")}])
@pytest.mark.parametrize(
    "stranger", [testing.node("a"), FOREIGN[0], testing.pod("x") | {"apiVersion": "other.example/v1"}]
)
def test_long_runs_of_pods_are_read_as_single_ones_are(read, monkeypatch, layout, stranger):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 20_000)
    objects = testing.workload("web", ["a"] * 400)[1:]
    objects.insert(250, stranger)
    expected = [each for each in map(Decoder().convert, objects) if each]
    assert read(json.dumps({"items": objects, "kind": "List"}, **layout)) == expected
    objects[300]["spec"]["priority"] = "high"
    with pytest.raises(InputError, match=r"Pod default/web-299: spec\.priority"):
        read(json.dumps({"items": objects, "kind": "List"}, **layout))
