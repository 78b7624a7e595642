"""The book's layers: each has `params`, `grads`, `forward` and `backward`."""
