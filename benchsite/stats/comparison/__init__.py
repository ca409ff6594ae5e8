"""Is one side better or worse than the other, given how much each benchmark moves by itself?

`verdicts` states the method. `sides` holds its input, `noise` reads the histories, and `measurements`
offers the same for plain lists of numbers.
"""
