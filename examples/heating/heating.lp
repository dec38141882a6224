\ A heating plant's day, in six steps of four hours. The task file replaces each step's need.
Minimize
 cost: 20 wood_0 + 45 gas_0 + 90 oil_0
     + 20 wood_1 + 45 gas_1 + 90 oil_1
     + 20 wood_2 + 45 gas_2 + 90 oil_2
     + 20 wood_3 + 45 gas_3 + 90 oil_3
     + 20 wood_4 + 45 gas_4 + 90 oil_4
     + 20 wood_5 + 45 gas_5 + 90 oil_5
Subject To
 need_0: wood_0 + gas_0 + oil_0 >= 50
 need_1: wood_1 + gas_1 + oil_1 >= 50
 need_2: wood_2 + gas_2 + oil_2 >= 50
 need_3: wood_3 + gas_3 + oil_3 >= 50
 need_4: wood_4 + gas_4 + oil_4 >= 50
 need_5: wood_5 + gas_5 + oil_5 >= 50
 warm_up_1: wood_1 - wood_0 <= 8
 warm_up_2: wood_2 - wood_1 <= 8
 warm_up_3: wood_3 - wood_2 <= 8
 warm_up_4: wood_4 - wood_3 <= 8
 warm_up_5: wood_5 - wood_4 <= 8
Bounds
 wood_0 <= 40
 wood_1 <= 40
 wood_2 <= 40
 wood_3 <= 40
 wood_4 <= 40
 wood_5 <= 40
 gas_0 <= 35
 gas_1 <= 35
 gas_2 <= 35
 gas_3 <= 35
 gas_4 <= 35
 gas_5 <= 35
 oil_0 <= 60
 oil_1 <= 60
 oil_2 <= 60
 oil_3 <= 60
 oil_4 <= 60
 oil_5 <= 60
End
