"""One HTML page that compares models.

`running` finds the tests and gets each model's `items`. `paired` compares models on the items that
they share, and `tables` arranges the rows. `page` fills in the template with those, `charts`,
`confusions` and `neighbourhoods`.
"""
