// Shader 1 of median_of_three, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D a_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN

vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    bool true_1 = gk_special.x > 0.5;
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float a_step_1 = gk_floats[0].z;
    float t_1 = (texel_1 + 0.5) * a_step_1;
    float t_2 = floor(t_1);
    float a_u_scale_1 = gk_floats[0].w;
    float a_v_scale_1 = gk_floats[1].x;
    vec4 a_texel_1 = texture2D(a_1, vec2((t_1 - t_2) * a_u_scale_1, (t_2 + 0.5) * a_v_scale_1));
    float t_3 = (float(int(texel_1) + 1) + 0.5) * a_step_1;
    float t_4 = floor(t_3);
    vec4 a_texel_2 = texture2D(a_1, vec2((t_3 - t_4) * a_u_scale_1, (t_4 + 0.5) * a_v_scale_1));
    vec4 window_1 = vec4(a_texel_1.yzw, a_texel_2.x);
    vec4 window_2 = vec4(a_texel_1.zw, a_texel_2.xy);
    bvec4 t_5 = equal(greaterThan(a_texel_1, window_1), bvec4(true_1));
    vec4 window_3 = gk_select(t_5, window_1, a_texel_1);
    vec4 window_4 = gk_select(t_5, a_texel_1, window_1);
    bvec4 t_6 = equal(greaterThan(window_4, window_2), bvec4(true_1));
    vec4 window_5 = gk_select(t_6, window_2, window_4);
    bvec4 t_7 = equal(greaterThan(window_3, window_5), bvec4(true_1));
    vec4 window_6 = gk_select(t_7, window_3, window_5);
    if (texel_1 >= texels_1) discard;
    gl_FragColor = window_6 * one_1;
}
