max_cost: 8
