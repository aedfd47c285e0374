"""Units that each run their own short program, and the planner that writes those programs."""
