// Shader 1 of binary_search, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D wanted_1;
uniform sampler2D keys_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN
uniform ivec2 gk_control;

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

int gk_ipick(bool c, int a, int b) { return c ? a : b; }

float gk_pick(bool c, float a, float b) { return c ? a : b; }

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
    bool true_1 = gk_special.x > 0.5;
    float zero_1 = gk_special.y;
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    int thread_x_1 = int(texel_1);
    bool t_2 = !t_1;
    int keys_shape_1 = gk_ints[0].x;
    int t_3 = -keys_shape_1;
    int t_4 = gk_ifloordiv_pow2(thread_x_1, 4);
    int t_5 = thread_x_1 - t_4 * 4;
    float wanted_step_1 = gk_floats[0].z;
    float t_6 = (float(t_4) + 0.5) * wanted_step_1;
    float t_7 = floor(t_6);
    float wanted_u_scale_1 = gk_floats[0].w;
    float wanted_v_scale_1 = gk_floats[1].x;
    vec4 wanted_texel_1 = texture2D(wanted_1, vec2((t_6 - t_7) * wanted_u_scale_1, (t_7 + 0.5) * wanted_v_scale_1));
    float t_8 = (t_5 < 1) ? wanted_texel_1.x : wanted_texel_1.y;
    float t_9 = (t_5 < 3) ? wanted_texel_1.z : wanted_texel_1.w;
    float t_10 = (t_5 < 2) ? t_8 : t_9;
    float keys_step_1 = gk_floats[1].y;
    float keys_u_scale_1 = gk_floats[1].z;
    float keys_v_scale_1 = gk_floats[1].w;
    bool failed_1 = false;
    int low_1 = 0;
    int high_1 = keys_shape_1;
    bool t_11 = bool(0);
    for (int trip_1 = 0; trip_1 < 2147483600; trip_1++) {
        bool t_12 = low_1 < high_1;
        bool t_13 = t_2 && (!failed_1);
        bool t_14 = t_13 && t_12;
        if ((!(t_12 && t_13)) || (trip_1 >= gk_control.x)) { t_11 = t_14; break; }
        int middle_1 = gk_ifloordiv_pow2(low_1 + high_1, 2);
        bool t_15 = !((middle_1 < keys_shape_1) && (middle_1 >= t_3));
        bool failed_2 = failed_1 || t_15;
        int t_16 = gk_ipick(middle_1 < 0, middle_1 + keys_shape_1, middle_1);
        int t_17 = gk_ifloordiv_pow2(t_16, 4);
        int t_18 = t_16 - t_17 * 4;
        float t_19 = (float(t_17) + 0.5) * keys_step_1;
        float t_20 = floor(t_19);
        vec4 keys_texel_1 = texture2D(keys_1, vec2((t_19 - t_20) * keys_u_scale_1, (t_20 + 0.5) * keys_v_scale_1));
        float t_21 = gk_pick(t_18 < 2, (t_18 < 1) ? keys_texel_1.x : keys_texel_1.y, (t_18 < 3) ? keys_texel_1.z : keys_texel_1.w);
        bool t_22 = (t_21 < t_10) == true_1;
        int low_2 = middle_1 + 1;
        int low_3 = t_22 ? low_2 : low_1;
        int high_2 = t_22 ? high_1 : middle_1;
        failed_1 = failed_2;
        low_1 = low_3;
        high_1 = high_2;
    }
    bool failed_3 = failed_1 || t_11;
    float t_23 = 1.5 * one_1;
    float sentinel_1 = zero_1;
    for (int trip_2 = 0; trip_2 < 2147483600; trip_2++) {
        if (sentinel_1 > t_23) break;
        float t_24 = sentinel_1 + 1.0;
        sentinel_1 = t_24;
    }
    bool t_25 = (t_2 && failed_3) || (sentinel_1 < (1.75 * one_1));
    if (t_1 || t_25) discard;
    gl_FragColor = gk_encode_int(low_1) * one_1;
}
