LOW_UTILIZATION = {"LowNodeUtilization": {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}}


def policy(plugins, point="balance", **settings):
    configs = [{"name": name, "args": args} for name, args in plugins.items()]
    profile = {"name": "default", "pluginConfig": configs, "plugins": {point: {"enabled": list(plugins)}}}
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile], **settings}
