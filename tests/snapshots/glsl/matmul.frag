// Shader 1 of matmul, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D a_1;
uniform sampler2D b_1;
uniform vec4 gk_floats[3];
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

bvec4 gk_and(bvec4 a, bvec4 b) { return bvec4(a.x && b.x, a.y && b.y, a.z && b.z, a.w && b.w); }

int gk_imax(int a, int b) { return a > b ? a : b; }

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

float gk_pick(bool c, float a, float b) { return c ? a : b; }

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float zero_1 = gk_special.y;
    bool true_1 = gk_special.x > 0.5;
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    int t_2 = int(texel_1);
    int row_texels_1 = gk_ints[0].x;
    int thread_y_1 = gk_ifloordiv_narrow(t_2, row_texels_1);
    int t_3 = t_2 - thread_y_1 * row_texels_1;
    ivec4 thread_x_1 = t_3 * 4 + ivec4(0, 1, 2, 3);
    int shape_1 = gk_ints[0].y;
    bvec4 t_4 = gk_and(bvec4(!t_1), lessThan(thread_x_1, ivec4(shape_1)));
    int a_shape_1 = gk_ints[0].z;
    int t_5 = gk_ifloordiv_pow2(gk_imax(a_shape_1, 0), 4);
    int t_6 = t_5 * 4;
    float a_step_1 = gk_floats[0].z;
    float a_stride_1 = gk_floats[0].w;
    float t_7 = float(thread_y_1) * a_stride_1;
    float a_u_scale_1 = gk_floats[1].x;
    float a_v_scale_1 = gk_floats[1].y;
    float b_step_1 = gk_floats[1].z;
    float t_8 = (float(t_3) + 0.5) * b_step_1;
    float b_stride_1 = gk_floats[1].w;
    float b_u_scale_1 = gk_floats[2].x;
    float b_v_scale_1 = gk_floats[2].y;
    bool t_9 = !any(t_4);
    vec4 total_1 = vec4(zero_1);
    int k_group_1 = 0;
    for (int trip_1 = 0; trip_1 < 2147483600; trip_1++) {
        if (((k_group_1 >= t_5) || t_9) == true_1) break;
        int t_10 = k_group_1 + 1;
        int k_1 = k_group_1 * 4;
        float t_11 = t_7 + (float(k_group_1) + 0.5) * a_step_1;
        float t_12 = floor(t_11);
        vec4 a_texel_1 = texture2D(a_1, vec2((t_11 - t_12) * a_u_scale_1, (t_12 + 0.5) * a_v_scale_1));
        float t_13 = t_8 + float(k_1) * b_stride_1;
        float t_14 = floor(t_13);
        vec4 b_texel_1 = texture2D(b_1, vec2((t_13 - t_14) * b_u_scale_1, (t_14 + 0.5) * b_v_scale_1));
        vec4 total_2 = total_1 + a_texel_1.x * b_texel_1;
        int k_2 = k_1 + 1;
        float t_15 = t_8 + float(k_2) * b_stride_1;
        float t_16 = floor(t_15);
        vec4 b_texel_2 = texture2D(b_1, vec2((t_15 - t_16) * b_u_scale_1, (t_16 + 0.5) * b_v_scale_1));
        vec4 total_3 = total_2 * one_1 + a_texel_1.y * b_texel_2;
        int k_3 = k_1 + 2;
        float t_17 = t_8 + float(k_3) * b_stride_1;
        float t_18 = floor(t_17);
        vec4 b_texel_3 = texture2D(b_1, vec2((t_17 - t_18) * b_u_scale_1, (t_18 + 0.5) * b_v_scale_1));
        vec4 total_4 = total_3 * one_1 + a_texel_1.z * b_texel_3;
        int k_4 = k_1 + 3;
        float t_19 = t_8 + float(k_4) * b_stride_1;
        float t_20 = floor(t_19);
        vec4 b_texel_4 = texture2D(b_1, vec2((t_19 - t_20) * b_u_scale_1, (t_20 + 0.5) * b_v_scale_1));
        vec4 total_5 = total_4 * one_1 + a_texel_1.w * b_texel_4;
        total_1 = total_5;
        k_group_1 = t_10;
    }
    vec4 total_6 = total_1;
    int k_5 = t_6;
    for (int trip_2 = 0; trip_2 < 2147483600; trip_2++) {
        if ((k_5 >= a_shape_1) || t_9) break;
        int t_21 = k_5 + 1;
        int t_22 = gk_ifloordiv_pow2(k_5, 4);
        int t_23 = k_5 - t_22 * 4;
        float t_24 = t_7 + (float(t_22) + 0.5) * a_step_1;
        float t_25 = floor(t_24);
        vec4 a_texel_2 = texture2D(a_1, vec2((t_24 - t_25) * a_u_scale_1, (t_25 + 0.5) * a_v_scale_1));
        float t_26 = gk_pick(t_23 < 2, (t_23 < 1) ? a_texel_2.x : a_texel_2.y, (t_23 < 3) ? a_texel_2.z : a_texel_2.w);
        float t_27 = t_8 + float(k_5) * b_stride_1;
        float t_28 = floor(t_27);
        vec4 b_texel_5 = texture2D(b_1, vec2((t_27 - t_28) * b_u_scale_1, (t_28 + 0.5) * b_v_scale_1));
        vec4 total_7 = total_6 + t_26 * b_texel_5;
        total_6 = total_7;
        k_5 = t_21;
    }
    float t_29 = 1.5 * one_1;
    float sentinel_1 = zero_1;
    for (int trip_3 = 0; trip_3 < 2147483600; trip_3++) {
        if (sentinel_1 > t_29) break;
        float t_30 = sentinel_1 + 1.0;
        sentinel_1 = t_30;
    }
    if (t_1 || (sentinel_1 < (1.75 * one_1))) discard;
    gl_FragColor = total_6 * one_1;
}
