"""The backends that the shared suite runs on."""

import numpy as np
import oracles

import cbowkit

NAMES = ("numpy", "strict", "jax", "jax64", "torch", "cupy", "hostcuda")


def open_backend(name):
    """The namespace and device to test. Raises if the backend cannot run."""
    if name == "strict":
        import array_api_strict as xp

        xp.set_array_api_strict_flags(api_version="2024.12")
        return xp, xp.Device("device1")  # which refuses np.asarray and arrays of other devices
    if name == "hostcuda":
        import hostcuda

        hostcuda.install()
        name = "cupy"
    xp = cbowkit.get_backend(name.removesuffix("64"))
    if name == "jax64":
        import jax

        jax.config.update("jax_enable_x64", True)
    return xp, xp.empty(0).device


def assert_close(actual, expected, tolerance=1e-5):
    """Equal in shape, and within `tolerance` of the largest expected value. TF32 errs by 3e-4."""
    actual, expected = cbowkit.to_numpy(actual), cbowkit.to_numpy(expected)
    assert actual.shape == expected.shape
    scale = max(np.abs(expected).max(initial=0), 1e-30)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False)


def assert_equal(actual, expected):
    actual, expected = cbowkit.to_numpy(actual), cbowkit.to_numpy(expected)
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(actual, expected)


def assert_cupy_trains_as_numpy(**options):
    """A short run of the CUDA engine, long enough to replay its graph, gives the reference."""
    options = {"batch_size": 16, "epochs": 2, "min_count": 1} | options
    # So many words that the kernels' special case for the commonest does not cover them all.
    sentences = [*oracles.zipf_sentences(20), list(range(300))]
    expected = cbowkit.train(sentences, backend="numpy", engine="portable", **options)
    found = cbowkit.train(sentences, backend="cupy", **options)
    assert_close(found.weights.input, expected.weights.input)
    assert_close(found.weights.output, expected.weights.output)
    assert_close(found.losses, expected.losses)


def assert_beside(result, source):
    """`result` has the array type and device of `source`."""
    assert type(result) is type(source)
    assert result.device == source.device


def assert_same_bits(model, expected):
    assert (model.keys, model.losses, model.settings) == (
        expected.keys,
        expected.losses,
        expected.settings,
    )
    for found, table in zip(model.weights, expected.weights, strict=True):
        assert_equal(found, table)
