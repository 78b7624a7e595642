"""What only PyTorch has: autograd, `torch.func`, and its own kinds of tensor."""

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal

import cbowkit
from cbowkit import MatMul, convert_one_hot, create_contexts_target
from cbowkit import functional as F

pytestmark = pytest.mark.torch


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.fixture
def parameter(torch, rng):
    return lambda *shape: torch.nn.Parameter(torch.tensor(rng.normal(size=shape)))


@pytest.fixture
def batch():
    return next(cbowkit.batches(oracles.zipf_sentences(9, 12), batch_size=32, backend="torch"))


def test_the_module_and_the_name_give_one_namespace(torch):
    assert cbowkit.get_backend(torch) is cbowkit.get_backend("torch")
    assert isinstance(cbowkit.get_backend("torch").arange(3), torch.Tensor)


@pytest.mark.parametrize("sparse", [False, True])
def test_autograd_through_the_layers_equals_their_backward(torch, parameter, sparse):
    contexts, target = create_contexts_target(torch.tensor([0, 1, 2, 3, 4, 1, 5, 6]))
    model = cbowkit.SimpleCBOW(7, 3, backend="torch")
    model.params[:] = parameter(7, 3), parameter(3, 7)
    model.forward(convert_one_hot(contexts, 7, sparse=sparse), target).backward()
    model.backward()
    for param, grad in zip(model.params, model.grads, strict=True):
        assert_close(grad, param.grad)
        assert not grad.requires_grad


@pytest.mark.parametrize("optimizer", [cbowkit.SGD, cbowkit.Adam])
def test_optimizers_change_a_parameter_in_place(torch, parameter, optimizer):
    W = parameter(2, 2)
    expected, params = cbowkit.to_numpy(W) - 0.5, [W]
    optimizer(0.5).update(params, [torch.ones_like(W)])
    assert params[0] is W
    assert W.is_leaf
    assert_close(W, expected)


@pytest.mark.parametrize("skipgram", [False, True])
@pytest.mark.parametrize("scale", [0, 1])
def test_autograd_of_the_loss_equals_the_gradient(torch, parameter, batch, skipgram, scale):
    weights = F.Weights(parameter(12, 4), torch.nn.Parameter(scale * parameter(24, 4)))
    options = {"skipgram": skipgram, "paths": F.huffman_paths(np.arange(12))}
    F.loss(weights, batch, **options).backward()
    functional = torch.func.grad(F.loss)(weights, batch, **options)
    for table, *others in zip(
        weights, functional, F.gradient(weights, batch, **options), strict=True
    ):
        for other in others:
            assert_close(other, table.grad)


def test_a_step_changes_parameters_outside_the_graph(parameter, batch):
    weights = F.Weights(parameter(12, 4), parameter(12, 4))
    host = F.Weights(*(cbowkit.to_numpy(table).copy() for table in weights))
    expected, _ = F.step(host, F.Batch(*map(cbowkit.to_numpy, batch)), 0.1)
    found, loss = F.step(weights, batch, 0.1)
    assert found.input is weights.input
    assert not loss.requires_grad
    assert_close(found.input, expected.input)


def test_the_blocks_under_vmap(torch, rng):
    ids, W = rng.integers(7, size=(4, 9)), torch.tensor(rng.normal(size=(7, 3)))
    expected = W.numpy()[np.stack([oracles.contexts_target(row, 2)[0] for row in ids])]
    for sparse in (False, True):

        def embed(row, sparse=sparse):
            x = convert_one_hot(create_contexts_target(row, 2)[0], 7, sparse=sparse)
            return MatMul(W).forward(x)

        assert_close(torch.vmap(embed)(torch.tensor(ids)), expected)


def test_nothing_is_left_on_the_cpu(torch, batch):
    """The meta device holds no values, and like a GPU refuses tensors of another device."""
    contexts, target = create_contexts_target(torch.arange(7, device="meta"))
    weights = F.Weights(*torch.zeros(2, 12, 4, device="meta"))
    with torch.device("meta"):
        model = cbowkit.SimpleCBOW(7, 3, backend="torch")
    results = [
        model.forward(convert_one_hot(contexts, 7, sparse=True), target),
        cbowkit.ppmi(cbowkit.create_co_matrix(target, 7)),
        F.step(weights, F.Batch(*(field.to("meta") for field in batch)), 0.1)[1],
    ]
    model.backward()
    assert all(result.is_meta for result in results + model.grads)


def test_vectors_of_a_parameter_are_a_copy_outside_its_graph(torch, parameter):
    W = parameter(5, 3)
    vectors = cbowkit.Vectors(torch.arange(5), W)
    expected = cbowkit.Vectors(range(5), cbowkit.to_numpy(W))
    assert_close(vectors.most_similar(W[2], topn=5), expected.most_similar(expected[2], topn=5))
    W.detach().zero_()
    assert not vectors.matrix.requires_grad
    assert_equal(vectors.matrix, expected.matrix)


def test_queries_see_a_matrix_that_was_changed_in_place(torch):
    vectors = cbowkit.Vectors("ab", torch.tensor([[1.0, 0], [3, 4]]))
    vectors.most_similar("a")
    vectors.matrix.mul_(7)
    assert vectors.most_similar("a") == [("b", pytest.approx(0.6))]


def test_operands_of_two_types(torch):
    assert_equal(MatMul(torch.eye(2)).forward(torch.tensor([1, 2], dtype=torch.float64)), [1, 2])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "uint64"])
def test_integer_types_that_pytorch_cannot_index_with(torch, dtype):
    ids = torch.tensor([2, 0, 1], dtype=getattr(torch, dtype))
    x = convert_one_hot(ids, 3, sparse=True)[ids]
    assert_equal(MatMul(torch.eye(3)).forward(x), np.eye(3)[[1, 2, 0]])


def test_sparse_tensors_are_refused(torch):
    for take in (cbowkit.ppmi, MatMul(torch.eye(2)).forward, cbowkit.to_numpy):
        with pytest.raises(TypeError, match=r"sparse.*only dense"):
            take(torch.eye(2).to_sparse())
