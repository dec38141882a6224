\ A day's pumping into a water tower, in six steps of four hours. The task file replaces the prices of power.
Minimize
 cost: 50 pump_0 + 50 pump_1 + 50 pump_2 + 50 pump_3 + 50 pump_4 + 50 pump_5
Subject To
 by_noon: pump_0 + pump_1 + pump_2 >= 2
 by_midnight: pump_0 + pump_1 + pump_2 + pump_3 + pump_4 + pump_5 >= 10
Bounds
 pump_0 <= 4
 pump_1 <= 4
 pump_2 <= 4
 pump_3 <= 4
 pump_4 <= 4
 pump_5 <= 4
End
