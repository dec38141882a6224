model: heating.lp
table: history.csv
time: time
period: day
features: [temperature_forecast]
unknown:
  heat: {row: "need_{step}"}
