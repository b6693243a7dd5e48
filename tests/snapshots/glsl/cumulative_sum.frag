// Shader 1 of cumulative_sum, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D view_1;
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

vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    int t_1 = int(texel_1);
    int row_texels_1 = gk_ints[0].x;
    int thread_y_1 = gk_ifloordiv_narrow(t_1, row_texels_1);
    int t_2 = (t_1 - thread_y_1 * row_texels_1) * 4;
    ivec4 thread_x_1 = t_2 + ivec4(0, 1, 2, 3);
    float zero_1 = gk_floats[0].z;
    ivec4 i_1 = thread_x_1 * 8;
    int view_shape_1 = gk_ints[0].y;
    int t_3 = t_2 * 2;
    float view_step_1 = gk_floats[0].w;
    float view_stride_1 = gk_floats[1].x;
    float t_4 = float(thread_y_1) * view_stride_1;
    float t_5 = t_4 + (float(t_3) + 0.5) * view_step_1;
    float t_6 = floor(t_5);
    float view_u_scale_1 = gk_floats[1].y;
    float view_v_scale_1 = gk_floats[1].z;
    vec4 view_texel_1 = texture2D(view_1, vec2((t_5 - t_6) * view_u_scale_1, (t_6 + 0.5) * view_v_scale_1));
    float t_7 = t_4 + (float(t_3 + 2) + 0.5) * view_step_1;
    float t_8 = floor(t_7);
    vec4 view_texel_2 = texture2D(view_1, vec2((t_7 - t_8) * view_u_scale_1, (t_8 + 0.5) * view_v_scale_1));
    float t_9 = t_4 + (float(t_3 + 4) + 0.5) * view_step_1;
    float t_10 = floor(t_9);
    vec4 view_texel_3 = texture2D(view_1, vec2((t_9 - t_10) * view_u_scale_1, (t_10 + 0.5) * view_v_scale_1));
    float t_11 = t_4 + (float(t_3 + 6) + 0.5) * view_step_1;
    float t_12 = floor(t_11);
    vec4 view_texel_4 = texture2D(view_1, vec2((t_11 - t_12) * view_u_scale_1, (t_12 + 0.5) * view_v_scale_1));
    vec4 t_13 = vec4(view_texel_1.x, view_texel_2.x, view_texel_3.x, view_texel_4.x);
    vec4 total_1 = zero_1 + t_13;
    vec4 total_2 = gk_select(lessThan(i_1, ivec4(view_shape_1)), total_1, vec4(zero_1));
    ivec4 i_2 = i_1 + 1;
    vec4 t_14 = vec4(view_texel_1.y, view_texel_2.y, view_texel_3.y, view_texel_4.y);
    vec4 total_3 = total_2 + t_14;
    vec4 total_4 = gk_select(lessThan(i_2, ivec4(view_shape_1)), total_3, total_2);
    ivec4 i_3 = i_1 + 2;
    vec4 t_15 = vec4(view_texel_1.z, view_texel_2.z, view_texel_3.z, view_texel_4.z);
    vec4 total_5 = total_4 + t_15;
    vec4 total_6 = gk_select(lessThan(i_3, ivec4(view_shape_1)), total_5, total_4);
    ivec4 i_4 = i_1 + 3;
    vec4 t_16 = vec4(view_texel_1.w, view_texel_2.w, view_texel_3.w, view_texel_4.w);
    vec4 total_7 = total_6 + t_16;
    vec4 total_8 = gk_select(lessThan(i_4, ivec4(view_shape_1)), total_7, total_6);
    ivec4 i_5 = i_1 + 4;
    float t_17 = t_4 + (float(t_3 + 1) + 0.5) * view_step_1;
    float t_18 = floor(t_17);
    vec4 view_texel_5 = texture2D(view_1, vec2((t_17 - t_18) * view_u_scale_1, (t_18 + 0.5) * view_v_scale_1));
    float t_19 = t_4 + (float(t_3 + 3) + 0.5) * view_step_1;
    float t_20 = floor(t_19);
    vec4 view_texel_6 = texture2D(view_1, vec2((t_19 - t_20) * view_u_scale_1, (t_20 + 0.5) * view_v_scale_1));
    float t_21 = t_4 + (float(t_3 + 5) + 0.5) * view_step_1;
    float t_22 = floor(t_21);
    vec4 view_texel_7 = texture2D(view_1, vec2((t_21 - t_22) * view_u_scale_1, (t_22 + 0.5) * view_v_scale_1));
    float t_23 = t_4 + (float(t_3 + 7) + 0.5) * view_step_1;
    float t_24 = floor(t_23);
    vec4 view_texel_8 = texture2D(view_1, vec2((t_23 - t_24) * view_u_scale_1, (t_24 + 0.5) * view_v_scale_1));
    vec4 t_25 = vec4(view_texel_5.x, view_texel_6.x, view_texel_7.x, view_texel_8.x);
    vec4 total_9 = total_8 + t_25;
    vec4 total_10 = gk_select(lessThan(i_5, ivec4(view_shape_1)), total_9, total_8);
    ivec4 i_6 = i_1 + 5;
    vec4 t_26 = vec4(view_texel_5.y, view_texel_6.y, view_texel_7.y, view_texel_8.y);
    vec4 total_11 = total_10 + t_26;
    vec4 total_12 = gk_select(lessThan(i_6, ivec4(view_shape_1)), total_11, total_10);
    ivec4 i_7 = i_1 + 6;
    vec4 t_27 = vec4(view_texel_5.z, view_texel_6.z, view_texel_7.z, view_texel_8.z);
    vec4 total_13 = total_12 + t_27;
    vec4 total_14 = gk_select(lessThan(i_7, ivec4(view_shape_1)), total_13, total_12);
    ivec4 i_8 = i_1 + 7;
    vec4 t_28 = vec4(view_texel_5.w, view_texel_6.w, view_texel_7.w, view_texel_8.w);
    vec4 total_15 = total_14 + t_28;
    vec4 total_16 = gk_select(lessThan(i_8, ivec4(view_shape_1)), total_15, total_14);
    if (texel_1 >= texels_1) discard;
    gl_FragColor = total_16 * one_1;
}

