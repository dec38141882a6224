log: last_week.csv
matrix: minutes.csv
stops: stops.csv
depot: Bakery
orders: orders.csv
fleet: fleet.csv
