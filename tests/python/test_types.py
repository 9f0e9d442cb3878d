"""Dtypes from C types, and what is taken as messages and as params."""

import numpy as np
import pytest
from safetensors.numpy import save_file

import rk

QUOTE = np.dtype([("flag", "u1"), ("price", "f8")], align=True)
WEIGHTS = {
    "fc.weight": np.arange(8, dtype="f4").reshape(2, 4),
    "fc.bias": np.array([100, 200], "f4"),
    "stages.0.gain": np.array(5, "f4"),
    "stages.1.gain": np.array(3, "f4"),
}
X, Y = np.array([1, 0, 0, 2], "f4"), [106, 218, 2]


def test_dtypes_follow_the_structs(module):
    mixed = module.types["echo"].in_dtype
    assert {name: (field[0], field[1]) for name, field in mixed.fields.items()} == {
        "is_set": (np.dtype("?"), 0),
        "colour": (np.dtype("i4"), 4),
        "name": (np.dtype("S5"), 8),
        "quotes": (np.dtype((QUOTE, 2)), 32),
        "whole": (np.dtype("u4"), 64),
        "real": (np.dtype("f4"), 64),
        "packed": (np.dtype("V4"), 68),
        "rows": (np.dtype(("f4", (2, 3))), 72),
    }
    assert mixed.itemsize == 96
    repeat = module.types["repeat"]
    assert {port: each.dtype for port, each in repeat.inputs.items()} == {0: "i4", 2: QUOTE}
    assert (repeat.outputs[1].dtype, repeat.max_outputs, repeat.state_dtype) == ("i2", 9, None)


