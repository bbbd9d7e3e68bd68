"""`builtin:pheromone`, after the design that mbillingr describes for his Halite III bot."""
