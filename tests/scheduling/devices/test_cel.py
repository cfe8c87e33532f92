import pytest

from tests.scheduling.devices.manifests import DRIVER, OWN, device, gpus
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.devices.cel import judge

MEMORY = f'device.capacity["{DRIVER}"].memory'
TEN = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"


@pytest.fixture(scope="module")
def traits():
    gpu = device("gpu-0", model="a100", index=3, **{"other.example/fast": True})
    gpu["attributes"]["driverVersion"] = {"version": "1.10.0-rc.2+abc"}
    return Decoder().convert(gpus("a", [gpu | {"capacity": {"memory": {"value": "40Gi"}}}])).devices[0].traits


@pytest.mark.parametrize(
    "expression",
    [
        f'device.driver == "{DRIVER}" && {OWN}.model == "a100" && {OWN}.index > 2',
        'device.attributes["other.example"].fast',
        '!has(device.attributes["unknown.example"].fast) && size(device.capacity["unknown.example"]) == 0',
        '!("unknown.example" in device.attributes)',
        'size(device.attributes["unknown.example"]) == 0 && size(device.attributes) == 2',
        'device.attributes[["a]", \'b[\'][0] + r"]"] == {} && device.capacity[?"x"].hasValue()',
        'cel.bind(all, device.attributes, !has(all["unknown.example"].fast) && all["other.example"].fast)',
        '"device.colour" != device.driver && !has(device.attributes["a"].device)',
        f'{OWN}.?colour.orValue("none") == "none"',
        f'cel.bind(gpu, {OWN}, gpu.model.upperAscii().matches("^A1"))',
        f'{MEMORY} == quantity("40960Mi") && {MEMORY} != quantity("40G")',
        f'{MEMORY}.compareTo(quantity("42949672961")) == -1 && {MEMORY}.isGreaterThan(quantity("4e10"))',
        'quantity("1").sub(quantity("1n")).isLessThan(quantity("1")) && quantity("500m").add(1) == quantity("1.5")',
        'sign(quantity("-2k")) == -1 && quantity("2k").asInteger() == 2000 && !quantity("1.5").isInteger()',
        'quantity("250m").asApproximateFloat() == 0.25 && isQuantity("1Gi") && !isQuantity("1GB")',
        f'{OWN}.driverVersion == semver("1.10.0-rc.2") && {OWN}.driverVersion.minor() == 10',
        f'{OWN}.driverVersion.isGreaterThan(semver("1.9.9")) && {OWN}.driverVersion.isLessThan(semver("1.10.0"))',
        'semver("1.0.0-rc.2").isLessThan(semver("1.0.0-rc.10")) && semver("1.0.0-9").isLessThan(semver("1.0.0-a"))',
        'semver("v01.2", true) == semver("1.2.0") && !isSemver("v1.2") && isSemver("v1.2", true)',
    ],
)
def test_true_expressions(traits, expression):
    assert judge(expression, traits) is True
    assert judge(f"!({expression})", traits) is False


LOOKUPS = (OWN, f'device.attributes[?"{DRIVER}"].value()')
USES = (
    '{}.exists(name, name == "model")',
    '{}.all(name, name.size() > 1) && {}.exists_one(name, name.startsWith("m"))',
    '{}.exists(name, value, value == "a100")',
    '{}.filter(name, name < "j").size() == 2 && "INDEX" in {}.map(name, name.upperAscii())',
    "{}.healthy && {}.healthy",
    "!{}.healthy || ({}.healthy ? {}.index + 1 == 4 : false)",
    'cel.bind(gpu, {}, gpu.healthy && gpu.model != "t4" && gpu.index > 2 && gpu.model.startsWith("a"))',
    '[{}.model, {}.index][1] == 3 && {}["healthy"] && {}.?healthy.orValue(false)',
)


@pytest.mark.parametrize("lookup", LOOKUPS)
@pytest.mark.parametrize("use", USES)
def test_a_domain_has_attributes_of_any_type_however_it_is_looked_up(lookup, use):
    gpu = device("gpu-0", model="a100", index=3, healthy=True)
    assert judge(use.replace("{}", lookup), Decoder().convert(gpus("a", [gpu])).devices[0].traits) is True


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (f'{OWN}.colour == "red"', "CEL runtime error: no such key: colour"),
        ('device.attributes["unknown.example"].fast', "CEL runtime error: no such key: fast"),
        (f"{OWN}.index", "CEL runtime error: CEL result of type int could not be converted to bool"),
        (f'{MEMORY}.isLessThan(quantity("lots"))', "'lots' is not a quantity"),
        (f'{MEMORY}.isLessThan(semver("1.0.0"))', "no such overload"),
        ('quantity("0.5").asInteger() == 0', "cannot convert value to integer"),
        (f"{OWN}[string(size(device.attributes))] == 1", "CEL runtime error: no such key: 2"),
        (f'cel.bind(a, device.attributes, a["{DRIVER}"][string(size(a))] == 1)', "no such key: 2"),
        ("has(device.allowMultipleAllocations)", "does not model device.allowMultipleAllocations"),
        ("cel.bind(d, device, d.allowMultipleAllocations)", "does not model device.allowMultipleAllocations"),
        ("device.?colour.hasValue()", "does not model device.colour"),
        ("device.driver ==", "CEL compile error"),
        ('ip("10.0.0.1").family() == 4', "CEL compile error"),
        (f"{TEN}.all(n, " * 5 + "true" + ")" * 5, "CEL runtime error: Iteration budget exceeded"),
        ("true" + " " * 11_000, "longer than 10,240 characters"),
    ],
    ids=lambda text: text[:40],
)
def test_broken_expressions_say_why(traits, expression, words):
    assert words in str(judge(expression, traits))
