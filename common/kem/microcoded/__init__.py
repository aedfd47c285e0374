"""Units that move four bits a cycle and share one multiplier, and the program that runs them."""
