"""The checks. Each is a pure function that returns a verdict with its evidence, or None if it cannot apply.

To add one, call it from `audit.py`. If it should page, name it in `_CRITICAL` in `manifest.py`.
"""
