"""What a release offers, as lines of text. A later version may add lines, and must keep every one.

The same surveys run on the release, to record it, and on today's code, in tests/released. So they use nothing but
the command line, the served routes, `trimtab`, `trimtab.testing` and the chart.
"""
