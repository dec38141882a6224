"""Plans for vehicles with capacities, shifts and time windows. PyVRP moves the stops, and we check what it finds.

`planning.fleet_plan` is the way in. It asks `obstacles` what no plan could serve, has `statement` put the day into
PyVRP's whole numbers, runs `search` or, given `delays`, `on_time`, and returns a `plan.Plan`.
"""