// Shader 2 of cumulative_sum, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D block_ends_1;
uniform sampler2D view_1;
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

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    int t_1 = int(texel_1);
    int row_texels_1 = gk_ints[0].x;
    int thread_y_1 = gk_ifloordiv_narrow(t_1, row_texels_1);
    int t_2 = (t_1 - thread_y_1 * row_texels_1) * 4;
    ivec4 thread_x_1 = t_2 + ivec4(0, 1, 2, 3);
    int block_1 = gk_ifloordiv_pow2(t_2, 8);
    int i_1 = block_1 - 1;
    int t_3 = gk_ifloordiv_pow2(i_1, 4);
    int t_4 = i_1 - t_3 * 4;
    float block_ends_step_1 = gk_floats[0].z;
    float t_5 = float(thread_y_1);
    float block_ends_stride_1 = gk_floats[0].w;
    float t_6 = t_5 * block_ends_stride_1 + (float(t_3) + 0.5) * block_ends_step_1;
    float t_7 = floor(t_6);
    float block_ends_u_scale_1 = gk_floats[1].x;
    float block_ends_v_scale_1 = gk_floats[1].y;
    vec4 block_ends_texel_1 = texture2D(block_ends_1, vec2((t_6 - t_7) * block_ends_u_scale_1, (t_7 + 0.5) * block_ends_v_scale_1));
    float t_8 = (t_4 < 1) ? block_ends_texel_1.x : block_ends_texel_1.y;
    float t_9 = (t_4 < 3) ? block_ends_texel_1.z : block_ends_texel_1.w;
    float total_1 = (t_4 < 2) ? t_8 : t_9;
    float zero_1 = gk_floats[1].z;
    float total_2 = (block_1 > 0) ? total_1 : zero_1;
    int i_2 = block_1 * 8;
    int t_10 = block_1 * 2;
    float view_step_1 = gk_floats[1].w;
    float view_stride_1 = gk_floats[2].x;
    float t_11 = t_5 * view_stride_1;
    float t_12 = t_11 + (float(t_10) + 0.5) * view_step_1;
    float t_13 = floor(t_12);
    float view_u_scale_1 = gk_floats[2].y;
    float view_v_scale_1 = gk_floats[2].z;
    vec4 view_texel_1 = texture2D(view_1, vec2((t_12 - t_13) * view_u_scale_1, (t_13 + 0.5) * view_v_scale_1));
    float total_3 = total_2 + view_texel_1.x;
    vec4 total_4 = gk_select(lessThanEqual(ivec4(i_2), thread_x_1), vec4(total_3), vec4(total_2));
    int i_3 = i_2 + 1;
    vec4 total_5 = total_4 + view_texel_1.y;
    vec4 total_6 = gk_select(lessThanEqual(ivec4(i_3), thread_x_1), total_5, total_4);
    int i_4 = i_2 + 2;
    vec4 total_7 = total_6 + view_texel_1.z;
    vec4 total_8 = gk_select(lessThanEqual(ivec4(i_4), thread_x_1), total_7, total_6);
    int i_5 = i_2 + 3;
    vec4 total_9 = total_8 + view_texel_1.w;
    vec4 total_10 = gk_select(lessThanEqual(ivec4(i_5), thread_x_1), total_9, total_8);
    int i_6 = i_2 + 4;
    float t_14 = t_11 + (float(t_10 + 1) + 0.5) * view_step_1;
    float t_15 = floor(t_14);
    vec4 view_texel_2 = texture2D(view_1, vec2((t_14 - t_15) * view_u_scale_1, (t_15 + 0.5) * view_v_scale_1));
    vec4 total_11 = total_10 + view_texel_2.x;
    vec4 total_12 = gk_select(lessThanEqual(ivec4(i_6), thread_x_1), total_11, total_10);
    int i_7 = i_2 + 5;
    vec4 total_13 = total_12 + view_texel_2.y;
    vec4 total_14 = gk_select(lessThanEqual(ivec4(i_7), thread_x_1), total_13, total_12);
    int i_8 = i_2 + 6;
    vec4 total_15 = total_14 + view_texel_2.z;
    vec4 total_16 = gk_select(lessThanEqual(ivec4(i_8), thread_x_1), total_15, total_14);
    int i_9 = i_2 + 7;
    vec4 total_17 = total_16 + view_texel_2.w;
    vec4 total_18 = gk_select(lessThanEqual(ivec4(i_9), thread_x_1), total_17, total_16);
    if (texel_1 >= texels_1) discard;
    gl_FragColor = total_18 * one_1;
}
