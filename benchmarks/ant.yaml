max_cost: 35
