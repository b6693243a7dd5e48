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
    bool t_3 = (state_1 * 262144) < 0;
    bool t_4 = (state_1 * (-2147483647 - 1)) < 0;
    bool t_5 = (state_1 * 131072) < 0;
    bool t_6 = (state_1 * 1073741824) < 0;
    bool t_7 = (state_1 * 65536) < 0;
    bool t_8 = (state_1 * 536870912) < 0;
    bool t_9 = (state_1 * 32768) < 0;
    bool t_10 = (state_1 * 268435456) < 0;
    bool t_11 = (state_1 * 16384) < 0;
    bool t_12 = (state_1 * 134217728) < 0;
    bool t_13 = t_11 != t_12;
    bool t_14 = (state_1 * 8192) < 0;
    bool t_15 = (state_1 * 67108864) < 0;
    bool t_16 = t_14 != t_15;
    bool t_17 = (state_1 * 33554432) < 0;
    bool t_18 = ((state_1 * 4096) < 0) != t_17;
    bool t_19 = (state_1 * 16777216) < 0;
    bool t_20 = ((state_1 * 2048) < 0) != t_19;
    bool t_21 = (state_1 * 8388608) < 0;
    bool t_22 = ((state_1 * 1024) < 0) != t_21;
    bool t_23 = (state_1 * 4194304) < 0;
    bool t_24 = ((state_1 * 512) < 0) != t_23;
    bool t_25 = (state_1 * 2097152) < 0;
    bool t_26 = ((state_1 * 256) < 0) != t_25;
    bool t_27 = (state_1 * 1048576) < 0;
    bool t_28 = ((state_1 * 128) < 0) != t_27;
    bool t_29 = (state_1 * 524288) < 0;
    bool t_30 = ((state_1 * 64) < 0) != t_29;
    bool t_31 = ((state_1 * 32) < 0) != t_3;
    bool t_32 = ((state_1 * 16) < 0) != t_5;
    bool t_33 = ((state_1 * 8) < 0) != t_7;
    bool t_34 = ((state_1 * 4) < 0) != t_9;
    bool t_35 = ((state_1 * 2) < 0) != t_11;
    bool t_36 = (state_1 < 0) != t_14;
    int t_37 = (int(t_34) * 536870912 + int(t_33) * 268435456) + int(t_32) * 134217728;
    int t_38 = (t_37 + int(t_31) * 67108864) + int(t_30) * 33554432;
    int t_39 = (t_38 + int(t_28) * 16777216) + int(t_26) * 8388608;
    int t_40 = (t_39 + int(t_24) * 4194304) + int(t_22) * 2097152;
    int t_41 = (t_40 + int(t_20) * 1048576) + int(t_18) * 524288;
    int t_42 = (t_41 + int(t_16) * 262144) + int(t_13) * 131072;
    int t_43 = (t_42 + int(t_9 != t_10) * 65536) + int(t_7 != t_8) * 32768;
    int t_44 = (t_43 + int((t_5 != t_6) != t_36) * 16384) + int((t_3 != t_4) != t_35) * 8192;
    int t_45 = (t_44 + int(t_29 != t_34) * 4096) + int(t_27 != t_33) * 2048;
    int t_46 = (t_45 + int(t_25 != t_32) * 1024) + int(t_23 != t_31) * 512;
    int t_47 = (t_46 + int(t_21 != t_30) * 256) + int(t_19 != t_28) * 128;
    int t_48 = (t_47 + int(t_17 != t_26) * 64) + int(t_15 != t_24) * 32;
    int t_49 = (t_48 + int(t_12 != t_22) * 16) + int(t_10 != t_20) * 8;
    int t_50 = (t_49 + int(t_8 != t_18) * 4) + int(t_6 != t_16) * 2;
    int t_51 = int(t_36) * (-2147483647 - 1) + int(t_35) * 1073741824;
    if (texel_1 >= texels_1) discard;
    gl_FragColor = gk_encode_int((t_50 + int(t_4 != t_13)) + t_51) * one_1;
}