def test_the_handler_sees_each_field(runtime):
    echo = runtime.spawn("echo")
    message = {
        "is_set": True,
        "colour": 0,
        "name": "abc",
        "quotes": [(1, 2.0), {"flag": 3, "price": 40}],
        "real": 0.5,
        "packed": bytes([2 << 3, 0, 0, 0]),
        "rows": np.ones((2, 3), "f4"),
    }
    reply = echo.call(message)
    assert (reply["colour"], reply["name"], reply["rows"][1, 2]) == (7, b"abc", 42.5)
    assert echo.call(reply).tobytes()[64:] == reply.tobytes()[64:]
    for change, error in [
        ({"whole": 1}, "share their bytes"),
        ({"name": "abcdef"}, "has 5 bytes"),
        ({"colour": 2**31}, "out of its range"),
        ({"colour": 1.5}, "takes no float"),
        ({"real": 1e300}, "out of its range"),
        ({"color": 1}, "no field 'color'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=error):
            echo.call(message | change)


def test_natural_forms_of_a_message(runtime):
    affine = runtime.spawn("affine", params=WEIGHTS)
    record = np.zeros(1, affine.in_dtype)
    record["x"] = X
    strided = np.stack([X, X], axis=1)[:, 0]
    for message in X, X[None], X.astype(">f4"), strided, record, record[0], {"x": X}, [1, 0, 0, 2]:
        assert affine.call(message).tolist() == Y
    many = np.stack([X, 0 * X, X])
    for messages in many, np.asfortranarray(many), list(many), {"x": many}, many.tolist():
        assert affine.map(messages).tolist() == [Y, [100, 200, 2], Y]
    for nothing in many[:0], [], record[:0]:
        assert affine.map(nothing).shape == (0, 3)


def test_records_are_taken_by_name_whatever_their_layout(runtime):
    repeat = runtime.spawn("repeat")
    sender, receiver = repeat.sender(port=2), repeat.receiver()
    sender.send(np.array([(1, 0), (2, 0)], [("price", ">f8"), ("flag", "u1")]))
    sender.send([(0, 3.0), (0, 4.0)])
    sender.send((0, 5))
    sender.send({"flag": np.zeros(2, "u1"), "price": np.array([6.0, 7.0])})
    assert receiver.recv(7, timeout=20).messages.tolist() == [1, 2, 3, 4, 5, 6, 7]
    for wrong in np.zeros(2), np.zeros(1, [("flag", "u1"), ("cost", "f8")]), {"price": 1.0}, (1,):
        with pytest.raises(TypeError):
            sender.send(wrong)
    assert sender.sent == 7


@pytest.mark.parametrize(
    ("message", "error"),
    [
        (X.astype("f2"), TypeError),
        (np.zeros(8, "f2"), TypeError),
        (X.astype("f8"), TypeError),
        (X.astype("i4"), TypeError),
        (list(X.astype("f8")), TypeError),
        (np.zeros(1, [("x", "f2", 8)]), TypeError),
        (np.ma.array(X, mask=[0, 1, 0, 0]), TypeError),
        (X.tobytes(), TypeError),
        (None, TypeError),
        (X[:3], ValueError),
        (np.zeros(8, "f4"), ValueError),
        (X.reshape(2, 2), ValueError),
        (X.reshape(1, 1, 4), ValueError),
        (np.float32(1), ValueError),
        (1.0, ValueError),
        ([[1, 2, 3, 4], [1]], ValueError),
    ],
)
def test_a_wrong_message_is_refused_and_never_sent(runtime, message, error):
    affine = runtime.spawn("affine")
    sender = affine.sender()
    for send in affine.call, affine.map, sender.send:
        with pytest.raises(error):
            send(message)
    affine.drain(20)
    assert affine.stats().messages_offered == 0


def test_keys(runtime):
    tally = runtime.spawn("tally")
    assert tally.map([1, 1, 1], keys=[0, 2**64 - 1, 0]).tolist() == [1, 1, 2]
    assert tally.map([1, 1], keys=np.array([0, 9, 0], ">i2")[::2]).tolist() == [3, 4]
    assert tally.call(1, key=np.uint64(2**64 - 1)) == 2
    for keys, error in [(-1, ValueError), (1.0, TypeError), (2**64, ValueError)]:
        with pytest.raises(error, match="key"):
            tally.call(1, keys)
        with pytest.raises(error, match="key"):
            tally.map([1], [keys])
    with pytest.raises(TypeError, match="mask in keys"):
        tally.map([1, 1], np.ma.array([1, 2], mask=[0, 1]))
    with pytest.raises(ValueError, match="there are 1 messages"):
        tally.map([1], [1, 2])
    with pytest.raises(ValueError, match="one message"):
        tally.call([1, 2])


def test_params_by_name(runtime, tmp_path):
    nested = {
        "fc": {"weight": WEIGHTS["fc.weight"], "bias": [100, 200]},
        "stages": [{"gain": 5}, {"gain": 3}],
    }
    save_file({name: array.astype("f2") for name, array in WEIGHTS.items()}, tmp_path / "w")
    for params in nested, tmp_path / "w", str(tmp_path / "w"):
        assert runtime.spawn("affine", params=params).call(X).tolist() == Y
    affine = runtime.spawn("affine")
    affine.set_params(WEIGHTS)
    assert affine.call(X).tolist() == Y

    for change, error in [
        ({"fc.bias": None}, "fc.bias"),
        ({"fc.extra": X}, "fc.extra"),
        ({"fc.weight": WEIGHTS["fc.weight"].T.copy()}, "fc.weight.*shape"),
        ({"fc.bias": np.zeros(1, "f4")}, "fc.bias.*shape"),
        ({"fc.bias": np.zeros(2, "i4")}, "fc.bias.*(int32|I32)"),
    ]:
        wrong = {name: array for name, array in (WEIGHTS | change).items() if array is not None}
        with pytest.raises((TypeError, ValueError), match=error):
            runtime.spawn("affine", params=wrong)
        save_file(wrong, tmp_path / "w")
        with pytest.raises(rk.Error, match=error):
            runtime.spawn("affine", params=tmp_path / "w")
    with pytest.raises(TypeError, match="no params"):
        runtime.spawn("tally", params={})


def test_a_frameworks_tensors_are_read_through_numpy(runtime):
    class Tensor:
        def __init__(self, array):
            self.array = array

        def __array__(self, dtype=None, copy=None):
            if self.array is None:
                raise RuntimeError("use detach()")
            return self.array

    tensors = {name: Tensor(array) for name, array in WEIGHTS.items()}
    affine = runtime.spawn("affine", params=tensors)
    assert affine.call(Tensor(X)).tolist() == Y
    with pytest.raises(TypeError, match="params.fc.bias is float32.*use detach"):
        affine.set_params(tensors | {"fc.bias": Tensor(None)})
    with pytest.raises(TypeError, match="params is a struct of fc, stages, and a Tensor"):
        affine.set_params(Tensor(X))


def test_wrong_options_are_named(runtime):
    for options, error in [
        ({"key": 3}, "no option 'key'.*keys"),
        ({"keys": -1}, "keys is from 0"),
        ({"shards": 2**32 + 1}, "shards is from 0"),
        ({"when_full": "grow"}, "'refuse', 'drop', 'evict'"),
        ({"tick": -1.0}, "0 or more seconds"),
        ({"name": "a\0b"}, "zero byte"),
    ]:
        with pytest.raises((TypeError, ValueError), match=error):
            runtime.spawn("tally", **options)
    with pytest.raises(rk.NotFound, match="it has tally"):
        runtime.spawn("talley")


def test_the_points_of_an_fft_are_complex_numbers(tmp_path):
    (tmp_path / "fft.c").write_text("""
        #include <rk/fft.h>
        typedef struct { rk_complex x[4]; } frame;
        RK_FFT_PLAN(plan, 4);
        RK_TEAM_ACTOR(fft, rk_none, rk_none, frame, frame)
        {
            rk_fft(plan, in->x, out->x, rk_scratch(plan_work));
            return 1;
        }
        RK_TRAITS(fft, .scratch = sizeof(plan_work));
        RK_MODULE(transforms, fft);
    """)
    x = np.array([1, 2j, -3, 4 + 1j], np.complex64)
    with rk.Runtime(rk.compile(tmp_path / "fft.c", gpu=False)) as runtime:
        runtime.start()
        assert runtime.spawn("fft").call(x)["x"].tolist() == np.fft.fft(x).tolist()
