// Shader 1 of transpose, on webgl2
#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D a_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN
layout(location = 0) out vec4 gk_out0;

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
    return (a & -b) / b;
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
    ivec4 thread_x_1 = (t_1 - thread_y_1 * row_texels_1) * 4 + ivec4(0, 1, 2, 3);
    int t_2 = gk_ifloordiv_pow2(thread_y_1, 4);
    int t_3 = thread_y_1 - t_2 * 4;
    float a_step_1 = gk_floats[0].z;
    float a_stride_1 = gk_floats[0].w;
    vec4 t_4 = (float(t_2) + 0.5) * a_step_1 + vec4(thread_x_1) * a_stride_1;
    vec4 t_5 = floor(t_4);
    float a_u_scale_1 = gk_floats[1].x;
    vec4 t_6 = (t_4 - t_5) * a_u_scale_1;
    float a_v_scale_1 = gk_floats[1].y;
    vec4 t_7 = (t_5 + 0.5) * a_v_scale_1;
    vec4 a_texel_1 = texture(a_1, vec2(t_6.x, t_7.x));
    vec4 a_texel_2 = texture(a_1, vec2(t_6.y, t_7.y));
    vec4 a_texel_3 = texture(a_1, vec2(t_6.z, t_7.z));
    vec4 a_texel_4 = texture(a_1, vec2(t_6.w, t_7.w));
    vec4 t_8 = vec4(a_texel_1.x, a_texel_2.x, a_texel_3.x, a_texel_4.x);
    vec4 t_9 = vec4(a_texel_1.y, a_texel_2.y, a_texel_3.y, a_texel_4.y);
    vec4 t_10 = vec4(a_texel_1.z, a_texel_2.z, a_texel_3.z, a_texel_4.z);
    vec4 t_11 = vec4(a_texel_1.w, a_texel_2.w, a_texel_3.w, a_texel_4.w);
    vec4 t_12 = (t_3 < 2) ? ((t_3 < 1) ? t_8 : t_9) : ((t_3 < 3) ? t_10 : t_11);
    if (texel_1 >= texels_1) discard;
    gk_out0 = t_12 * one_1;
}
