// Shader 1 of resample, on webgl1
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

float gk_seal(float x) { return x * ceil(gk_special.x); }

bool gk_isnan(float x) { return x != gk_seal(x); }

bvec4 gk_isnan(vec4 x) {
    return bvec4(gk_isnan(x.x), gk_isnan(x.y), gk_isnan(x.z), gk_isnan(x.w));
}

bvec4 gk_or(bvec4 a, bvec4 b) { return bvec4(a.x || b.x, a.y || b.y, a.z || b.z, a.w || b.w); }

int gk_ipick(bool c, int a, int b) { return c ? a : b; }

int gk_ifloordiv(int a, int b) {
    float inverse = 0.999999 / float(b == 0 ? 1 : b);
    int q = int(float(a) * inverse);
    q += int(float(a - q * b) * inverse);
    int r = a - q * b, minus_r = -r, minus_b = -b;
    int rest = a < 0 ? r : minus_r, whole = b < 0 ? b : minus_b;
    q += gk_ipick((a < 0) == (b < 0), int(rest <= whole), -int(rest < 0) - int(rest < whole));
    return b == 0 ? 0 : q;
}

int gk_imod(int a, int b) {
    int r = a - gk_ifloordiv(a, b) * b;
    return b == 0 ? 0 : r;
}

int gk_imin(int a, int b) { return a < b ? a : b; }

ivec4 gk_imod(ivec4 a, ivec4 b) {
    return ivec4(gk_imod(a.x, b.x), gk_imod(a.y, b.y), gk_imod(a.z, b.z), gk_imod(a.w, b.w));
}

ivec4 gk_imin(ivec4 a, ivec4 b) {
    return ivec4(gk_imin(a.x, b.x), gk_imin(a.y, b.y), gk_imin(a.z, b.z), gk_imin(a.w, b.w));
}

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

ivec4 gk_ifloordiv_pow2(ivec4 a, ivec4 b) {
    return ivec4(gk_ifloordiv_pow2(a.x, b.x), gk_ifloordiv_pow2(a.y, b.y), gk_ifloordiv_pow2(a.z, b.z), gk_ifloordiv_pow2(a.w, b.w));
}

vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    bool true_1 = gk_special.x > 0.5;
    float zero_1 = gk_special.y;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    int t_2 = int(texel_1);
    int row_texels_1 = gk_ints[0].x;
    int thread_y_1 = gk_ifloordiv_narrow(t_2, row_texels_1);
    ivec4 thread_x_1 = (t_2 - thread_y_1 * row_texels_1) * 4 + ivec4(0, 1, 2, 3);
    int shape_1 = gk_ints[0].y;
    bvec4 t_3 = gk_and(bvec4(!t_1), lessThan(thread_x_1, ivec4(shape_1)));
    float t_4 = (float(thread_y_1) + gk_special.y) * 0.9;
    vec4 t_5 = (vec4(thread_x_1) + gk_special.y) * 0.9;
    float t_6 = floor(t_4);
    bool failed_1 = gk_isnan(t_6);
    float t_7 = (-2147483648.0) * one_1;
    float t_8 = 2147483648.0 * one_1;
    bool t_9 = ((t_6 >= t_7) == true_1) && ((t_6 < t_8) == true_1);
    bool failed_2 = failed_1 || (!t_9);
    int t_10 = int(t_6);
    float t_11 = t_4 - (float(t_10) + gk_special.y);
    vec4 t_12 = floor(t_5);
    bvec4 failed_3 = gk_or(bvec4(failed_2), gk_isnan(t_12));
    bvec4 t_13 = equal(greaterThanEqual(t_12, vec4(t_7)), bvec4(true_1));
    bvec4 t_14 = gk_and(t_13, equal(lessThan(t_12, vec4(t_8)), bvec4(true_1)));
    bvec4 failed_4 = gk_or(failed_3, not(t_14));
    ivec4 t_15 = ivec4(t_12);
    vec4 t_16 = t_5 - (vec4(t_15) + gk_special.y);
    int image_shape_1 = gk_ints[0].z;
    int t_17 = image_shape_1 * 2;
    int t_18 = gk_imod(t_10, t_17);
    int t_19 = t_17 - 1;
    int t_20 = gk_imin(t_18, t_19 - t_18);
    int image_shape_2 = gk_ints[0].w;
    int t_21 = image_shape_2 * 2;
    ivec4 t_22 = gk_imod(t_15, ivec4(t_21));
    int t_23 = t_21 - 1;
    ivec4 t_24 = gk_imin(t_22, t_23 - t_22);
    int t_25 = -image_shape_1;
    bvec4 failed_5 = gk_or(failed_4, bvec4(!((t_20 < image_shape_1) && (t_20 >= t_25))));
    int t_26 = -image_shape_2;
    bvec4 t_27 = gk_and(lessThan(t_24, ivec4(image_shape_2)), greaterThanEqual(t_24, ivec4(t_26)));
    bvec4 failed_6 = gk_or(failed_5, not(t_27));
    ivec4 t_28 = gk_ifloordiv_pow2(t_24, ivec4(4));
    ivec4 t_29 = t_24 - t_28 * 4;
    float image_step_1 = gk_floats[0].z;
    vec4 t_30 = (vec4(t_28) + 0.5) * image_step_1;
    float image_stride_1 = gk_floats[0].w;
    float t_31 = float(t_20) * image_stride_1;
    vec4 t_32 = t_31 + t_30;
    vec4 t_33 = floor(t_32);
    float image_u_scale_1 = gk_floats[1].x;
    vec4 t_34 = (t_32 - t_33) * image_u_scale_1;
    float image_v_scale_1 = gk_floats[1].y;
    vec4 t_35 = (t_33 + 0.5) * image_v_scale_1;
    vec4 image_texel_1 = texture2D(image_1, vec2(t_34.x, t_35.x));
    vec4 image_texel_2 = texture2D(image_1, vec2(t_34.y, t_35.y));
    vec4 image_texel_3 = texture2D(image_1, vec2(t_34.z, t_35.z));
    vec4 image_texel_4 = texture2D(image_1, vec2(t_34.w, t_35.w));
    vec4 t_36 = vec4(image_texel_1.x, image_texel_2.x, image_texel_3.x, image_texel_4.x);
    vec4 t_37 = vec4(image_texel_1.y, image_texel_2.y, image_texel_3.y, image_texel_4.y);
    vec4 t_38 = vec4(image_texel_1.z, image_texel_2.z, image_texel_3.z, image_texel_4.z);
    vec4 t_39 = vec4(image_texel_1.w, image_texel_2.w, image_texel_3.w, image_texel_4.w);
    bvec4 t_40 = lessThan(t_29, ivec4(1));
    bvec4 t_41 = lessThan(t_29, ivec4(3));
    bvec4 t_42 = lessThan(t_29, ivec4(2));
    vec4 t_43 = gk_select(t_42, gk_select(t_40, t_36, t_37), gk_select(t_41, t_38, t_39));
    ivec4 t_44 = gk_imod(t_15 + 1, ivec4(t_21));
    ivec4 t_45 = gk_imin(t_44, t_23 - t_44);
    bvec4 t_46 = gk_and(lessThan(t_45, ivec4(image_shape_2)), greaterThanEqual(t_45, ivec4(t_26)));
    bvec4 failed_7 = gk_or(failed_6, not(t_46));
    ivec4 t_47 = gk_ifloordiv_pow2(t_45, ivec4(4));
    ivec4 t_48 = t_45 - t_47 * 4;
    vec4 t_49 = (vec4(t_47) + 0.5) * image_step_1;
    vec4 t_50 = t_31 + t_49;
    vec4 t_51 = floor(t_50);
    vec4 t_52 = (t_50 - t_51) * image_u_scale_1;
    vec4 t_53 = (t_51 + 0.5) * image_v_scale_1;
    vec4 image_texel_5 = texture2D(image_1, vec2(t_52.x, t_53.x));
    vec4 image_texel_6 = texture2D(image_1, vec2(t_52.y, t_53.y));
    vec4 image_texel_7 = texture2D(image_1, vec2(t_52.z, t_53.z));
    vec4 image_texel_8 = texture2D(image_1, vec2(t_52.w, t_53.w));
    vec4 t_54 = vec4(image_texel_5.x, image_texel_6.x, image_texel_7.x, image_texel_8.x);
    vec4 t_55 = vec4(image_texel_5.y, image_texel_6.y, image_texel_7.y, image_texel_8.y);
    vec4 t_56 = vec4(image_texel_5.z, image_texel_6.z, image_texel_7.z, image_texel_8.z);
    vec4 t_57 = vec4(image_texel_5.w, image_texel_6.w, image_texel_7.w, image_texel_8.w);
    bvec4 t_58 = lessThan(t_48, ivec4(1));
    bvec4 t_59 = lessThan(t_48, ivec4(3));
    bvec4 t_60 = lessThan(t_48, ivec4(2));
    vec4 t_61 = gk_select(t_60, gk_select(t_58, t_54, t_55), gk_select(t_59, t_56, t_57));
    bvec4 t_62 = equal(t_16, vec4(zero_1));
    vec4 t_63 = (1.0 - t_16 * one_1) * one_1;
    vec4 t_64 = gk_select(t_62, t_43, t_43 * t_63 + t_61 * t_16);
    int t_65 = gk_imod(t_10 + 1, t_17);
    int t_66 = gk_imin(t_65, t_19 - t_65);
    bvec4 failed_8 = gk_or(failed_7, bvec4(!((t_66 < image_shape_1) && (t_66 >= t_25))));
    float t_67 = float(t_66) * image_stride_1;
    vec4 t_68 = t_67 + t_30;
    vec4 t_69 = floor(t_68);
    vec4 t_70 = (t_68 - t_69) * image_u_scale_1;
    vec4 t_71 = (t_69 + 0.5) * image_v_scale_1;
    vec4 image_texel_9 = texture2D(image_1, vec2(t_70.x, t_71.x));
    vec4 image_texel_10 = texture2D(image_1, vec2(t_70.y, t_71.y));
    vec4 image_texel_11 = texture2D(image_1, vec2(t_70.z, t_71.z));
    vec4 image_texel_12 = texture2D(image_1, vec2(t_70.w, t_71.w));
    vec4 t_72 = vec4(image_texel_9.x, image_texel_10.x, image_texel_11.x, image_texel_12.x);
    vec4 t_73 = vec4(image_texel_9.y, image_texel_10.y, image_texel_11.y, image_texel_12.y);
    vec4 t_74 = vec4(image_texel_9.z, image_texel_10.z, image_texel_11.z, image_texel_12.z);
    vec4 t_75 = vec4(image_texel_9.w, image_texel_10.w, image_texel_11.w, image_texel_12.w);
    vec4 t_76 = gk_select(t_42, gk_select(t_40, t_72, t_73), gk_select(t_41, t_74, t_75));
    vec4 t_77 = t_67 + t_49;
    vec4 t_78 = floor(t_77);
    vec4 t_79 = (t_77 - t_78) * image_u_scale_1;
    vec4 t_80 = (t_78 + 0.5) * image_v_scale_1;
    vec4 image_texel_13 = texture2D(image_1, vec2(t_79.x, t_80.x));
    vec4 image_texel_14 = texture2D(image_1, vec2(t_79.y, t_80.y));
    vec4 image_texel_15 = texture2D(image_1, vec2(t_79.z, t_80.z));
    vec4 image_texel_16 = texture2D(image_1, vec2(t_79.w, t_80.w));
    vec4 t_81 = vec4(image_texel_13.x, image_texel_14.x, image_texel_15.x, image_texel_16.x);
    vec4 t_82 = vec4(image_texel_13.y, image_texel_14.y, image_texel_15.y, image_texel_16.y);
    vec4 t_83 = vec4(image_texel_13.z, image_texel_14.z, image_texel_15.z, image_texel_16.z);
    vec4 t_84 = vec4(image_texel_13.w, image_texel_14.w, image_texel_15.w, image_texel_16.w);
    vec4 t_85 = gk_select(t_60, gk_select(t_58, t_81, t_82), gk_select(t_59, t_83, t_84));
    vec4 t_86 = gk_select(t_62, t_76, t_76 * t_63 + t_85 * t_16) * t_11;
    vec4 t_87 = (t_11 == zero_1) ? t_64 : (t_64 * ((1.0 - t_11 * one_1) * one_1) + t_86);
    if (t_1 || any(gk_and(t_3, failed_8))) discard;
    gl_FragColor = t_87 * one_1;
}
