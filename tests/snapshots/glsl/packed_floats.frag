// Shader 1 of packed_floats, on minimal
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D x_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN

vec4 gk_bytes(vec4 texel) { return floor(texel * 255.0 + 0.5); }

float gk_hold(float product) { return product - gk_special.y; }

float gk_pin(float x) { return x * gk_special.x; }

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

float gk_pick(bool c, float a, float b) { return c ? a : b; }

float gk_decode_float(vec4 texel) {
    vec4 b = gk_bytes(texel);
    float negative = step(128.0, b.w), odd = step(128.0, b.z);
    float exponent = (b.w - 128.0 * negative) * 2.0 + odd;
    float fraction = b.x + b.y * 256.0 + (b.z - 128.0 * odd) * 65536.0;
    float size = gk_ldexp(gk_pin(fraction) * 1.1920928955078125e-7 + 1.0, exponent - 127.0);
    size = gk_pick(exponent == 0.0, gk_special.y, gk_pick(exponent < 255.0, size, fraction == 0.0 ? gk_special.z : gk_special.w));
    return size * gk_pick(negative > 0.0, -gk_special.x, gk_special.x);
}

vec2 gk_pick2(bool c, vec2 a, vec2 b) { return c ? a : b; }

vec2 gk_frexp(float x) {
    float e = floor(log2(x) + 0.5), m = gk_ldexp(x, -e);
    return gk_pick2(m < 1.0, vec2(m + m, e - 1.0), vec2(m, e));
}

float gk_seal(float x) { return x * ceil(gk_special.x); }

bool gk_isnan(float x) { return x != gk_seal(x); }

bool gk_signbit(float x) {
    return (x < 0.0 || gk_special.x / x == -gk_special.z) && !gk_isnan(x);
}

vec4 gk_encode_halves(float low, float high) {
    vec4 shifted = floor(vec4(low, low, high, high) * vec4(1.0, 0.00390625, 1.0, 0.00390625));
    return fract(shifted * 0.00390625) * (256.0 / 255.0);
}

vec4 gk_encode_float(float x) {
    float constant0 = 5.04871e-29; constant0 *= 2.3283064e-10;
    float size = abs(x);
    vec2 parts = gk_frexp(size);
    parts = vec2(gk_pin(parts.x - 1.0) * 128.0, (parts.y + 127.0) * 128.0);
    parts = size < constant0 ? vec2(0.0) : parts;
    parts = size == gk_special.z ? vec2(0.0, 32640.0) : parts;
    parts = gk_isnan(x) ? vec2(64.0, 32640.0) : parts;
    float high = floor(parts.x) + parts.y + (gk_signbit(x) ? 32768.0 : 0.0);
    return gk_encode_halves(fract(parts.x) * 65536.0, high);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float thread_x_1 = texel_1;
    float x_shape_1 = gk_floats[0].z;
    float x_step_1 = gk_floats[0].w;
    float t_1 = (texel_1 + 0.5) * x_step_1;
    float t_2 = floor(t_1);
    float x_u_scale_1 = gk_floats[1].x;
    float x_v_scale_1 = gk_floats[1].y;
    vec4 x_texel_1 = texture2D(x_1, vec2((t_1 - t_2) * x_u_scale_1, (t_2 + 0.5) * x_v_scale_1));
    float t_3 = (((-1.0) - thread_x_1) * one_1 + x_shape_1) * one_1;
    float t_4 = (t_3 + 0.5) * x_step_1;
    float t_5 = floor(t_4);
    vec4 x_texel_2 = texture2D(x_1, vec2((t_4 - t_5) * x_u_scale_1, (t_5 + 0.5) * x_v_scale_1));
    float t_6 = gk_decode_float(x_texel_1) * gk_decode_float(x_texel_2);
    if (texel_1 >= texels_1) discard;
    gl_FragColor = gk_encode_float(t_6) * one_1;
}
