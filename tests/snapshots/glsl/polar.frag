// Shader 1 of polar, on webgl2
#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D angle_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN
layout(location = 0) out vec4 gk_out0;
layout(location = 1) out vec4 gk_out1;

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

vec4 gk_pick4(bool c, vec4 a, vec4 b) { return c ? a : b; }

vec2 gk_reduce_far(float x) {
    float constant0 = 6.3108872e-30; constant0 *= 2.0;
    vec4 u = vec4(0.0, 652.0, -415.0, -583.0), v = vec4(913.0, 85.0, -1409.0, 157.0);
    vec4 w = vec4(1524.0, 2005.0, -713.0, 1795.0), next = vec4(1753.0, -1450.0, 1615.0, 270.0);
    bool far = abs(x) >= 5.764607523034235e17, farther = abs(x) >= 1.6225927682921336e32;
    x *= gk_pick(farther, constant0, far ? 3.552713678800501e-15 : 1.0);
    u = gk_pick4(farther, w, far ? v : u);
    v = gk_pick4(farther, next, far ? w : v);
    w = gk_pick4(farther, vec4(1040.0), far ? next : w);
    far = abs(x) >= 34359738368.0;
    x *= far ? 5.9604644775390625e-8 : 1.0;
    u = gk_pick4(far, vec4(u.zw, v.xy), u);
    v = gk_pick4(far, vec4(v.zw, w.xy), v);
    w.x = far ? w.z : w.x;
    far = abs(x) >= 8388608.0;
    x *= far ? 0.000244140625 : 1.0;
    u = gk_pick4(far, vec4(u.yzw, v.x), u);
    v = gk_pick4(far, vec4(v.yzw, w.x), v);
    float high = floor(x * 0.000244140625 + 0.5), rest = gk_pin(x - high * 4096.0);
    float middle = floor(rest + 0.5), low = (rest - middle) * 4096.0;
    vec4 columns = low * u + middle * vec4(u.yzw, v.x) + high * vec4(u.zw, v.xy);
    vec2 tail = low * v.xy + middle * v.yz + high * v.zw;
    columns *= vec4(0.000244140625, 5.9604644775390625e-8, 1.4551915228366852e-11, 3.552713678800501e-15);
    float turns = gk_pin(gk_pin(fract(columns.x) - 0.5) + columns.y);
    float k = floor((turns + columns.z) * 4.0 + 0.5);
    float r = gk_pin(gk_pin(gk_pin(turns - 0.25 * k) + columns.z) + columns.w);
    return vec2((r + (tail.x + tail.y * 0.000244140625) * 8.673617379884035e-19) * 6.28318531, k + 2.0);
}

void gk_reduce_lanes(vec4 x, out vec4 r, out vec4 k) {
    vec4 first = vec4(gk_reduce_near(x.x), gk_reduce_near(x.y));
    vec4 second = vec4(gk_reduce_near(x.z), gk_reduce_near(x.w));
    r = vec4(first.xz, second.xz);
    k = vec4(first.yw, second.yw);
    int lanes = dot(vec4(greaterThan(abs(x), vec4(6400.0))), vec4(gk_special.x)) > 0.0 ? 4 : 0;
    for (int lane = 0; lane < 30000; lane++) {
        if (lane >= lanes) break;
        vec2 reduced = vec2(r.x, k.x);
        if (abs(x.x) > 6400.0) reduced = gk_reduce_far(x.x);
        x = x.yzwx;
        r = vec4(r.yzw, reduced.x);
        k = vec4(k.yzw, reduced.y);
    }
}

float gk_sin_reduced(float r, float k) {
    float turns = fract(k * 0.25), z = r * r;
    vec4 c = vec4(r, -0.166666552, 0.00833218824, -0.00019518008);
    c = abs(turns - 0.5) == 0.25 ? vec4(1.0, -0.499998927, 0.0416561589, -0.00135959289) : c;
    return gk_pick(turns < 0.5, c.x, -c.x) * gk_pin(1.0 + z * (c.y + z * (c.z + z * c.w)));
}

vec4 gk_sin_reduced_lanes(vec4 r, vec4 k) {
    vec2 first = vec2(gk_sin_reduced(r.x, k.x), gk_sin_reduced(r.y, k.y));
    return vec4(first, gk_sin_reduced(r.z, k.z), gk_sin_reduced(r.w, k.w));
}

vec4 gk_cos_lanes(vec4 x) {
    vec4 r, k;
    gk_reduce_lanes(x, r, k);
    return gk_sin_reduced_lanes(r, k + 1.0);
}

vec4 gk_sin_lanes(vec4 x) {
    vec4 r, k;
    gk_reduce_lanes(x, r, k);
    return gk_sin_reduced_lanes(r, k);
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
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float angle_step_1 = gk_floats[0].z;
    float t_1 = (texel_1 + 0.5) * angle_step_1;
    float t_2 = floor(t_1);
    float angle_u_scale_1 = gk_floats[0].w;
    float angle_v_scale_1 = gk_floats[1].x;
    vec4 angle_texel_1 = texture(angle_1, vec2((t_1 - t_2) * angle_u_scale_1, (t_2 + 0.5) * angle_v_scale_1));
    vec4 x_1 = gk_cos_lanes(angle_texel_1);
    vec4 y_1 = 2.0 * gk_sin_lanes(angle_texel_1);
    if (texel_1 >= texels_1) discard;
    gk_out0 = gk_hypot(x_1, y_1) * one_1;
    gk_out1 = gk_atan2(y_1, x_1) * one_1;
}
