"""Configurations that enable one or two plugins."""


def scheduler_with(*plugins, weight=1, args=None, name="default-scheduler"):
    enabled = [{"name": plugin, "weight": weight} for plugin in plugins]
    profile = {"schedulerName": name, "plugins": {"multiPoint": {"enabled": enabled}}}
    if args:
        profile["pluginConfig"] = [{"name": plugins[0], "args": args}]
    return {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "profiles": [profile]}


def policy_with(**points):
    """`balance={"MakeRoom": {}}`: each extension point's plugins, with their arguments."""
    configured = [{"name": name, "args": args} for plugins in points.values() for name, args in plugins.items()]
    enabled = {point: {"enabled": list(plugins)} for point, plugins in points.items()}
    profile = {"name": "default", "pluginConfig": configured, "plugins": enabled}
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}


PACKING = scheduler_with("NodeResourcesFit", args={"scoringStrategy": {"type": "MostAllocated"}})
