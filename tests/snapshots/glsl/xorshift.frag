// Shader 1 of xorshift, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D a_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN

vec4 gk_bytes(vec4 texel) { return floor(texel * 255.0 + 0.5); }

float gk_pick(bool c, float a, float b) { return c ? a : b; }

int gk_decode_int_high(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return int(b.z + gk_pick(b.w < 128.0, b.w, b.w - 256.0) * 256.0);
}

int gk_decode_int_low(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return int(b.x + b.y * 256.0);
}

int gk_decode_int(vec4 texel) {
    return gk_decode_int_high(texel) * int(65536) + gk_decode_int_low(texel);
}

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

float gk_and_nibble(float a, float b, float unit) {
    vec4 places = vec4(1.0, 2.0, 4.0, 8.0) * unit, scales = 0.5 / places;
    return dot(step(0.5, fract(a * scales)) * step(0.5, fract(b * scales)), places);
}

float gk_and8(float a, float b) { return gk_and_nibble(a, b, 1.0) + gk_and_nibble(a, b, 16.0); }

float gk_and16(float a, float b) {
    return gk_and8(a, b) + gk_and_nibble(a, b, 256.0) + gk_and_nibble(a, b, 4096.0);
}

int gk_ibitand16(int a, int b) { return int(gk_and16(float(a), float(b))); }

int gk_ibitand(int a, int b) {
    int high_a = gk_ifloordiv_pow2(a, 65536), high_b = gk_ifloordiv_pow2(b, 65536);
    return gk_ibitand16(high_a, high_b) * 65536 + gk_ibitand16(a - high_a * 65536, b - high_b * 65536);
}

int gk_ibitxor(int a, int b) { return a + b - 2 * gk_ibitand(a, b); }

int gk_imod_pow2(int a, int b) {
    return a - gk_ifloordiv_pow2(a, b) * b;
}

vec4 gk_encode_halves(float low, float high) {
    vec4 shifted = floor(vec4(low, low, high, high) * vec4(1.0, 0.00390625, 1.0, 0.00390625));
    return fract(shifted * 0.00390625) * (256.0 / 255.0);
}

vec4 gk_encode_int(int n) {
    int high = gk_ifloordiv_pow2(n, 65536);
    return gk_encode_halves(float(n - high * 65536), float(high));
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float a_step_1 = gk_floats[0].z;
    float t_1 = (texel_1 + 0.5) * a_step_1;
    float t_2 = floor(t_1);
    float a_u_scale_1 = gk_floats[0].w;
    float a_v_scale_1 = gk_floats[1].x;
    vec4 a_texel_1 = texture2D(a_1, vec2((t_1 - t_2) * a_u_scale_1, (t_2 + 0.5) * a_v_scale_1));
    int state_1 = gk_decode_int(a_texel_1);
    int state_2 = gk_ibitxor(state_1, state_1 * 8192);
    int t_3 = gk_imod_pow2(gk_ifloordiv_pow2(state_2, 131072), 32768);
    if (texel_1 >= texels_1) discard;
    gl_FragColor = gk_encode_int(gk_ibitxor(state_2, t_3)) * one_1;
}
