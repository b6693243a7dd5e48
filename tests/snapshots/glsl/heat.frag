// Shader 1 of heat, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D u_1;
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
    int t_2 = t_1 - thread_y_1 * row_texels_1;
    ivec4 thread_x_1 = t_2 * 4 + ivec4(0, 1, 2, 3);
    int u_shape_1 = gk_ints[0].y;
    bool t_3 = (0 < thread_y_1) && (thread_y_1 < (u_shape_1 - 1));
    int u_shape_2 = gk_ints[0].z;
    bvec4 t_4 = gk_and(lessThan(ivec4(0), thread_x_1), lessThan(thread_x_1, ivec4(u_shape_2 - 1)));
    float u_step_1 = gk_floats[0].z;
    float t_5 = (float(t_2) + 0.5) * u_step_1;
    float u_stride_1 = gk_floats[0].w;
    float t_6 = float(thread_y_1) * u_stride_1;
    float t_7 = t_6 + t_5;
    float t_8 = floor(t_7);
    float u_u_scale_1 = gk_floats[1].x;
    float u_v_scale_1 = gk_floats[1].y;
    vec4 u_texel_1 = texture2D(u_1, vec2((t_7 - t_8) * u_u_scale_1, (t_8 + 0.5) * u_v_scale_1));
    float t_9 = float(thread_y_1 - 1) * u_stride_1 + t_5;
    float t_10 = floor(t_9);
    vec4 u_texel_2 = texture2D(u_1, vec2((t_9 - t_10) * u_u_scale_1, (t_10 + 0.5) * u_v_scale_1));
    float t_11 = float(thread_y_1 + 1) * u_stride_1 + t_5;
    float t_12 = floor(t_11);
    vec4 u_texel_3 = texture2D(u_1, vec2((t_11 - t_12) * u_u_scale_1, (t_12 + 0.5) * u_v_scale_1));
    float t_13 = t_6 + (float(t_2 - 1) + 0.5) * u_step_1;
    float t_14 = floor(t_13);
    vec4 u_texel_4 = texture2D(u_1, vec2((t_13 - t_14) * u_u_scale_1, (t_14 + 0.5) * u_v_scale_1));
    vec4 t_15 = (u_texel_2 + u_texel_3) * one_1 + vec4(u_texel_4.w, u_texel_1.xyz);
    float t_16 = t_6 + (float(t_2 + 1) + 0.5) * u_step_1;
    float t_17 = floor(t_16);
    vec4 u_texel_5 = texture2D(u_1, vec2((t_16 - t_17) * u_u_scale_1, (t_17 + 0.5) * u_v_scale_1));
    vec4 t_18 = t_15 * one_1 + vec4(u_texel_1.yzw, u_texel_5.x);
    float rate_1 = gk_floats[1].z;
    vec4 t_19 = u_texel_1 + rate_1 * (t_18 * one_1 - 4.0 * u_texel_1);
    vec4 t_20 = gk_select(gk_and(bvec4(t_3), t_4), t_19, u_texel_1);
    if (texel_1 >= texels_1) discard;
    gl_FragColor = t_20 * one_1;
}
