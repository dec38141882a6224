"""`make bench`: speed as ratios within one run. Use an idle machine."""

from benchmarks import knapsack, tsp_speed

knapsack.main()
tsp_speed.main()
