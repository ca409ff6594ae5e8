"""Comparing two runs, commits, driver versions or devices.

`pairing`, `ancestors` and `drivers` choose the runs that may stand for each side. `evidence` picks each
series' numbers from those and adds its `history`, and `rows` has them judged by `benchsite.stats.comparison`.
`report` and `matrix` assemble the replies.
"""
