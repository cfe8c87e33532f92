"""Where an in-tree cloud disk can be reached from, on nodes that hand it to a CSI driver."""

from collections.abc import Mapping

from msgspec.structs import replace

from trimtab.objects.node import BETA_REGION, BETA_ZONE, REGION, ZONE
from trimtab.objects.node_rules import NodeRules, NodeTerm
from trimtab.objects.selectors import EVERYTHING, Requirement, Selector

MIGRATED_PLUGINS = "storage.alpha.kubernetes.io/migrated-plugins"  # on a CSINode

_DRIVER_ZONES = {
    "kubernetes.io/aws-ebs": "topology.ebs.csi.aws.com/zone",
    "kubernetes.io/gce-pd": "topology.gke.io/zone",
    "kubernetes.io/cinder": "topology.cinder.csi.openstack.org/zone",
}


def migrated_rules(plugin: str, rules: NodeRules, labels: Mapping[str, str]) -> NodeRules:
    """The driver's own zone label takes the place of the one in the volume's affinity, or else in its labels."""
    if (driver_zone := _DRIVER_ZONES.get(plugin)) is None:
        return rules
    terms = rules.required or (NodeTerm(EVERYTHING),)
    in_affinity = {each.key for term in terms for each in term.labels.requirements}
    zone = next((key for keys in (in_affinity, labels) for key in (ZONE, BETA_ZONE) if key in keys), None)
    if zone is None:
        return rules
    zones = set() if zone in in_affinity else {each.strip() for each in labels[zone].split("__")} - {""}
    added = [Requirement(driver_zone, "In", tuple(sorted(zones)))] if zones else []
    renamed = {zone: driver_zone} | ({BETA_REGION: REGION} if zone == BETA_ZONE else {})

    def translated(term: NodeTerm) -> NodeTerm:
        kept = (replace(each, key=renamed.get(each.key, each.key)) for each in term.labels.requirements)
        return NodeTerm(Selector.of({}, [*kept, *added]))

    return NodeRules(required=tuple(map(translated, terms)))
