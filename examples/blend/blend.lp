\ A foundry's daily purchase: truckloads of three ores, and dear scrap by the tonne.
\ The task file replaces the ores' prices and iron contents, the order and the yard's room.
Minimize
 cost: 300 ore_a + 260 ore_b + 200 ore_c + 45 scrap
Subject To
 iron: 12 ore_a + 10 ore_b + 8 ore_c + 0.9 scrap >= 200
 sulphur: 0.2 ore_a + 0.5 ore_b + 0.9 ore_c <= 14
 yard: ore_a + ore_b + ore_c <= 25
Bounds
 ore_a <= 12
 ore_b <= 12
 ore_c <= 12
General
 ore_a ore_b ore_c
End
