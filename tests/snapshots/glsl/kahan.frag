// Shader 1 of kahan, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D a_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN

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
    float also_one_1 = abs(gk_special.x);
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    ivec4 thread_x_1 = int(texel_1) * 4 + ivec4(0, 1, 2, 3);
    int shape_1 = gk_ints[0].x;
    bvec4 t_2 = gk_and(bvec4(!t_1), lessThan(thread_x_1, ivec4(shape_1)));
    int a_shape_1 = gk_ints[0].y;
    int t_3 = gk_ifloordiv_pow2(gk_imax(a_shape_1, 0), 4);
    int t_4 = t_3 * 4;
    float a_step_1 = gk_floats[0].z;
    float a_u_scale_1 = gk_floats[0].w;
    float a_v_scale_1 = gk_floats[1].x;
    bool t_5 = !any(t_2);
    float total_1 = zero_1;
    float lost_1 = zero_1;
    int group_1 = 0;
    for (int trip_1 = 0; trip_1 < 2147483600; trip_1++) {
        if (((group_1 >= t_3) || t_5) == true_1) break;
        int t_6 = group_1 + 1;
        float t_7 = (float(group_1) + 0.5) * a_step_1;
        float t_8 = floor(t_7);
        vec4 a_texel_1 = texture2D(a_1, vec2((t_7 - t_8) * a_u_scale_1, (t_8 + 0.5) * a_v_scale_1));
        float corrected_1 = a_texel_1.x - lost_1;
        float following_1 = total_1 + corrected_1 * one_1;
        float t_9 = following_1 * one_1;
        float lost_2 = (t_9 - total_1) * one_1 - corrected_1 * also_one_1;
        float corrected_2 = a_texel_1.y - lost_2 * one_1;
        float t_10 = corrected_2 * also_one_1;
        float following_2 = t_9 + t_10;
        float t_11 = following_2 * one_1;
        float lost_3 = (t_11 - following_1 * also_one_1) * one_1 - t_10;
        float corrected_3 = a_texel_1.z - lost_3 * one_1;
        float t_12 = corrected_3 * also_one_1;
        float following_3 = t_11 + t_12;
        float t_13 = following_3 * one_1;
        float lost_4 = (t_13 - following_2 * also_one_1) * one_1 - t_12;
        float corrected_4 = a_texel_1.w - lost_4 * one_1;
        float t_14 = corrected_4 * also_one_1;
        float following_4 = t_13 + t_14;
        float t_15 = (following_4 * one_1 - following_3 * also_one_1) * one_1;
        float lost_5 = t_15 - t_14;
        total_1 = following_4;
        lost_1 = lost_5;
        group_1 = t_6;
    }
    float total_2 = total_1;
    float lost_6 = lost_1;
    int t_16 = t_4;
    for (int trip_2 = 0; trip_2 < 2147483600; trip_2++) {
        if ((t_16 >= a_shape_1) || t_5) break;
        int t_17 = t_16 + 1;
        int t_18 = gk_ifloordiv_pow2(t_16, 4);
        int t_19 = t_16 - t_18 * 4;
        float t_20 = (float(t_18) + 0.5) * a_step_1;
        float t_21 = floor(t_20);
        vec4 a_texel_2 = texture2D(a_1, vec2((t_20 - t_21) * a_u_scale_1, (t_21 + 0.5) * a_v_scale_1));
        float value_1 = gk_pick(t_19 < 2, (t_19 < 1) ? a_texel_2.x : a_texel_2.y, (t_19 < 3) ? a_texel_2.z : a_texel_2.w);
        float corrected_5 = value_1 - lost_6;
        float following_5 = total_2 + corrected_5 * one_1;
        float lost_7 = (following_5 * one_1 - total_2) * one_1 - corrected_5 * also_one_1;
        total_2 = following_5;
        lost_6 = lost_7;
        t_16 = t_17;
    }
    float t_22 = 1.5 * one_1;
    float sentinel_1 = zero_1;
    for (int trip_3 = 0; trip_3 < 2147483600; trip_3++) {
        if (sentinel_1 > t_22) break;
        float t_23 = sentinel_1 + 1.0;
        sentinel_1 = t_23;
    }
    if (t_1 || (sentinel_1 < (1.75 * one_1))) discard;
    gl_FragColor = vec4(total_2) * one_1;
}
