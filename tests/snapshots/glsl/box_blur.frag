// Shader 1 of box_blur, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D image_1;
uniform vec4 gk_floats[2];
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

vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

ivec4 gk_iselect(bvec4 c, ivec4 a, ivec4 b) {
    return ivec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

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

vec4 gk_div(vec4 a, vec4 b) {
    return vec4(gk_div(a.x, b.x), gk_div(a.y, b.y), gk_div(a.z, b.z), gk_div(a.w, b.w));
}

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
    int t_3 = (t_2 - thread_y_1 * row_texels_1) * 4;
    ivec4 thread_x_1 = t_3 + ivec4(0, 1, 2, 3);
    int shape_1 = gk_ints[0].y;
    bvec4 t_4 = gk_and(bvec4(!t_1), lessThan(thread_x_1, ivec4(shape_1)));
    int radius_1 = gk_ints[0].z;
    int t_5 = 0 - radius_1;
    int t_6 = radius_1 + 1;
    int t_7 = gk_ifloordiv_pow2(gk_imax(t_6, t_5) - t_5, 4);
    int t_8 = t_7 * 4 + t_5;
    int image_shape_1 = gk_ints[0].w;
    float image_step_1 = gk_floats[0].z;
    float image_stride_1 = gk_floats[0].w;
    float t_9 = float(thread_y_1) * image_stride_1;
    float image_u_scale_1 = gk_floats[1].x;
    float image_v_scale_1 = gk_floats[1].y;
    bool t_10 = !any(t_4);
    vec4 total_1 = vec4(zero_1);
    ivec4 count_1 = ivec4(0);
    int dx_group_1 = 0;
    for (int trip_1 = 0; trip_1 < 2147483600; trip_1++) {
        if (((dx_group_1 >= t_7) || t_10) == true_1) break;
        int t_11 = dx_group_1 + 1;
        int dx_1 = dx_group_1 * 4 + t_5;
        ivec4 t_12 = thread_x_1 + dx_1;
        int t_13 = t_3 + dx_1;
        bvec4 t_14 = gk_and(lessThanEqual(ivec4(0), t_12), lessThan(t_12, ivec4(image_shape_1)));
        int t_15 = gk_ifloordiv_pow2(t_13, 4);
        int t_16 = t_13 - t_15 * 4;
        float t_17 = t_9 + (float(t_15) + 0.5) * image_step_1;
        float t_18 = floor(t_17);
        vec4 image_texel_1 = texture2D(image_1, vec2((t_17 - t_18) * image_u_scale_1, (t_18 + 0.5) * image_v_scale_1));
        float t_19 = t_9 + (float(t_15 + 1) + 0.5) * image_step_1;
        float t_20 = floor(t_19);
        vec4 image_texel_2 = texture2D(image_1, vec2((t_19 - t_20) * image_u_scale_1, (t_20 + 0.5) * image_v_scale_1));
        vec4 t_21 = gk_select(bvec4(t_16 < 1), image_texel_1, vec4(image_texel_1.yzw, image_texel_2.x));
        vec4 t_22 = gk_select(bvec4(t_16 < 3), vec4(image_texel_1.zw, image_texel_2.xy), vec4(image_texel_1.w, image_texel_2.xyz));
        vec4 total_2 = total_1 + ((t_16 < 2) ? t_21 : t_22);
        ivec4 count_2 = count_1 + 1;
        vec4 total_3 = gk_select(t_14, total_2, total_1);
        ivec4 count_3 = gk_iselect(t_14, count_2, count_1);
        int dx_2 = dx_1 + 1;
        ivec4 t_23 = thread_x_1 + dx_2;
        int t_24 = t_3 + dx_2;
        bvec4 t_25 = gk_and(lessThanEqual(ivec4(0), t_23), lessThan(t_23, ivec4(image_shape_1)));
        int t_26 = gk_ifloordiv_pow2(t_24, 4);
        int t_27 = t_24 - t_26 * 4;
        float t_28 = t_9 + (float(t_26) + 0.5) * image_step_1;
        float t_29 = floor(t_28);
        vec4 image_texel_3 = texture2D(image_1, vec2((t_28 - t_29) * image_u_scale_1, (t_29 + 0.5) * image_v_scale_1));
        float t_30 = t_9 + (float(t_26 + 1) + 0.5) * image_step_1;
        float t_31 = floor(t_30);
        vec4 image_texel_4 = texture2D(image_1, vec2((t_30 - t_31) * image_u_scale_1, (t_31 + 0.5) * image_v_scale_1));
        vec4 t_32 = gk_select(bvec4(t_27 < 1), image_texel_3, vec4(image_texel_3.yzw, image_texel_4.x));
        vec4 t_33 = gk_select(bvec4(t_27 < 3), vec4(image_texel_3.zw, image_texel_4.xy), vec4(image_texel_3.w, image_texel_4.xyz));
        vec4 total_4 = total_3 + ((t_27 < 2) ? t_32 : t_33);
        ivec4 count_4 = count_3 + 1;
        vec4 total_5 = gk_select(t_25, total_4, total_3);
        ivec4 count_5 = gk_iselect(t_25, count_4, count_3);
        int dx_3 = dx_1 + 2;
        ivec4 t_34 = thread_x_1 + dx_3;
        int t_35 = t_3 + dx_3;
        bvec4 t_36 = gk_and(lessThanEqual(ivec4(0), t_34), lessThan(t_34, ivec4(image_shape_1)));
        int t_37 = gk_ifloordiv_pow2(t_35, 4);
        int t_38 = t_35 - t_37 * 4;
        float t_39 = t_9 + (float(t_37) + 0.5) * image_step_1;
        float t_40 = floor(t_39);
        vec4 image_texel_5 = texture2D(image_1, vec2((t_39 - t_40) * image_u_scale_1, (t_40 + 0.5) * image_v_scale_1));
        float t_41 = t_9 + (float(t_37 + 1) + 0.5) * image_step_1;
        float t_42 = floor(t_41);
        vec4 image_texel_6 = texture2D(image_1, vec2((t_41 - t_42) * image_u_scale_1, (t_42 + 0.5) * image_v_scale_1));
        vec4 t_43 = gk_select(bvec4(t_38 < 1), image_texel_5, vec4(image_texel_5.yzw, image_texel_6.x));
        vec4 t_44 = gk_select(bvec4(t_38 < 3), vec4(image_texel_5.zw, image_texel_6.xy), vec4(image_texel_5.w, image_texel_6.xyz));
        vec4 total_6 = total_5 + ((t_38 < 2) ? t_43 : t_44);
        ivec4 count_6 = count_5 + 1;
        vec4 total_7 = gk_select(t_36, total_6, total_5);
        ivec4 count_7 = gk_iselect(t_36, count_6, count_5);
        int dx_4 = dx_1 + 3;
        ivec4 t_45 = thread_x_1 + dx_4;
        int t_46 = t_3 + dx_4;
        bvec4 t_47 = gk_and(lessThanEqual(ivec4(0), t_45), lessThan(t_45, ivec4(image_shape_1)));
        int t_48 = gk_ifloordiv_pow2(t_46, 4);
        int t_49 = t_46 - t_48 * 4;
        float t_50 = t_9 + (float(t_48) + 0.5) * image_step_1;
        float t_51 = floor(t_50);
        vec4 image_texel_7 = texture2D(image_1, vec2((t_50 - t_51) * image_u_scale_1, (t_51 + 0.5) * image_v_scale_1));
        float t_52 = t_9 + (float(t_48 + 1) + 0.5) * image_step_1;
        float t_53 = floor(t_52);
        vec4 image_texel_8 = texture2D(image_1, vec2((t_52 - t_53) * image_u_scale_1, (t_53 + 0.5) * image_v_scale_1));
        vec4 t_54 = gk_select(bvec4(t_49 < 1), image_texel_7, vec4(image_texel_7.yzw, image_texel_8.x));
        vec4 t_55 = gk_select(bvec4(t_49 < 3), vec4(image_texel_7.zw, image_texel_8.xy), vec4(image_texel_7.w, image_texel_8.xyz));
        vec4 total_8 = total_7 + ((t_49 < 2) ? t_54 : t_55);
        ivec4 count_8 = count_7 + 1;
        vec4 total_9 = gk_select(t_47, total_8, total_7);
        ivec4 count_9 = gk_iselect(t_47, count_8, count_7);
        total_1 = total_9;
        count_1 = count_9;
        dx_group_1 = t_11;
    }
    vec4 total_10 = total_1;
    ivec4 count_10 = count_1;
    int dx_5 = t_8;
    for (int trip_2 = 0; trip_2 < 2147483600; trip_2++) {
        if (((dx_5 >= t_6) || t_10) == true_1) break;
        int t_56 = dx_5 + 1;
        ivec4 t_57 = thread_x_1 + dx_5;
        int t_58 = t_3 + dx_5;
        bvec4 t_59 = gk_and(lessThanEqual(ivec4(0), t_57), lessThan(t_57, ivec4(image_shape_1)));
        int t_60 = gk_ifloordiv_pow2(t_58, 4);
        int t_61 = t_58 - t_60 * 4;
        float t_62 = t_9 + (float(t_60) + 0.5) * image_step_1;
        float t_63 = floor(t_62);
        vec4 image_texel_9 = texture2D(image_1, vec2((t_62 - t_63) * image_u_scale_1, (t_63 + 0.5) * image_v_scale_1));
        float t_64 = t_9 + (float(t_60 + 1) + 0.5) * image_step_1;
        float t_65 = floor(t_64);
        vec4 image_texel_10 = texture2D(image_1, vec2((t_64 - t_65) * image_u_scale_1, (t_65 + 0.5) * image_v_scale_1));
        vec4 t_66 = gk_select(bvec4(t_61 < 1), image_texel_9, vec4(image_texel_9.yzw, image_texel_10.x));
        vec4 t_67 = gk_select(bvec4(t_61 < 3), vec4(image_texel_9.zw, image_texel_10.xy), vec4(image_texel_9.w, image_texel_10.xyz));
        vec4 total_11 = total_10 + ((t_61 < 2) ? t_66 : t_67);
        ivec4 count_11 = count_10 + 1;
        vec4 total_12 = gk_select(t_59, total_11, total_10);
        ivec4 count_12 = gk_iselect(t_59, count_11, count_10);
        total_10 = total_12;
        count_10 = count_12;
        dx_5 = t_56;
    }
    float t_68 = 1.5 * one_1;
    float sentinel_1 = zero_1;
    for (int trip_3 = 0; trip_3 < 2147483600; trip_3++) {
        if (sentinel_1 > t_68) break;
        float t_69 = sentinel_1 + 1.0;
        sentinel_1 = t_69;
    }
    if (t_1 || (sentinel_1 < (1.75 * one_1))) discard;
    gl_FragColor = gk_div(total_10, vec4(count_10) + gk_special.y) * one_1;
}
