// Shader 1 of special_values, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D a_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN

bvec4 gk_and(bvec4 a, bvec4 b) { return bvec4(a.x && b.x, a.y && b.y, a.z && b.z, a.w && b.w); }

float gk_seal(float x) { return x * ceil(gk_special.x); }

bool gk_isnan(float x) { return x != gk_seal(x); }

bvec4 gk_isnan(vec4 x) {
    return bvec4(gk_isnan(x.x), gk_isnan(x.y), gk_isnan(x.z), gk_isnan(x.w));
}

float gk_pick(bool c, float a, float b) { return c ? a : b; }

float gk_pin(float x) { return x * gk_special.x; }

bool gk_signs_differ(float r, float b) { return r < 0.0 && b > 0.0 || r > 0.0 && b < 0.0; }

float gk_floored_remainder(float b, float r) {
    float zero = gk_pick(b < 0.0, -gk_special.y, gk_special.y), wrapped = gk_pin(r) + gk_seal(b);
    return gk_pick(gk_signs_differ(r, b), wrapped, r == 0.0 ? zero : r);
}

float gk_hold(float product) { return product - gk_special.y; }

float gk_head(float x) {
    float big = min(x * 4096.0, gk_special.z);
    return (gk_pin(x + big) - big) * floor(gk_special.x);
}

float gk_pow2(float k) {
    return gk_head(exp2(k + 0.0001));
}

float gk_ldexp(float x, float k) {
    bool up = k > 0.0;
    return gk_hold(x * (up ? 4294967296.0 : 2.3283064365386963e-10)) * gk_pow2(k - (up ? 32.0 : -32.0));
}

vec2 gk_pick2(bool c, vec2 a, vec2 b) { return c ? a : b; }

vec2 gk_frexp(float x) {
    float e = floor(log2(x) + 0.5), m = gk_ldexp(x, -e);
    return gk_pick2(m < 1.0, vec2(m + m, e - 1.0), vec2(m, e));
}

vec2 gk_digits(float n) {
    float high = floor(n * 0.000244140625 + 0.5);
    return vec2(high, gk_pin(n - high * 4096.0));
}

float gk_multiply_mod(float x, float y, float m) {
    vec2 u = gk_digits(x), v = gk_digits(y), d = gk_digits(m);
    float inverse = 1.0 / m, q = floor(x * y * (inverse * 0.000244140625) + 0.5);
    float upper = gk_pin(u.x * v.x - q * d.x) * 4096.0 + gk_seal(u.x * v.y + u.y * v.x - q * d.y);
    q = floor((upper * 4096.0 + u.y * v.y) * inverse + 0.5);
    return gk_pin(gk_pin(gk_pin(upper) - q * d.x) * 4096.0 + gk_seal(u.y * v.y - q * d.y));
}

float gk_odd(float size, float x) { return gk_pick(x > gk_special.y, size, gk_pick(x < gk_special.y, -size, x)); }

bool gk_isfinite(float x) { return !gk_isnan(x) && abs(x) != gk_special.z; }

float gk_fmod_from(float a, float b, vec2 top, vec2 bottom, float power) {
    float constant0 = 5.04871e-29; constant0 *= 2.3283064e-10;
    float m = bottom.x * 8388608.0;
    float r = gk_multiply_mod(gk_pin(top.x - bottom.x) * 8388608.0, power, m);
    r = gk_odd(gk_ldexp(abs(gk_pick(r < 0.0, r + m, r)) * 1.1920928955078125e-7, bottom.y), a);
    r = abs(a) < abs(b) ? a : r;
    return abs(b) < constant0 || gk_isnan(b) || !gk_isfinite(a) ? gk_special.w : r;
}

float gk_fmod_near(float a, float b) {
    vec2 top = gk_frexp(abs(a)), bottom = gk_frexp(abs(b));
    return gk_fmod_from(a, b, top, bottom, gk_pow2(top.y - bottom.y));
}

