"""The moderngl executor, with hand-written shaders."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel._runtime.executor import Draw

COVER = "#version 100\nattribute vec2 gk_corner;\nvoid main() { gl_Position = vec4(gk_corner, 0.0, 1.0); }"
ES100 = "#version 100\nprecision highp float;\nprecision highp int;\n"


@pytest.fixture
def executor(default_device):
    with default_device._runtime.hold():
        yield default_device._runtime.executor


def read(executor, texture, width, height=1):
    out = np.empty((height, width, 4), np.float32)
    executor.read(texture, (0, 0, width, height), out)
    return out


def test_nothing_is_computed_in_half_precision(executor):
    """As `#version 100`, Mesa gives 16 bits to gl_FragCoord, gl_FragColor and an unqualified sampler."""
    body = "void main() { gl_FragColor = texture2D(t, vec2(0.5)) * (gl_FragCoord.x - 0.5); }"
    shader = executor.create_shader(COVER, f"{ES100}uniform sampler2D t;\n{body}")
    source, target = executor.create_texture(1, 1, "rgba32f"), executor.create_texture(4001, 1, "rgba32f")
    texel = np.float32([1.2345678, 100001, 1e-20, -3e30])
    executor.write(source, (0, 0, 1, 1), texel)
    executor.draw(Draw(shader, [("t", source), ("unused", source)], [target]))
    assert_array_equal(read(executor, target, 4001)[0], texel * np.arange(4001, dtype=np.float32)[:, None])


def test_an_infinite_neighbour_does_not_bleed(executor):
    body = "uniform highp sampler2D t;\nvoid main() { gl_FragColor = texture2D(t, vec2(0.3, 0.5)); }"
    source, target = executor.create_texture(2, 1, "rgba32f"), executor.create_texture(1, 1, "rgba32f")
    executor.write(source, (0, 0, 2, 1), np.float32([[2] * 4, [np.inf] * 4]))
    executor.draw(Draw(executor.create_shader(COVER, ES100 + body), [("t", source)], [target]))
    assert (read(executor, target, 1) == 2).all()


def test_a_query_counts_the_texels_of_its_rectangle(executor):
    body = """uniform vec4 gk_floats[1];
    void main() { highp vec2 c = floor(gl_FragCoord.xy);
        if (c.y * 5.0 + c.x >= 13.0 || c == gk_floats[0].xy) discard;
        gl_FragColor = vec4(1.0); }"""
    shader, target = executor.create_shader(COVER, ES100 + body), executor.create_texture(5, 3, "rgba8")

    def draw(hole, rect=None):
        return Draw(shader, [], [target], np.float32([*hole, 0, 0]).tobytes(), rect=rect, texels=13)

    draws = [draw((9, 9)), draw((2, 2)), draw((2, 2), (0, 0, 5, 2)), draw((2, 2), (2, 1, 3, 2)), draw((3, 2))]
    assert [executor.complete(executor.draw(one)) for one in draws] == [True, False, True, False, True]
    assert executor.complete(executor.draw_all(draws[::2]))
    assert not executor.complete(executor.draw_all(draws))


@pytest.mark.parametrize(("blend", "combine"), [("add", np.add), ("min", np.minimum), ("max", np.maximum)])
def test_points_blend(executor, blend, combine):
    vertex = f"""{ES100}attribute float gk_point; varying float value;
    void main() {{ value = gk_point; gl_PointSize = 1.0;
        gl_Position = vec4((mod(gk_point, 4.0) + 0.5) / 2.0 - 1.0, 0.0, 0.0, 1.0); }}"""
    fragment = ES100 + "varying float value;\nvoid main() { gl_FragColor = vec4(value); }"
    shader, target = executor.create_shader(vertex, fragment), executor.create_texture(4, 1, "rgba32f")
    for points in (3, 1001):
        executor.write(target, (0, 0, 4, 1), np.full((4, 4), 2, np.float32))
        executor.draw(Draw(shader, [], [target], points=points, blend=blend))
        expected = np.full(4, 2.0)
        combine.at(expected, np.arange(points) % 4, np.arange(points))
        assert_array_equal(read(executor, target, 4)[0, :, 0], expected)


def test_a_texture_that_cannot_be_made_raises(executor):
    with pytest.raises(gk.DeviceError, match="texture"):
        executor.create_texture(2 * executor.capabilities.max_texture_size + 1, 1, "rgba8")


def test_deleting_the_last_target_leaves_others_readable(executor):
    shader = executor.create_shader(COVER, ES100 + "void main() { gl_FragColor = vec4(3.0); }")
    kept, dropped = (executor.create_texture(1, 1, "rgba32f") for _ in range(2))
    executor.draw(Draw(shader, [], [kept]))
    executor.draw(Draw(shader, [], [dropped], rect=(0, 0, 1, 1)))
    executor.delete_texture(dropped)
    assert (read(executor, kept, 1) == 3).all()
