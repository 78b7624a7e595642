"""A trainer that knows only `params`, `grads`, `forward` and `backward` drives the layers."""

import numpy as np
import pytest
from backends import assert_close

import cbowkit
from cbowkit import CBOW, Adam, Embedding, EmbeddingDot, NegativeSamplingLoss, SigmoidWithLoss

V, H = 7, 3
CORPUS = np.array([0, 1, 2, 3, 4, 1, 5, 6], np.int32)
CONTEXTS, TARGET = cbowkit.create_contexts_target(CORPUS, 1)


def fit(model, optimizer, x, t, steps=60, limit=0.5):
    """Each step makes new lists with each table once, and clips the gradients in place."""
    losses = []
    for _ in range(steps):
        losses.append(float(model.forward(x, t)))
        model.backward()
        tables = {}
        for param, grad in zip(model.params[:], model.grads[:], strict=True):
            if id(param) in tables:
                tables[id(param)][1] += grad
            else:
                tables[id(param)] = [param, grad]
        params, grads = map(list, zip(*tables.values(), strict=True))
        length = sum(np.square(cbowkit.to_numpy(grad)).sum() for grad in grads) ** 0.5
        for i in range(len(grads)) if length > limit else ():
            grads[i] *= limit / float(length)
        optimizer.update(params, grads)
    return np.array(losses)


class Assembled:
    """CBOW as a reader would build it, with a layer for each side and lists collected once."""

    def __init__(self, W_in, W_out):
        self.sides, self.loss = (
            [Embedding(W_in), Embedding(W_in)],
            NegativeSamplingLoss(W_out, CORPUS),
        )
        self.params = [param for layer in (*self.sides, self.loss) for param in layer.params]
        self.grads = [grad for layer in (*self.sides, self.loss) for grad in layer.grads]

    def forward(self, contexts, target):
        left, right = (side.forward(contexts[:, i]) for i, side in enumerate(self.sides))
        return self.loss.forward((left + right) / 2, target)

    def backward(self):
        dh = self.loss.backward()
        for side in self.sides:
            side.backward(dh / 2)


@pytest.mark.parametrize("assembled", [False, True])
def test_a_trainer_that_copies_the_lists(xp, put, assembled):
    model = CBOW(V, H, 1, CORPUS)
    model = Assembled(*map(put, model.params)) if assembled else model
    expected = fit(CBOW(V, H, 1, CORPUS), Adam(0.1), CONTEXTS, TARGET)
    assert expected[-1] < 1 < 4 < expected[0]
    try:
        outcome = fit(model, Adam(0.1), put(CONTEXTS), put(TARGET))
    except RuntimeError as error:
        outcome = str(error)
    if isinstance(outcome, str):  # a refusal is right only where arrays cannot change
        assert "jax" in xp.__name__
        assert ".params" in outcome
    else:
        assert_close(outcome, expected, 1e-3)


def test_a_loop_over_the_models_own_lists_learns_alike_everywhere(put):
    def losses(contexts, target):
        model, optimizer, found = CBOW(V, H, 1, CORPUS), Adam(0.1), []
        for _ in range(60):
            found.append(float(model.forward(contexts, target)))
            model.backward()
            optimizer.update(model.params, model.grads)
        return np.array(found)

    found = losses(put(CONTEXTS), put(TARGET))
    assert_close(found, losses(CONTEXTS, TARGET), 1e-3)
    assert found[-1] < 1


def test_a_part_sees_its_layers_update(put):
    layer, loss = EmbeddingDot(put(np.zeros((V, H)), np.float32)), SigmoidWithLoss()
    h = put(np.ones((6, H)), np.float32)
    loss.forward(layer.forward(h, TARGET), [1] * 6)
    layer.backward(loss.backward())
    cbowkit.SGD(4).update(layer.params, layer.grads)
    assert_close(layer.forward(h, TARGET), np.array([2.0, 1, 1, 1, 2, 1]))


@pytest.mark.jax
def test_sums_of_gradients_that_were_collected_once_are_refused():
    xp = cbowkit.get_backend("jax")
    W = xp.ones((V, H))
    layers = [Embedding(W), Embedding(W)]
    collected = [layer.grads[0] for layer in layers]
    for layer in layers:
        layer.backward(layer.forward(TARGET))
    with pytest.raises(RuntimeError, match="starting zeros"):
        Adam().update([W], [collected[0] + collected[1]])

    cbowkit.SGD(1).update([W], [layers[0].grads[0] + layers[1].grads[0]])
    assert float(layers[1].params[0][2, 0]) == -1
    del collected
    Adam().update(layers[0].params, [0 * layers[0].grads[0]])  # frozen on purpose


@pytest.mark.jax
def test_an_optimizer_that_updates_only_a_copy_gets_a_warning(monkeypatch):
    monkeypatch.setattr("cbowkit.book.holders._IDLE", 3)
    model = CBOW(V, H, 1, CORPUS, backend="jax")

    def run(choose):
        for _ in range(4):
            model.forward(CONTEXTS, TARGET)
            model.backward()
            params = choose(model.params)
            for i, grad in enumerate(model.grads):
                params[i] -= 0.1 * grad

    run(lambda params: params)
    with pytest.warns(RuntimeWarning, match="this CBOW have not changed") as caught:
        run(list)
    assert [warning.filename for warning in caught] == [__file__]
