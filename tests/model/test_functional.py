import numpy as np
import oracles
import pytest
from backends import assert_beside, assert_close, assert_equal

import cbowkit
from cbowkit import functional as F


@pytest.fixture(scope="module")
def batches():
    """Three batches with hot rows, cold rows and padding."""
    return list(
        cbowkit.batches(
            oracles.zipf_sentences(20, 12), batch_size=128, window=3, sample=0, backend="numpy"
        )
    )[-3:]


@pytest.fixture
def tables(rng):
    return rng.standard_normal((2, 12, 6), np.float32) * np.float32(
        [[[4]], [[0.2]]]
    )  # some |h|² over the cap


@pytest.fixture
def case(kind, batches, tables, rng):
    """Each model's tables, batches and options."""
    inputs, outputs = tables
    options = {"skipgram": kind.get("skipgram", False), "paths": None}
    if kind.get("hierarchical"):
        options["paths"] = F.huffman_paths(rng.zipf(1.3, 12))
        if "negative" in kind:
            outputs = np.r_[outputs, outputs[::-1]]
        else:
            batches = [batch._replace(negatives=batch.negatives[:, :0]) for batch in batches]
    return (inputs, outputs), batches, options


def test_steps_match_the_loop(put, case):
    tables, batches, options = case
    expected, losses, rates = tables, [], [0.05, 0.02, 0.01]
    weights, cap = F.Weights(*map(put, tables)), 16 if options["skipgram"] else 8
    placed = [F.Batch(*map(put, batch)) for batch in batches]
    for batch, on_device, rate in zip(batches, placed, rates, strict=True):
        *expected, loss, _ = oracles.step(*expected, batch, rate, 0.1, cap, 25, **options)
        losses.append(loss)
        assert_close(F.loss(weights, on_device, **options), loss)
        weights, found = F.step(weights, on_device, rate, 0.1, **options)
        assert_close(found, loss)
    scanned, found = F.steps(
        F.Weights(*map(put, tables)), F.stack(placed), put(rates, np.float32), 0.1, **options
    )
    assert_close(found, losses)
    for one, many, table in zip(weights, scanned, expected, strict=True):
        assert_close(one, table)
        assert_close(many, table)
        assert_beside(one, put(table))


def test_gradient_matches_finite_differences(put, case):
    tables, batches, options = case
    batch, exact = F.Batch(*(field[:6] for field in batches[0])), [t.astype(float) for t in tables]
    found = F.gradient(F.Weights(*map(put, tables)), F.Batch(*map(put, batch)), **options)

    def loss():
        return oracles.step(*exact, batch, 0, 0, **options)[2]

    for gradient, table in zip(found, exact, strict=True):
        assert_close(gradient, oracles.finite_differences(loss, table))


@pytest.mark.jax
def test_gradient_equals_jax_grad(xp, put, case):
    import jax

    tables, batches, options = case
    weights, batch = F.Weights(*map(put, tables)), F.Batch(*map(put, batches[0]))
    expected = jax.jit(jax.grad(F.loss), static_argnames="skipgram")(weights, batch, **options)
    for found, grad in zip(F.gradient(weights, batch, **options), expected, strict=True):
        assert_close(found, grad)


def test_tables_and_paths_that_do_not_fit(batches, tables):
    weights, paths = F.Weights(*tables), F.huffman_paths([1] * 12)
    with pytest.raises(ValueError, match=r"both=True.*negative=0"):
        F.loss(weights, batches[0], paths=paths)
    both = F.init(12, 6, both=True, backend="numpy")
    with pytest.raises(ValueError, match="huffman_paths of 12 counts"):
        F.loss(both, batches[0], paths=paths[:5])
    with pytest.raises(ValueError, match="paths holds the id"):
        F.loss(both, batches[0], paths=paths + 24)
    with pytest.raises(ValueError, match=r"must be \(V, D\)"):
        F.loss(both, batches[0])


def test_integer_tables_and_an_empty_stack(batches, tables):
    with pytest.raises(TypeError, match="floating point, got int32"):
        F.step(F.Weights(*tables.astype(np.int32)), batches[0], 0.1)
    with pytest.raises(ValueError, match="at least one batch"):
        F.stack([])


def test_starting_weights_are_the_same_everywhere(xp):
    weights, expected = F.init(3000, 50, backend=xp), F.init(3000, 50, backend="numpy")
    assert_equal(weights.input, expected.input)
    assert_equal(weights.output, np.zeros((3000, 50)))
    assert expected.input.std() == pytest.approx(0.1 / 3**0.5, rel=0.01)
    assert np.abs(np.corrcoef(expected.input.T) - np.eye(50)).max() < 0.1


def test_an_empty_batch_changes_nothing(put, batches, tables):
    weights, batch = F.Weights(*map(put, tables)), F.Batch(*(put(f[:0]) for f in batches[0]))
    assert_equal(F.gradient(weights, batch).input, np.zeros(tables[0].shape))
    weights, loss = F.step(weights, batch, 0.1)
    assert_equal(loss, 0)
    assert_equal(weights.output, tables[1])


def test_ids_of_mixed_types(batches, tables):
    weights, batch = F.Weights(*tables), batches[0]
    mixed = batch._replace(contexts=batch.contexts.astype("u8"), target=batch.target.astype("u1"))
    assert F.loss(weights, mixed) == F.loss(weights, batch)


@pytest.mark.parametrize("bad", [-1, 12])
def test_bad_batches(put, batches, tables, bad):
    weights, batch = F.Weights(*map(put, tables)), F.Batch(*map(put, batches[0]))
    with pytest.raises(ValueError, match=f"id {bad}"):
        F.step(weights, batch._replace(target=batch.target * 0 + bad), 0.1)
    with pytest.raises(ValueError, match="stack"):
        F.steps(weights, batch, 0.1)


@pytest.mark.parametrize("filler", [-1, 12, 2**31 - 1])
def test_a_masked_id_has_no_effect(put, batches, tables, filler):
    batch = batches[-1]
    padded = batch._replace(
        contexts=np.where(batch.context_mask, batch.contexts, filler),
        target=np.where(batch.mask, batch.target, filler),
        negatives=np.where(batch.mask[:, None], batch.negatives, filler),
    )
    results = []
    for one in (F.Batch(*map(put, batch)), F.Batch(*map(put, padded))):
        weights = F.Weights(*map(put, tables))
        results.append([F.loss(weights, one), *F.gradient(weights, one)])
        results[-1] += F.step(weights, one, 0.1, 0.1)[0]
    for expected, found in zip(*results, strict=True):
        assert_close(found, expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda w, b: F.loss(tuple(w), b), TypeError, r"Weights\(input, output\)"),
        (lambda w, b: F.loss(w, list(b)), TypeError, "must be a Batch"),
        (lambda w, b: F.loss(w, b._replace(mask=b.target)), TypeError, "must be bool"),
        (lambda w, b: F.step(w, b, np.float32(-1)), ValueError, "rate must be 0 or positive"),
        (lambda w, b: F.step(w, b, None), TypeError, "rate must be a number"),
        (lambda w, b: F.step(w, b, [0.1, 0.2]), ValueError, "rate must be one number"),
        (lambda w, b: F.steps(w, F.stack([b]), [0.1, 0.2]), ValueError, "one for each of the 1"),
        (lambda w, b: F.stack([b, b._replace(mask=b.mask[:1])]), ValueError, "of one shape"),
    ],
)
def test_arguments_of_the_wrong_kind_are_named(xp, put, batches, call, error, message):
    with pytest.raises(error, match=message):
        call(F.init(12, 4, backend=xp), type(batches[0])(*map(put, batches[0])))
