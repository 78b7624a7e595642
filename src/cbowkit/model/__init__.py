"""What is learnt, and how: the weights, the bags that each model fills, and the step."""
