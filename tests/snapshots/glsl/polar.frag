// Shader 1 of polar, on webgl2
#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D angle_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN
layout(location = 0) out vec4 gk_out0;
layout(location = 1) out vec4 gk_out1;

bvec4 gk_and(bvec4 a, bvec4 b) { return bvec4(a.x && b.x, a.y && b.y, a.z && b.z, a.w && b.w); }

float gk_pin(float x) { return x * gk_special.x; }

float gk_seal(float x) { return x * ceil(gk_special.x); }

vec2 gk_reduce_near(float x) {
    float k = floor(x * 0.636619772 + 0.5);
    float r = gk_pin(gk_seal(x) - k * 1.5703125);
    r = gk_pin(r - k * 0.0004837512969970703);
    r = gk_pin(r - k * 7.549533620476723e-8);
    return vec2(r - k * 2.5633440682570896e-12, k);
}

float gk_pick(bool c, float a, float b) { return c ? a : b; }

float gk_sin_reduced(float r, float k) {
    float turns = fract(k * 0.25), z = r * r;
    vec4 c = vec4(r, -0.166666552, 0.00833218824, -0.00019518008);
    c = abs(turns - 0.5) == 0.25 ? vec4(1.0, -0.499998927, 0.0416561589, -0.00135959289) : c;
    return gk_pick(turns < 0.5, c.x, -c.x) * gk_pin(1.0 + z * (c.y + z * (c.z + z * c.w)));
}

float gk_cos_near(float x) {
    vec2 reduced = gk_reduce_near(x);
    return gk_sin_reduced(reduced.x, reduced.y + 1.0);
}

vec4 gk_cos_near(vec4 x) {
    return vec4(gk_cos_near(x.x), gk_cos_near(x.y), gk_cos_near(x.z), gk_cos_near(x.w));
}

float gk_sin_near(float x) {
    vec2 reduced = gk_reduce_near(x);
    return gk_sin_reduced(reduced.x, reduced.y);
}

vec4 gk_sin_near(vec4 x) {
    return vec4(gk_sin_near(x.x), gk_sin_near(x.y), gk_sin_near(x.z), gk_sin_near(x.w));
}

float gk_hold(float product) { return product - gk_special.y; }

float gk_head(float x) {
    float big = min(x * 4096.0, gk_special.z);
    return (gk_pin(x + big) - big) * floor(gk_special.x);
}

float gk_sqrt(float x) {
    float root = sqrt(x), head = gk_head(root);
    float refined = gk_pin(head + (gk_seal(x) - head * head) / (root + head));
    root = x > 1e-27 && x < 1e38 ? refined : root;
    return gk_pick(x < 0.0, gk_special.w, x == 0.0 || x == gk_special.z ? x : root);
}

bool gk_isinf(float x) { return abs(x) == gk_special.z; }

float gk_hypot(float x, float y) {
    float constant0 = 6.1897002e+26; constant0 *= 2.0;
    float large = max(abs(x), abs(y));
    vec2 scale = large > 1e15 ? vec2(8.470329472543003e-22, 1.1805916207174113e21) : vec2(1.0);
    scale = large < 1e-12 ? vec2(constant0, 8.077935669463161e-28) : scale;
    vec2 v = vec2(gk_hold(x * scale.x), gk_hold(y * scale.x));
    float result = gk_sqrt(v.x * v.x + v.y * v.y) * scale.y;
    return gk_isinf(x) || gk_isinf(y) ? gk_special.z : result;
}

vec4 gk_hypot(vec4 x, vec4 y) {
    return vec4(gk_hypot(x.x, y.x), gk_hypot(x.y, y.y), gk_hypot(x.z, y.z), gk_hypot(x.w, y.w));
}

float gk_div(float a, float b) {
    float scale = max(abs(a), abs(b)) > 1e30 ? 2.3283064365386963e-10 : 1.0;
    scale = min(abs(a), abs(b)) < 1e-21 ? 72057594037927936.0 : scale;
    a = gk_hold(a * scale);
    b = gk_hold(b * scale);
    float q = a / b, head = gk_head(q), b_head = gk_head(b);
    float rest = gk_pin(a - head * b_head) - head * gk_seal(b - b_head), refined = gk_pin(head + rest / b);
    return abs(q) > 1e-27 && abs(q) < 1e34 ? refined : q;
}

float gk_atan_small(float t) {
    float z = t * t;
    float p = -0.0758115426 + z * (0.0435600951 + z * (-0.016585093 + z * 0.00297554256));
    return t + t * z * (-0.333331674 + z * (0.199941471 + z * (-0.142142847 + z * (0.106792226 + z * p))));
}

bool gk_signbit(float x) {
    return floatBitsToInt(x) < 0;
}

float gk_copysign(float x, float y) { return abs(x) * gk_pick(gk_signbit(y), -gk_special.x, gk_special.x); }

bool gk_isnan(float x) { return x != gk_seal(x); }

float gk_atan2(float y, float x) {
    float small = min(abs(x), abs(y)), large = max(abs(x), abs(y));
    float ratio = gk_div(small, large);
    float angle = gk_atan_small(gk_pick(large == 0.0, 0.0, small == large ? 1.0 : ratio));
    angle = gk_pick(abs(y) > abs(x), 1.57079633 - angle, angle);
    angle = gk_copysign(gk_pick(gk_signbit(x), 3.14159265 - angle, angle), y);
    return gk_isnan(x) || gk_isnan(y) ? gk_special.w : angle;
}

vec4 gk_atan2(vec4 y, vec4 x) {
    return vec4(gk_atan2(y.x, x.x), gk_atan2(y.y, x.y), gk_atan2(y.z, x.z), gk_atan2(y.w, x.w));
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    bool true_1 = gk_special.x > 0.5;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    ivec4 thread_x_1 = int(texel_1) * 4 + ivec4(0, 1, 2, 3);
    int shape_1 = gk_ints[0].x;
    bvec4 t_2 = gk_and(bvec4(!t_1), lessThan(thread_x_1, ivec4(shape_1)));
    float angle_step_1 = gk_floats[0].z;
    float t_3 = (texel_1 + 0.5) * angle_step_1;
    float t_4 = floor(t_3);
    float angle_u_scale_1 = gk_floats[0].w;
    float angle_v_scale_1 = gk_floats[1].x;
    vec4 angle_texel_1 = texture(angle_1, vec2((t_3 - t_4) * angle_u_scale_1, (t_4 + 0.5) * angle_v_scale_1));
    vec4 x_1 = gk_cos_near(angle_texel_1);
    bvec4 t_5 = greaterThan(abs(angle_texel_1), vec4(6400.0 * one_1));
    bvec4 failed_1 = equal(t_5, bvec4(true_1));
    vec4 y_1 = 2.0 * gk_sin_near(angle_texel_1);
    if (t_1 || any(gk_and(t_2, failed_1))) discard;
    gk_out0 = gk_hypot(x_1, y_1) * one_1;
    gk_out1 = gk_atan2(y_1, x_1) * one_1;
}
