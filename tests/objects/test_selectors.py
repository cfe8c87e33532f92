import pytest

from tests.descheduling.plans import policy
from trimtab.errors import InputError
from trimtab.objects.selectors import parse_selector
from trimtab.testing import budget, cluster

BAD_KEYS = ["a/b/c", "a//b", "Example.com/a", "a_b/c", "a..b/c", "a-/b", "a/-b", "k" * 64, "p" * 254 + "/a"]


@pytest.mark.parametrize("key", BAD_KEYS)
@pytest.mark.parametrize("form", ["{}", "!{}", "{}=x", "ok,{} in (x)"])
def test_a_key_that_kubernetes_refuses_is_refused(key, form):
    with pytest.raises(ValueError, match="is not a label key"):
        parse_selector(form.format(key))


@pytest.mark.parametrize("text", ["a=" + "v" * 64, f"a in (b,{'v' * 64})", "a=b/c", "a>-1", f"a<{2**63}", "a>"])
def test_a_value_that_kubernetes_refuses_is_refused(text):
    with pytest.raises(ValueError, match="label"):
        parse_selector(text)


@pytest.mark.parametrize(
    "text", ["a.b-c/D_e.f=G_h", "k" * 63 + "=" + "v" * 63, "p" * 253 + "/a", "a=", f"a<{2**63 - 1}"]
)
def test_the_limits_themselves_are_allowed(text):
    assert str(parse_selector(text)) == text


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        ({"matchLabels": {"a/b/c": "x"}}, "matchLabels.*is not a label key"),
        ({"matchLabels": {"app": "web-*"}}, "matchLabels.*is not a label value"),
        ({"matchExpressions": [{"key": "", "operator": "DoesNotExist"}]}, "key.*is not a label key"),
        ({"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["x,y"]}]}, "values.*is not a label value"),
    ],
)
def test_a_policy_may_not_select_by_what_no_label_can_be(selector, cause):
    with pytest.raises(InputError, match=cause):
        policy({"DefaultEvictor": {"labelSelector": selector}})


def test_a_stored_object_may_since_older_api_servers_let_it():
    assert cluster(budget("web-*", allowed=1, name="old")).budgets
