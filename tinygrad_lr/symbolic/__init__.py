"""A graph as text. `explain`'s formulas and `compile`'s code are both made here, from the ops' own rules."""
