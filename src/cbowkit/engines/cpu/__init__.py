"""The fused Numba twin of sampling and the step.

A tile is up to 64 neighbouring targets. It has an entry for each row that it updates:

    the stream    . . . w w | w w w w w w w w | w w . . .
    places              p p   p p p p p p p p   p p      input rows; skip-gram has no margins
    targets                   t t t t t t t t            the first row of each output bag
    negatives                 0 1 0 1 0 1 0 1            output rows, in sets that targets share
    extras                    e e . e e e . e            the rest of each output bag, listed:
                              e e   e   e   e            skip-gram's window, and a tree's paths
                                e       e

The tables are split into groups of columns, so that a row's part stays in one core's cache. Each
thread has some groups, and for a batch of tiles the threads exchange only the scores:

    thread 0   draw batches 0, 2.. |  forward  |  backward, update,  forward  |  backward, ..
    thread 1   draw batches 1, 3.. |  forward  |  backward, update,  forward  |  backward, ..
                                   |  batch 0  |  batch 0            batch 1  |  batch 1
                                 meet        meet                           meet

The bits are the same at any thread count, by three rules: each draw is a hash of a position, sums
across columns are integers, and each row takes its updates in the order of the batch's entries.

A model's stages are chosen by the types of the arguments, so each compiles to its own loops only.
Nothing checks its input: `sizes` and `buffers` size every array, and ids come from a `Plan`.
"""
