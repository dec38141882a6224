\ One tea, for one week, in tins. The right-hand sides are placeholders.
Minimize
 cost: 0.25 kept + 4 missed + 0 order
Subject To
 supply: sold + kept = 0
 demand: sold + missed = 0
Bounds
 order <= 500
General
 order
End
