"""Views, joins, and the functions that move elements about."""

from support.spellings import agrees, fails_alike, lines


@lines("""
    np.expand_dims(m, (0, -1)), np.squeeze(t[:1, :, :1]), t[:, :1].squeeze(1), np.rollaxis(t, 0, 3)
    np.moveaxis(t, (0, 1), (-1, 0)), t.swapaxes(0, -1), np.flip(t, (0, 2)), np.fliplr(m), np.flipud(m)
    np.rot90(m), np.rot90(m, 2), np.rot90(t, -1, (2, 0)), np.rot90(m, 4)
    np.atleast_1d(zero_d), np.atleast_2d(v), np.atleast_3d(v), np.atleast_3d(m)
    np.broadcast_to(v, (3, 7)), tuple(np.broadcast_arrays(v, w[:, None])), np.broadcast_shapes(3, (5, 1))
    m.ravel()[8] = 1; m[1:3].ravel()[8] = 2; m.T.ravel("F")[3] = 3; m
    m.T.ravel()[8] = 1; v[::2].ravel()[1] = 2; z.real.ravel()[0] = 3; n.flatten()[0] = 4; m, v, z, n
    np.flip(m)[0] = 1; np.rot90(m)[1] = 2; np.split(m, [2], 1)[1][3] = 3; np.expand_dims(m, 0)[0, 0] = 4; m
    np.split(m, 5), np.array_split(v, 3), np.hsplit(m, [1, -2, 9]), np.vsplit(m, [2]), np.dsplit(t, 7)[3]
    np.unstack(n, axis=1), np.matrix_transpose(t), t.mT  # numpy 2.1
    np.concatenate([m, m[:2] * 2, none.reshape(0, 7)]), np.concatenate((m, mask, u8), 1), np.concatenate(t)
    np.concatenate([m, v, zero_d], axis=None), np.append(v, 2), np.append(m, [v], 0)
    np.concatenate([v, w, v, w, v, w, v]), np.concatenate([w, v] * 23)
    np.stack([m, m + 1], -1), np.stack([1, 2.5]), np.stack([k, k], dtype=np.int8), np.array([v, v * 2])
    np.array([[zero_d, 0.1]], np.float64), np.append(f64[0], 0.1)
    np.append(u8[0], 300), np.diff(u8, prepend=0)  # numpy 2.0
    np.vstack([v, m]), np.hstack([v, 1, w]), np.hstack([m, sq]), np.dstack([m, m]), np.column_stack([w, m])
    np.block([[m, sq], [n.T, np.zeros((3, 5), np.float32)]]), np.block([v, 1])
    np.concatenate([w, m[0, :2]], out=v); v
    np.roll(m, 3), np.roll(m, -9, 1), np.roll(t, (1, 2, 4), (0, 2, 0)), np.roll(none, 1)
    np.roll(m, 1, (0, 1)), np.roll(np.roll(m, 1, 0), -1, 1), m[k[:3]][[2, 0]]
    np.tile(v, 3), np.tile(m, (2, 1, 3)), np.tile(t, 2), np.tile(v, 0), np.resize(m, (3, 13))
    np.repeat(m, 3), m.repeat(2, 0), np.repeat(m, k, 1), np.repeat(w, [0, 3, 1, 0, 2]), np.repeat(2.5, 3)
    np.pad(m, 2), np.pad(km, ((0, 1), (3, 2)), constant_values=7), np.pad(none, 1), np.pad(v, 0)
    np.pad(m, (1, 2), constant_values=((1, 2), (3, 4))), np.pad(v, [[1, 2]], constant_values=(4, 5))
    np.pad(m, (11, 17), "edge"), np.pad(m, (11, 17), "wrap")  # numpy 2.0
    np.pad(m, (11, 17), "reflect"), np.pad(m, (11, 17), "symmetric"), np.pad(m[:1], 2, "reflect")  # numpy 2.0
    np.take(m, [[0, -1], [34, 2]]), m.take(km, 1), np.take(t, 1, 1), np.take(v, [])
    np.take(v, big, mode="wrap"), np.take(v, km * 9, mode="clip"), np.take(v, k > 1)
    np.take_along_axis(m, km, 0), np.take_along_axis(m, km[:1, :3], 1), np.take_along_axis(m, k, None)
    np.put(m, [3, -1, 8, 3], [1, 2, 3]); np.put(n.T, k, 5); np.put_along_axis(sq, k[:5, None], 9, 1); m, n, sq
    np.putmask(m, mask, v[:3]); np.putmask(v, k > 1, 0); np.copyto(t, km, "unsafe", mask); m, v, t
    np.compress([0, 1, 1], m, 0), m.compress(k > 1, 1), np.extract(k, m)
    np.select([m < 0, mask], [v, m * 2], 7), np.choose(k % 3, [v, m, 2.0]), np.choose(k, [1, 2], mode="wrap")
    np.delete(m, 1, 0), np.delete(m, slice(1, 30, 2)), np.delete(v, k), np.delete(m, k > 1, 1)
    np.insert(v, 2, 9), np.insert(m, 1, w, 1), np.insert(v, [1, -1, 1], [4, 5, 6]), np.insert(m, [1], 3, 0)
    np.insert(v, 7, w)
    np.add.at(v, k, 1); np.subtract.at(m.T, (k, k), v); v, m
""")
def test_results_are_numpys(default_device, line):
    agrees(line)


@lines("""
    np.roll(np.concatenate([km, big[None]]), 2, 1), np.pad(u8, 3, "symmetric")
""")
def test_on_every_profile(device, line):
    agrees(line)


@lines("""
    np.squeeze(m, 0)
    np.expand_dims(m, 3)
    np.moveaxis(t, (0, 1), 2)
    np.broadcast_to(m, 7)
    np.broadcast_to(v, (2, 7))[0] = 1; v
    np.concatenate([])
    np.concatenate([m, n])
    np.concatenate([m, v])
    np.concatenate([zero_d, zero_d])
    np.concatenate([m], 2)
    np.concatenate([v], dtype=np.int32)
    np.stack([v, w])
    np.block([[v], v])
    np.split(v, 2)
    np.roll(m, (1, 2, 3), (0, 1))
    np.repeat(v, -1)
    np.repeat(v, k - 3)
    np.repeat(v, [1, 2])
    np.repeat(v, v)
    np.pad(m, -1)
    np.pad(m, 1.5)
    np.pad(m, [1, 2, 3])
    np.pad(none, 1, "edge")
    np.pad(m, 1, "edge", constant_values=1)
    np.take(v, 7)
    np.take(v, big)
    np.take(v, v)
    np.take_along_axis(m, k, 0)
    np.put(v, [9], 1)
    np.add.at(v, k + 5, 1)
    np.copyto(k, v)
    np.compress([0] * 7 + [1], v)
    np.choose(k, [1, 2])
    np.select([k], [v])
""")
def test_errors_are_numpys(default_device, line):
    fails_alike(line)
