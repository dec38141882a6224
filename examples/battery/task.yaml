model: home.lp
table: history.csv
time: time
features: [sun_forecast]
unknown:
  use: {row: power}
  solar: {row: power, factor: -1}
measured: [use, solar]
known:
  price: {variable: bought}
recourse: [bought, sold]
state:
  charge: {row: cells, next: after}
horizon: 12
refit_every: 168
