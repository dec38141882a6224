model: tea.lp
table: history.csv
time: week
group: [tea]
features: [promotion]
unknown:
  sales: {row: demand}
censored: {sales: ran_out}
recourse: [sold, kept, missed]
state:
  stock: {row: supply, next: kept}
  due: {row: supply, next: order, delay: 2}