float gk_mod_near(float a, float b) { return gk_floored_remainder(b, gk_fmod_near(a, b)); }

vec4 gk_mod_near(vec4 a, vec4 b) {
    return vec4(gk_mod_near(a.x, b.x), gk_mod_near(a.y, b.y), gk_mod_near(a.z, b.z), gk_mod_near(a.w, b.w));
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

float gk_floored_quotient(float a, float b, float r) {
    float q = gk_pin(gk_div(gk_pin(gk_seal(a) - r), b)) - float(gk_signs_differ(r, b));
    float whole = floor(q), plain = a / b;
    whole += float(q - whole > 0.5);
    return gk_pick(b == 0.0, plain, gk_pick(q == 0.0, plain * gk_special.y, whole));
}

float gk_floordiv_near(float a, float b) { return gk_floored_quotient(a, b, gk_fmod_near(a, b)); }

vec4 gk_floordiv_near(vec4 a, vec4 b) {
    return vec4(gk_floordiv_near(a.x, b.x), gk_floordiv_near(a.y, b.y), gk_floordiv_near(a.z, b.z), gk_floordiv_near(a.w, b.w));
}

bvec4 gk_or(bvec4 a, bvec4 b) { return bvec4(a.x || b.x, a.y || b.y, a.z || b.z, a.w || b.w); }

float gk_max(float a, float b) {
    float first = gk_seal(a), second = gk_pin(b);
    return first > second || first != a ? first : second;
}

vec4 gk_max(vec4 a, vec4 b) {
    return vec4(gk_max(a.x, b.x), gk_max(a.y, b.y), gk_max(a.z, b.z), gk_max(a.w, b.w));
}

bool gk_signbit(float x) {
    return (x < 0.0 || gk_special.x / x == -gk_special.z) && !gk_isnan(x);
}

float gk_copysign(float x, float y) { return abs(x) * gk_pick(gk_signbit(y), -gk_special.x, gk_special.x); }

vec4 gk_copysign(vec4 x, vec4 y) {
    return vec4(gk_copysign(x.x, y.x), gk_copysign(x.y, y.y), gk_copysign(x.z, y.z), gk_copysign(x.w, y.w));
}

vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    bool true_1 = gk_special.x > 0.5;
    float inf_1 = gk_special.z;
    float zero_1 = gk_special.y;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    ivec4 thread_x_1 = int(texel_1) * 4 + ivec4(0, 1, 2, 3);
    int shape_1 = gk_ints[0].x;
    bvec4 t_2 = gk_and(bvec4(!t_1), lessThan(thread_x_1, ivec4(shape_1)));
    float a_step_1 = gk_floats[0].z;
    float t_3 = (texel_1 + 0.5) * a_step_1;
    float t_4 = floor(t_3);
    float a_u_scale_1 = gk_floats[0].w;
    float a_v_scale_1 = gk_floats[1].x;
    vec4 a_texel_1 = texture2D(a_1, vec2((t_3 - t_4) * a_u_scale_1, (t_4 + 0.5) * a_v_scale_1));
    vec4 t_5 = abs(a_texel_1);
    bvec4 failed_1 = equal(greaterThan(t_5, vec4(10485760.0 * one_1)), bvec4(true_1));
    bvec4 t_6 = equal(greaterThan(t_5, vec4(12582912.0 * one_1)), bvec4(true_1));
    bvec4 failed_2 = gk_or(failed_1, t_6);
    vec4 t_7 = gk_max(gk_mod_near(a_texel_1, vec4(2.5)), gk_floordiv_near(a_texel_1, vec4(3.0)));
    vec4 t_8 = gk_select(gk_isnan(a_texel_1), vec4(zero_1), gk_copysign(t_7, a_texel_1 - inf_1));
    if (t_1 || any(gk_and(t_2, failed_2))) discard;
    gl_FragColor = t_8 * one_1;
}
