// Shader 1 of collatz, on webgl2
#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;

uniform vec4 gk_floats[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN
uniform ivec2 gk_control;
layout(location = 0) out vec4 gk_out0;

int gk_imod_pow2(int a, int b) {
    return a & (b - 1);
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
    bool true_1 = gk_special.x > 0.5;
    float zero_1 = gk_special.y;
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    int thread_x_1 = int(texel_1);
    bool t_2 = !t_1;
    int n_1 = thread_x_1 + 1;
    int n_2 = n_1;
    int steps_1 = 0;
    int steps_2 = int(0);
    bool t_3 = bool(0);
    for (int trip_1 = 0; trip_1 < 2147483600; trip_1 += 4) {
        bool t_4 = n_2 != 1;
        int n_3 = 3 * n_2 + 1;
        int n_4 = gk_ifloordiv_pow2(n_2, 2);
        int n_5 = (gk_imod_pow2(n_2, 2) != 0) ? n_3 : n_4;
        int steps_3 = steps_1 + 1;
        bool t_5 = n_5 != 1;
        int n_6 = 3 * n_5 + 1;
        int n_7 = gk_ifloordiv_pow2(n_5, 2);
        int n_8 = (gk_imod_pow2(n_5, 2) != 0) ? n_6 : n_7;
        int steps_4 = steps_3 + 1;
        bool t_6 = n_8 != 1;
        int n_9 = 3 * n_8 + 1;
        int n_10 = gk_ifloordiv_pow2(n_8, 2);
        int n_11 = (gk_imod_pow2(n_8, 2) != 0) ? n_9 : n_10;
        int steps_5 = steps_4 + 1;
        int steps_6 = t_6 ? steps_5 : steps_4;
        int steps_7 = t_5 ? steps_6 : steps_3;
        bool t_7 = t_4 && (t_5 && (t_6 && (n_11 != 1)));
        int steps_8 = t_4 ? steps_7 : steps_1;
        bool t_8 = t_2 && t_7;
        bool t_9 = (((!t_7) || t_1) || (trip_1 >= gk_control.x)) == true_1;
        if (t_9) { steps_2 = steps_8; t_3 = t_8; break; }
        int n_12 = 3 * n_11 + 1;
        int n_13 = gk_ifloordiv_pow2(n_11, 2);
        int n_14 = (gk_imod_pow2(n_11, 2) != 0) ? n_12 : n_13;
        int steps_9 = steps_5 + 1;
        n_2 = n_14;
        steps_1 = steps_9;
    }
    float t_10 = 1.5 * one_1;
    float sentinel_1 = zero_1;
    for (int trip_2 = 0; trip_2 < 2147483600; trip_2++) {
        if (sentinel_1 > t_10) break;
        float t_11 = sentinel_1 + 1.0;
        sentinel_1 = t_11;
    }
    bool t_12 = t_1 || ((t_2 && t_3) || (sentinel_1 < (1.75 * one_1)));
    if (t_12) discard;
    gk_out0 = gk_encode_int(steps_2) * one_1;
}
