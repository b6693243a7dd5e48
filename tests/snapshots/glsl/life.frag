// Shader 1 of life, on webgl1-float
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D cells_1;
uniform vec4 gk_floats[3];
uniform vec4 gk_special;  // 1, 0, inf, NaN

vec2 gk_pick2(bool c, vec2 a, vec2 b) { return c ? a : b; }

vec2 gk_divmod(float a, float b) {
    float inverse = 0.999999 / b;
    float q = floor(a * inverse);
    q += floor((a - q * b) * inverse);
    float r = a - q * b;
    return gk_pick2(r >= b, vec2(q + 1.0, r - b), vec2(q, r));
}

float gk_ifloordiv_narrow(float a, float b) { return float(gk_divmod(float(a), float(b)).x); }

float gk_pick(bool c, float a, float b) { return c ? a : b; }

vec2 gk_signed_divmod(float a, float b) {
    float n = gk_pick(b < 0.0, -a, a), d = abs(b);
    vec2 qr = gk_divmod(gk_pick(n < 0.0, -1.0 - n, n), d);
    qr = gk_pick2(n < 0.0, vec2(-1.0, d - 1.0) - qr, qr);
    return gk_pick2(b == 0.0, vec2(0.0), vec2(qr.x, gk_pick(b < 0.0, -qr.y, qr.y)));
}

float gk_imod(float a, float b) { return gk_signed_divmod(a, b).y; }

vec4 gk_imod(vec4 a, vec4 b) {
    return vec4(gk_imod(a.x, b.x), gk_imod(a.y, b.y), gk_imod(a.z, b.z), gk_imod(a.w, b.w));
}

vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

float gk_imod_narrow(float a, float b) { return float(gk_divmod(float(a), float(b)).y); }

vec4 gk_imod_narrow(vec4 a, vec4 b) {
    return vec4(gk_imod_narrow(a.x, b.x), gk_imod_narrow(a.y, b.y), gk_imod_narrow(a.z, b.z), gk_imod_narrow(a.w, b.w));
}

bvec4 gk_and(bvec4 a, bvec4 b) { return bvec4(a.x && b.x, a.y && b.y, a.z && b.z, a.w && b.w); }

