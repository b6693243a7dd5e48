// Shader 1 of xorshift_webgl2, on webgl2
#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D a_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN
layout(location = 0) out vec4 gk_out0;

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
    return (a & -b) / b;
}

vec4 gk_encode_int(int n) {
    return vec4(ivec4(n, n >> 8, n >> 16, n >> 24) & 255) / 255.0;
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
    vec4 a_texel_1 = texture(a_1, vec2((t_1 - t_2) * a_u_scale_1, (t_2 + 0.5) * a_v_scale_1));
    int state_1 = gk_decode_int(a_texel_1);
    int state_2 = state_1 ^ (state_1 * 8192);
    int t_3 = state_2 ^ (gk_ifloordiv_pow2(state_2, 131072) & 32767);
    if (texel_1 >= texels_1) discard;
    gk_out0 = gk_encode_int(t_3) * one_1;
}
