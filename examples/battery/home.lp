\ Two hours of a home with solar panels and a battery, in kWh and cents. The right-hand sides are placeholders.
Minimize
 bill: 30 bought - 6 sold + 2 drawn
Subject To
 power: bought - sold + drawn - fed = 0
 cells: after - 0.9 fed + drawn = 0
Bounds
 fed <= 5
 drawn <= 5
 after <= 8
End
