"""The travelling salesman problem: distances, heuristics, a strong search and an exact solver. No torch."""

from solvers.tsp.distances import distance_matrix, tour_lengths
from solvers.tsp.exact import optimal_tour
from solvers.tsp.heuristics import heuristic_tour, heuristic_tours
from solvers.tsp.instance import Instance

__all__ = ["Instance", "distance_matrix", "heuristic_tour", "heuristic_tours", "optimal_tour", "tour_lengths"]
