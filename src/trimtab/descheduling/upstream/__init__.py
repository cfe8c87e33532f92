"""--no-verify: picks pods as the upstream descheduler does, with no look at where they land.

It still differs in this: where upstream depends on Go's map order it goes by name, it never evicts a terminating pod,
a pod without a creation time is new and not very old, and a pod is a duplicate only for its controller.
"""
