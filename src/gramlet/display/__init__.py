"""Results as people see them in a notebook: tables, data frames and plots.

A result's class inherits from `shown.Shown`, which imports the rest only when it is displayed.
`rows` reads a result's figures, `pages` lays them out, and `markup` keeps users' text from being
read as anything else. `frames` needs pandas, and `plots` matplotlib.
"""
