log: log.csv
matrix: minutes.csv
stops: stops.csv
depot: Bakery
orders: orders.csv
fleet: fleet.csv
