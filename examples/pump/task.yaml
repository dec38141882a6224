model: pump.lp
table: history.csv
time: time
period: day
features: [wind_forecast, sun_forecast]
unknown:
  price: {variable: "pump_{step}"}
