\ One cafe's order from the bakery, in whole boxes. The task file replaces each product's demand.
Minimize
 cost: 6 boxes_croissant + 5 boxes_muffin + 12 boxes_sandwich
Subject To
 need_croissant: 12 boxes_croissant >= 100
 need_muffin: 6 boxes_muffin >= 40
 need_sandwich: 8 boxes_sandwich >= 60
 van: boxes_croissant + boxes_muffin + boxes_sandwich <= 40
General
 boxes_croissant boxes_muffin boxes_sandwich
End