bvec4 gk_or(bvec4 a, bvec4 b) { return bvec4(a.x || b.x, a.y || b.y, a.z || b.z, a.w || b.w); }

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float t_1 = texel_1;
    float row_texels_1 = gk_floats[0].z;
    float thread_y_1 = gk_ifloordiv_narrow(t_1, row_texels_1);
    float t_2 = t_1 - thread_y_1 * row_texels_1;
    vec4 thread_x_1 = (t_2 * one_1) * 4.0 + vec4(0.0, 1.0, 2.0, 3.0);
    float cells_shape_1 = gk_floats[0].w;
    float t_3 = gk_imod((thread_y_1 - 1.0) * one_1, cells_shape_1);
    float cells_shape_2 = gk_floats[1].x;
    vec4 t_4 = gk_imod((thread_x_1 * one_1 - 1.0) * one_1, vec4(cells_shape_2));
    vec4 t_5 = floor(t_4 * (1.0 / vec4(4.0)));
    vec4 t_6 = t_4 - t_5 * 4.0;
    float cells_step_1 = gk_floats[1].y;
    vec4 t_7 = (t_5 + 0.5) * cells_step_1;
    float cells_stride_1 = gk_floats[1].z;
    float t_8 = t_3 * cells_stride_1;
    vec4 t_9 = t_8 + t_7;
    vec4 t_10 = floor(t_9);
    float cells_u_scale_1 = gk_floats[1].w;
    vec4 t_11 = (t_9 - t_10) * cells_u_scale_1;
    float cells_v_scale_1 = gk_floats[2].x;
    vec4 t_12 = (t_10 + 0.5) * cells_v_scale_1;
    vec4 cells_texel_1 = texture2D(cells_1, vec2(t_11.x, t_12.x));
    vec4 cells_texel_2 = texture2D(cells_1, vec2(t_11.y, t_12.y));
    vec4 cells_texel_3 = texture2D(cells_1, vec2(t_11.z, t_12.z));
    vec4 cells_texel_4 = texture2D(cells_1, vec2(t_11.w, t_12.w));
    vec4 t_13 = vec4(cells_texel_1.x, cells_texel_2.x, cells_texel_3.x, cells_texel_4.x);
    vec4 t_14 = vec4(cells_texel_1.y, cells_texel_2.y, cells_texel_3.y, cells_texel_4.y);
    vec4 t_15 = vec4(cells_texel_1.z, cells_texel_2.z, cells_texel_3.z, cells_texel_4.z);
    vec4 t_16 = vec4(cells_texel_1.w, cells_texel_2.w, cells_texel_3.w, cells_texel_4.w);
    bvec4 t_17 = lessThan(t_6, vec4(1.0));
    bvec4 t_18 = lessThan(t_6, vec4(3.0));
    bvec4 t_19 = lessThan(t_6, vec4(2.0));
    vec4 t_20 = gk_select(t_19, gk_select(t_17, t_13, t_14), gk_select(t_18, t_15, t_16));
    vec4 t_21 = gk_imod_narrow((thread_x_1 * one_1 + 1.0) * one_1, vec4(cells_shape_2));
    vec4 t_22 = floor(t_21 * (1.0 / vec4(4.0)));
    vec4 t_23 = t_21 - t_22 * 4.0;
    vec4 t_24 = (t_22 + 0.5) * cells_step_1;
    vec4 t_25 = t_8 + t_24;
    vec4 t_26 = floor(t_25);
    vec4 t_27 = (t_25 - t_26) * cells_u_scale_1;
    vec4 t_28 = (t_26 + 0.5) * cells_v_scale_1;
    vec4 cells_texel_5 = texture2D(cells_1, vec2(t_27.x, t_28.x));
    vec4 cells_texel_6 = texture2D(cells_1, vec2(t_27.y, t_28.y));
    vec4 cells_texel_7 = texture2D(cells_1, vec2(t_27.z, t_28.z));
    vec4 cells_texel_8 = texture2D(cells_1, vec2(t_27.w, t_28.w));
    vec4 t_29 = vec4(cells_texel_5.x, cells_texel_6.x, cells_texel_7.x, cells_texel_8.x);
    vec4 t_30 = vec4(cells_texel_5.y, cells_texel_6.y, cells_texel_7.y, cells_texel_8.y);
    vec4 t_31 = vec4(cells_texel_5.z, cells_texel_6.z, cells_texel_7.z, cells_texel_8.z);
    vec4 t_32 = vec4(cells_texel_5.w, cells_texel_6.w, cells_texel_7.w, cells_texel_8.w);
    bvec4 t_33 = lessThan(t_23, vec4(1.0));
    bvec4 t_34 = lessThan(t_23, vec4(3.0));
    bvec4 t_35 = lessThan(t_23, vec4(2.0));
    vec4 t_36 = gk_select(t_35, gk_select(t_33, t_29, t_30), gk_select(t_34, t_31, t_32));
    vec4 t_37 = vec4(greaterThan(t_20, vec4(0.0019607844))) + vec4(greaterThan(t_36, vec4(0.0019607844)));
    float t_38 = gk_imod_narrow((thread_y_1 + 1.0) * one_1, cells_shape_1);
    float t_39 = t_38 * cells_stride_1;
    vec4 t_40 = t_39 + t_7;
    vec4 t_41 = floor(t_40);
    vec4 t_42 = (t_40 - t_41) * cells_u_scale_1;
    vec4 t_43 = (t_41 + 0.5) * cells_v_scale_1;
    vec4 cells_texel_9 = texture2D(cells_1, vec2(t_42.x, t_43.x));
    vec4 cells_texel_10 = texture2D(cells_1, vec2(t_42.y, t_43.y));
    vec4 cells_texel_11 = texture2D(cells_1, vec2(t_42.z, t_43.z));
    vec4 cells_texel_12 = texture2D(cells_1, vec2(t_42.w, t_43.w));
    vec4 t_44 = vec4(cells_texel_9.x, cells_texel_10.x, cells_texel_11.x, cells_texel_12.x);
    vec4 t_45 = vec4(cells_texel_9.y, cells_texel_10.y, cells_texel_11.y, cells_texel_12.y);
    vec4 t_46 = vec4(cells_texel_9.z, cells_texel_10.z, cells_texel_11.z, cells_texel_12.z);
    vec4 t_47 = vec4(cells_texel_9.w, cells_texel_10.w, cells_texel_11.w, cells_texel_12.w);
    vec4 t_48 = gk_select(t_19, gk_select(t_17, t_44, t_45), gk_select(t_18, t_46, t_47));
    vec4 t_49 = t_37 * one_1 + vec4(greaterThan(t_48, vec4(0.0019607844)));
    vec4 t_50 = t_39 + t_24;
    vec4 t_51 = floor(t_50);
    vec4 t_52 = (t_50 - t_51) * cells_u_scale_1;
    vec4 t_53 = (t_51 + 0.5) * cells_v_scale_1;
    vec4 cells_texel_13 = texture2D(cells_1, vec2(t_52.x, t_53.x));
    vec4 cells_texel_14 = texture2D(cells_1, vec2(t_52.y, t_53.y));
    vec4 cells_texel_15 = texture2D(cells_1, vec2(t_52.z, t_53.z));
    vec4 cells_texel_16 = texture2D(cells_1, vec2(t_52.w, t_53.w));
    vec4 t_54 = vec4(cells_texel_13.x, cells_texel_14.x, cells_texel_15.x, cells_texel_16.x);
    vec4 t_55 = vec4(cells_texel_13.y, cells_texel_14.y, cells_texel_15.y, cells_texel_16.y);
    vec4 t_56 = vec4(cells_texel_13.z, cells_texel_14.z, cells_texel_15.z, cells_texel_16.z);
    vec4 t_57 = vec4(cells_texel_13.w, cells_texel_14.w, cells_texel_15.w, cells_texel_16.w);
    vec4 t_58 = gk_select(t_35, gk_select(t_33, t_54, t_55), gk_select(t_34, t_56, t_57));
    vec4 around_1 = t_49 * one_1 + vec4(greaterThan(t_58, vec4(0.0019607844)));
    float t_59 = thread_y_1 * cells_stride_1 + ((t_2 * one_1) + 0.5) * cells_step_1;
    float t_60 = floor(t_59);
    vec4 cells_texel_17 = texture2D(cells_1, vec2((t_59 - t_60) * cells_u_scale_1, (t_60 + 0.5) * cells_v_scale_1));
    bvec4 t_61 = gk_and(equal(around_1, vec4(2.0)), greaterThan(cells_texel_17, vec4(0.0019607844)));
    vec4 t_62 = vec4(gk_or(equal(around_1, vec4(3.0)), t_61)) * 0.003921569;
    if (texel_1 >= texels_1) discard;
    gl_FragColor = t_62 * one_1;
}
