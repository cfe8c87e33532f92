from trimtab.objects.decoder import Decoder
from trimtab.sentinel.sources.events import EventDecoder
from trimtab.testing import pod


def test_an_audit_shares_a_followed_pod_only_while_the_two_are_equal():
    followed = Decoder().convert(pod("web-1", on="a"))
    audit = EventDecoder((), {followed.key: followed}.get)

    assert audit.convert(pod("web-1", on="a")) is followed
    assert audit.convert(pod("web-1", on="b")).node_name == "b"
    assert audit.convert(pod("web-2", on="a")).key == "default/web-2"
