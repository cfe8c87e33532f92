from tests.sentinel.scrapes import START, Audits, reading
from trimtab.sentinel.audit import unknown, with_checks
from trimtab.sentinel.manifest import Check, Status
from trimtab.sentinel.notify.channels import slack_text
from trimtab.sentinel.state import Notice


def test_an_alert_names_cluster_counts_threshold_strategy_and_time():
    text = slack_text(Notice("alert", Audits().at(1, reading(30, errors=1))))
    for part in ("ALERT on prod", "30 evictions, 1 error", "limit 25", "Top strategy: RemoveDuplicates", "12:01:00Z"):
        assert part in text


def test_names_stay_text_and_the_message_stays_short():
    checks = [Check("burst", Status.ALERT, "<&>" * 900)] * 9
    text = slack_text(Notice("alert", with_checks(unknown(checks[0], "<!channel> @here\nx", START), *checks)))
    assert "&lt;!channel&gt;" in text and "<" not in text and "@here" not in text and "\nx" not in text
    assert len(text) < 4000
