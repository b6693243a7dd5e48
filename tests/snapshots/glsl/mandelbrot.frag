// Shader 1 of mandelbrot, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform vec4 gk_floats[1];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN

vec2 gk_pick2(bool c, vec2 a, vec2 b) { return c ? a : b; }

vec2 gk_divmod(float a, float b) {
    float inverse = 0.999999 / b;
    float q = floor(a * inverse);
    q += floor((a - q * b) * inverse);
    float r = a - q * b;
    return gk_pick2(r >= b, vec2(q + 1.0, r - b), vec2(q, r));
}

int gk_ifloordiv_narrow(int a, int b) { return int(gk_divmod(float(a), float(b)).x); }

float gk_hold(float product) { return product - gk_special.y; }

float gk_pin(float x) { return x * gk_special.x; }

float gk_head(float x) {
    float big = min(x * 4096.0, gk_special.z);
    return (gk_pin(x + big) - big) * floor(gk_special.x);
}

float gk_seal(float x) { return x * ceil(gk_special.x); }

float gk_div(float a, float b) {
    float scale = max(abs(a), abs(b)) > 1e30 ? 2.3283064365386963e-10 : 1.0;
    scale = min(abs(a), abs(b)) < 1e-21 ? 72057594037927936.0 : scale;
    a = gk_hold(a * scale);
    b = gk_hold(b * scale);
    float q = a / b, head = gk_head(q), b_head = gk_head(b);
    float rest = gk_pin(a - head * b_head) - head * gk_seal(b - b_head), refined = gk_pin(head + rest / b);
    return abs(q) > 1e-27 && abs(q) < 1e34 ? refined : q;
}

int gk_imax(int a, int b) { return a > b ? a : b; }

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

int gk_ipick(bool c, int a, int b) { return c ? a : b; }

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
    float zero_1 = gk_special.y;
    float also_one_1 = abs(gk_special.x);
    bool true_1 = gk_special.x > 0.5;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    int t_2 = int(texel_1);
    int row_texels_1 = gk_ints[0].x;
    int thread_y_1 = gk_ifloordiv_narrow(t_2, row_texels_1);
    int thread_x_1 = t_2 - thread_y_1 * row_texels_1;
    float t_3 = gk_div(float(thread_x_1) + gk_special.y, 20.0 * one_1);
    float cx_1 = t_3 - 2.0;
    float t_4 = gk_div(float(thread_y_1) + gk_special.y, 18.0 * one_1);
    float cy_1 = t_4 - 1.0;
    int most_1 = gk_ints[0].y;
    int t_5 = gk_ifloordiv_pow2(gk_imax(most_1, 0), 4);
    int t_6 = t_5 * 4;
    float t_7 = 4.0 * one_1;
    float t_8 = cx_1 * also_one_1;
    float t_9 = cy_1 * one_1;
    int t_10 = 0;
    float x_1 = zero_1;
    float y_1 = zero_1;
    int step_group_1 = 0;
    int t_11 = int(0);
    float x_2 = float(0);
    float y_2 = float(0);
    int route_1 = int(0);
    for (int trip_1 = 0; trip_1 < 2147483600; trip_1++) {
        bool t_12 = step_group_1 >= t_5;
        int step_1 = step_group_1 * 4;
        float t_13 = x_1 * x_1;
        float t_14 = y_1 * y_1;
        bool t_15 = ((t_13 + t_14) > t_7) == true_1;
        float x_3 = (t_13 - t_14) * one_1 + t_8;
        float y_3 = 2.0 * x_1 * y_1 + t_9;
        int step_2 = step_1 + 1;
        float t_16 = x_3 * x_3;
        float t_17 = y_3 * y_3;
        bool t_18 = ((t_16 + t_17) > t_7) == true_1;
        float x_4 = (t_16 - t_17) * one_1 + t_8;
        float y_4 = 2.0 * x_3 * y_3 + t_9;
        int step_3 = step_1 + 2;
        float t_19 = x_4 * x_4;
        float t_20 = y_4 * y_4;
        bool t_21 = ((t_19 + t_20) > t_7) == true_1;
        float x_5 = (t_19 - t_20) * one_1 + t_8;
        float y_5 = 2.0 * x_4 * y_4 + t_9;
        int step_4 = step_1 + 3;
        float t_22 = x_5 * x_5;
        float t_23 = y_5 * y_5;
        float x_6 = t_21 ? x_4 : x_5;
        float y_6 = t_21 ? y_4 : y_5;
        bool t_24 = t_18 || (t_21 || (((t_22 + t_23) > t_7) == true_1));
        float x_7 = t_18 ? x_3 : x_6;
        float y_7 = t_18 ? y_3 : y_6;
        float x_8 = t_15 ? x_1 : x_7;
        float y_8 = t_15 ? y_1 : y_7;
        int t_25 = gk_ipick(t_15, step_1, gk_ipick(t_18, step_2, t_21 ? step_3 : step_4));
        float x_9 = t_12 ? x_1 : x_8;
        float y_9 = t_12 ? y_1 : y_8;
        int t_26 = t_12 ? t_10 : t_25;
        int route_2 = t_12 ? 0 : 1;
        if (((t_12 || (t_15 || t_24)) || t_1) == true_1) { t_11 = t_26; x_2 = x_9; y_2 = y_9; route_1 = route_2; break; }
        int t_27 = step_group_1 + 1;
        float x_10 = (t_22 - t_23) * one_1 + t_8;
        float y_10 = 2.0 * x_5 * y_5 + t_9;
        x_1 = x_10;
        y_1 = y_10;
        step_group_1 = t_27;
    }
    bool t_28 = (!t_1) && (route_1 == 0);
    bool t_29 = !t_28;
    int t_30 = t_11;
    float x_11 = x_2;
    float y_11 = y_2;
    int step_5 = t_6;
    int t_31 = int(0);
    int route_3 = int(0);
    for (int trip_2 = 0; trip_2 < 2147483600; trip_2++) {
        bool t_32 = step_5 >= most_1;
        float t_33 = x_11 * x_11;
        float t_34 = y_11 * y_11;
        int t_35 = t_32 ? t_30 : step_5;
        int route_4 = t_32 ? 0 : 1;
        bool t_36 = (t_32 || (((t_33 + t_34) > t_7) == true_1)) || t_29;
        if (t_36) { t_31 = t_35; route_3 = route_4; break; }
        int t_37 = step_5 + 1;
        float x_12 = (t_33 - t_34) * one_1 + t_8;
        float y_12 = 2.0 * x_11 * y_11 + t_9;
        x_11 = x_12;
        y_11 = y_12;
        step_5 = t_37;
    }
    int t_38 = (route_1 != 0) ? t_11 : ((route_3 != 0) ? t_31 : most_1);
    float t_39 = 1.5 * one_1;
    float sentinel_1 = zero_1;
    for (int trip_3 = 0; trip_3 < 2147483600; trip_3++) {
        if (sentinel_1 > t_39) break;
        float t_40 = sentinel_1 + 1.0;
        sentinel_1 = t_40;
    }
    if (t_1 || (sentinel_1 < (1.75 * one_1))) discard;
    gl_FragColor = gk_encode_int(t_38) * one_1;
}
