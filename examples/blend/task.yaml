model: blend.lp
table: history.csv
features: [weekday, rain, bookings, assay_a, assay_b, assay_c]
unknown:
  order: {row: iron}
  iron_a: {row: iron, variable: ore_a}
  iron_b: {row: iron, variable: ore_b}
  iron_c: {row: iron, variable: ore_c}
known:
  price_a: {variable: ore_a}
  price_b: {variable: ore_b}
  price_c: {variable: ore_c}
  room: {row: yard}
split: chronological
