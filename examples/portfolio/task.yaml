# The class's blocks take the columns named after them: gain_1 to gain_8, cap, and variance_1 to variance_8.
problem: solvers.problems.Portfolio
table: history.csv
features: [stress, rates, oil]
