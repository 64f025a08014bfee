"""`gramlet serve`: models over HTTP.

Start with `service`, which answers each of the `messages` with a model from the `catalog`. `app`
gives those their routes, and a request reaches them through `metrics`, `gate` and `answering`,
which has costly ones take `turns`. `running` opens the socket. `pages` is what a browser shows.
"""
