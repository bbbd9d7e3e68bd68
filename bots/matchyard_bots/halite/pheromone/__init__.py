"""`builtin:pheromone`, after the design that mbillingr describes for his Halite III bot.

Each turn has five stages:

1. Scent diffuses and evaporates. Cells emit it by their halite, and rival ships by their cargo. Own ships
   absorb it by their free space, and emit it on the way home.
2. The commander gives each ship a task. It spawns while a ship can still repay itself, and once return trips
   have grown long it builds a dropoff where the scent is strongest.
3. Each collector claims the cell with the most halite and scent for the turns that it takes. This is our
   addition: the original follows only the gradient.
4. Each ship prices its five moves in halite, including the expected loss from a collision with a rival.
5. One assignment problem gives every ship its own cell at the least total price. So its ships meet only on
   purpose: on their own structures in the last turns, where wrecks pay.

The default parameters were tuned by self-play with two and four seats.
"""
