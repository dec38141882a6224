model: cafe.lp
table: history.csv
time: date
group: [cafe]
index: [product]
features: [rain_forecast, event]
unknown:
  demand: {row: "need_{product}"}
shortfall:
  need_croissant: 2.2
  need_muffin: 1.6
  need_sandwich: 6
