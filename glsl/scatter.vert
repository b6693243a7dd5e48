#version 100
// One point for each thread, placed on the element that the thread stores to.
precision highp float;

attribute float gk_point;
uniform highp sampler2D targets;  // a flat index for each thread, as four bytes

// 0: the size of `targets`, and the number of this draw's first thread, in halves of 16 bits
// 1: the size of the destination, and its elements in each texel
// 2: the size of the values' texture
// 3: as bytes, the index that stands for no element
uniform vec4 gk_floats[4];

varying vec4 number;  // the thread's, as bytes
varying vec4 source;  // where its value is: the texel and the lane; then the lane to put it in

// The column and the row of element `bytes` in rows of `width`. It divides byte by byte, because
// the index may be more than a float holds, and corrects each quotient, because division is inexact.
vec2 locate(vec4 bytes, float width) {
    vec2 place = vec2(0.0);
    for (int step = 0; step < 4; step++) {
        float rest = place.x * 256.0 + bytes.w;
        float rows = floor(rest / width);
        rest -= rows * width;
        float correction = float(rest >= width) - float(rest < 0.0);
        place = vec2(rest - correction * width, place.y * 256.0 + rows + correction);
        bytes = bytes.wxyz;
    }
    return place;
}

void main() {
    float low = gk_point + gk_floats[0].z;
    float carry = floor(low / 65536.0);
    vec2 halves = vec2(low - carry * 65536.0, gk_floats[0].w + carry);
    vec2 upper = floor(halves / 256.0);
    vec4 bytes = vec4(halves - upper * 256.0, upper).xzyw;
    number = bytes / 255.0;

    vec2 own = (locate(bytes, gk_floats[0].x) + 0.5) / gk_floats[0].xy;
    vec4 target = floor(texture2DLod(targets, own, 0.0) * 255.0 + 0.5);
    float lanes = gk_floats[1].z;
    vec2 to = locate(target, gk_floats[1].x * lanes);
    vec2 texel = vec2(floor(to.x / lanes), to.y);

    vec2 from = locate(bytes, gk_floats[2].x * 4.0);
    float column = floor(from.x / 4.0);
    source = vec4((vec2(column, from.y) + 0.5) / gk_floats[2].xy, from.x - column * 4.0, to.x - texel.x * lanes);

    vec2 position = (texel + 0.5) / gk_floats[1].xy * 2.0 - 1.0;
    gl_Position = vec4(target == gk_floats[3] ? vec2(-3.0) : position, 0.0, 1.0);
    gl_PointSize = 1.0;
}
