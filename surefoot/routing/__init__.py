"""Routes for a day's stops. `route` is the way in, from Python and from the command line."""

from surefoot.routing.planning import find_routes, find_tours, route
from surefoot.routing.result import Routes

__all__ = ["Routes", "find_routes", "find_tours", "route"]
