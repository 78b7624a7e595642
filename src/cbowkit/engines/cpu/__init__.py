"""The fused Numba twin of sampling and the step.

A tile is up to 64 neighbouring targets. It has an entry for each row that it updates:

    the stream    . . . w w | w w w w w w w w | w w . . .
    places              p p   p p p p p p p p   p p      input rows; skip-gram has no margins
    targets                   t t t t t t t t            the first row of each output bag
    negatives                 0 1 0 1 0 1 0 1            output rows, in sets that targets share
    extras                    e e . e e e . e            the rest of each output bag, listed:
                              e e   e   e   e            skip-gram's window, and a tree's paths
                                e       e

The eight targets that share a set are its users. Most stages go set by set, so that its negatives
stay in registers, and a target's turn is its number in that order.

The tables are split into groups of columns, so that a row's part stays in one core's cache. Each
trainer is a thread with some groups. Trainers exchange only scores and their slopes, and share out
the tiles for the sigmoid. A thread draws later batches whenever it would otherwise wait, and spare
threads do nothing else:

    trainer 0   forward          | sigmoid, tiles 0-3 | backward, update, forward           |
    trainer 1   forward, draw    | sigmoid, tiles 4-7 | backward, update, forward, draw     |
    spare       draw, draw, draw ..
                               meet                 meet                                  meet

The bits are the same at any thread count, by three rules: each draw is a hash of a position, sums
across columns are integers, and each row takes its updates in the order of the batch's entries.

A model is a list of stages. Each is compiled once, for every model and size that uses it.
Nothing checks its input: `sizes` and `buffers` size every array, and ids come from a `Plan`.
"""
